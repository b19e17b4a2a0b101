"""A file of sales, read into typed lines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from pathlib import Path

import duckdb

from clv_pipeline.common.quoting import listed, quoted, shown
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.clutter import remove_clutter, remove_unlabelled_total
from clv_pipeline.intake.guessing import note_passed_over
from clv_pipeline.intake.headers import recogniser
from clv_pipeline.intake.hints import hint
from clv_pipeline.intake.lines import read_lines
from clv_pipeline.intake.money import KINDS
from clv_pipeline.intake.numbers import LARGEST
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.intake.reading import Reading
from clv_pipeline.intake.roles import (
    SALES_HEADERS,
    SALES_PARTS,
    Roles,
    find_roles,
    question_adjustments,
    sales_fit,
)
from clv_pipeline.intake.sheets import reject_unsigned_refunds
from clv_pipeline.intake.spelling import column_name, signature, spelling
from clv_pipeline.intake.table import Column, TextTable, text_table
from clv_pipeline.intake.writing import write_lines


def read_sales(
    con: duckdb.DuckDBPyConnection,
    path: Path,
    into: str,
    options: ReadOptions,
    remembered: Mapping[str, ReadOptions],
    known_ids: str | None = None,
) -> Reading:
    """Create the temporary table of lines `into`, or raise one `ClvError` that lists all of the file's problems.

    `remembered` holds earlier choices by layout. A remembered date order or decimal mark only settles
    what the file leaves open; one in `options` is binding. `known_ids` is a table or subquery with the
    `customer_id`s loaded so far, whose letter case the file then follows.
    """
    named = [choices.columns for choices in (options, *remembered.values())]
    keeping = [choices.keep for choices in (options, *remembered.values())]
    is_listed = recogniser(SALES_HEADERS, *(columns.values() for columns in named), *keeping)

    def known(header: str) -> bool:
        return is_listed(header) or hint(header) == "status"

    fit = partial(sales_fit, named)
    with text_table(
        con, path, known, fit=fit, is_enough=lambda headers: fit(headers) == len(SALES_PARTS)
    ) as table:
        layout = signature(table.headers)
        # A word means the same in every file.
        answers = {
            word: meaning for earlier in remembered.values() for word, meaning in earlier.statuses.items()
        }
        usual = remembered.get(layout, ReadOptions()).over(ReadOptions(statuses=answers))
        choices = options.over(usual)
        roles, guessed = find_roles(table, choices.columns)
        set_aside = _remove_clutter(table, roles)
        question_adjustments(table, roles)
        kept = _kept_columns(table, choices.keep)
        try:
            lines = read_lines(table, roles, kept, options, usual, known_ids)
            table.raise_problems()
            write_lines(table, roles, lines, into)
        except (duckdb.ConversionException, duckdb.OutOfRangeException) as error:
            table.raise_problems()
            raise ClvError(f"a line comes to more than the limit of {LARGEST:,}.") from error
        void = [
            flag
            for flag in ("cancelled", *(() if lines.lists_refunds else ["refunded"]))
            if flag in lines.values
        ]
        counted = f"(from {quoted(into)} where not ({' or '.join(['false', *void])}))"
        if len(table.sheets) > 1:
            reject_unsigned_refunds(table, counted)

        is_row = "not attached" if "refund" in lines.values else "true"
        anonymous, revenue = table.one(
            f"select count(*) filter ({is_row} and customer_id is null), sum(amount) from {counted}"
        )
        currencies = []
        if "currency" in lines.values:
            currencies = [
                mark
                for (mark,) in table.all(
                    f"select distinct currency from {counted} where currency is not null order by all"
                )
            ]
        if revenue and revenue < 0:
            table.notes.append("The amounts add up to less than zero. Only returns should be negative.")
        columns = roles.headers()
        if not roles.export:
            filled = {*columns, *choices.columns, *(["cost"] if "unit_cost" in columns else [])}
            note_passed_over(table, [*columns.values(), *(column.header for column in kept.values())], filled)
        learned = replace(lines.learned, columns={**lines.learned.columns, **guessed})
        return Reading(
            layout=layout,
            choices=options.over(learned.over(usual)),
            columns=columns,
            rows=table.rows,
            rows_without_customer=anonymous,
            set_aside=set_aside | lines.set_aside,
            revenue=revenue or Decimal(0),
            currency=currencies[0] if len(currencies) == 1 else None,
            currencies=currencies,
            lists_refunds=lines.lists_refunds,
            kept=list(kept),
            notes=table.notes,
        )


def _kept_columns(table: TextTable, headers: Sequence[str]) -> dict[str, Column]:
    kept: dict[str, Column] = {}
    for header in headers:
        if found := [column for column in table.columns if spelling(column.header) == spelling(header)]:
            kept[column_name(found[0].header, kept)] = found[0]
        else:
            table.problems.append(
                f"--keep {shown(header)} names no column. The headers are {listed(table.headers)}."
            )
    return kept


def _remove_clutter(table: TextTable, roles: Roles) -> dict[str, int]:
    columns = roles.columns
    numbers = [columns[role] for role in ("date", *KINDS) if role in columns]
    labels = [*filter(None, [columns.get("invoice")]), *roles.customers[:1]]
    if not numbers:
        return {}
    counts = remove_clutter(table, numbers[0], labels, numbers)
    if "date" in columns and roles.money_role:
        counts += remove_unlabelled_total(table, columns[roles.money_role], [columns["date"], *labels])
    if counts.total() == table.rows:
        table.problems.append("it has no row with a date and an amount.")
    return dict(counts)
