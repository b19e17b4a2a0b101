"""What a row's statuses and flags say about it."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from clv_pipeline.common.quoting import MOST_LISTED, column_option, listed, literal, shown
from clv_pipeline.intake import layouts, words
from clv_pipeline.intake.options import Meaning
from clv_pipeline.intake.roles import Roles
from clv_pipeline.intake.spelling import key
from clv_pipeline.intake.table import Column, TextTable
from clv_pipeline.intake.text import Lookup, as_words, distinct_texts, is_missing

SLIVER = 0.01
"""The share of the money that unknown words may have and still count as sales."""
LATEST_CANCELLATION_DAYS = 31
_VERDICT_OF = {"sale": "sale", "refund": "refund", "none": "cancelled"}


@dataclass(frozen=True)
class Status:
    column: Column
    values: str
    """A table of its texts, their `words`, and as `value` a key of `words.VERDICTS` or 'unknown'."""

    @property
    def lookup(self) -> Lookup:
        return Lookup.of(self.values, f"cells.{self.column.sql}")


def read_status(table: TextTable, roles: Roles, column: Column, answers: Mapping[str, Meaning]) -> Status:
    cases = [
        f"when words = {as_words(literal(word))} then '{_VERDICT_OF[meaning]}'"
        for word, meaning in answers.items()
    ]
    patterns = [*roles.words(column).items(), *words.VERDICTS.items()]
    if column in roles.flags:
        is_inverse = key(column.header) in map(key, layouts.LIVE_FLAGS)
        patterns = [
            ("cancelled" if is_inverse else "sale", words.NOT_SET),
            ("sale" if is_inverse else "cancelled", words.IS_SET),
        ]
    cases += [
        f"when regexp_full_match(words, {literal(pattern)}) then '{verdict}'" for verdict, pattern in patterns
    ]
    values = table.store(
        f"""select text, if(text = chr(1), '1', {as_words("text")}) as words,
                   case when text <> chr(1) and {is_missing("text")} then 'sale' {" ".join(cases)}
                       else 'unknown' end as value
            from {distinct_texts(table, [column])}"""
    )
    counted = [
        found
        for (found,) in table.all(
            f"select distinct words from {values} where value = 'sale' order by all limit 1000"
        )
    ]
    if {"invoice", "payment"} <= set(counted) and "payment" not in map(str.lower, answers):
        table.reject(
            column,
            f"{column.sql} in (select text from {values} where words = 'payment')",
            "may pay an invoice that is counted already. Pass --status payment=none if so, "
            "or --column status= if they are sales of their own.",
        )
    return Status(column, values)


def question_unknown_words(
    table: TextTable, roles: Roles, statuses: Sequence[Status], source: str, amount: str
) -> None:
    """A word that we do not know may well mean that an order failed."""
    void = " or ".join(f"{status.lookup.value} in ('cancelled', 'other')" for status in statuses)
    for status in statuses:
        column, values = status.column, status.values
        if not table.all(f"from {values} where value = 'unknown' limit 1"):
            continue
        found = table.all(
            f"""select text, share from (
                    select min({values}.text) as text, min({values}.value) as verdict,
                           sum(abs({amount})) / sum(sum(abs({amount}))) over () as share
                    from {source} where ({void}) is not true group by {values}.words
                ) where verdict = 'unknown' order by share desc, text"""
        )
        unknown = [text.strip() for text, _ in found]
        # Under a bare "Type", words that are all unknown are kinds of product or of customer.
        is_kind = key(column.header) in map(key, layouts.KINDS_OF_ANYTHING) and not (
            roles.export or "status" in roles.chosen
        )
        if is_kind and not table.all(
            f"from {values} where value not in ('unknown', 'sale') or words in ('sale', 'invoice') limit 1"
        ):
            continue
        if sum(share or 0 for _, share in found) <= SLIVER:
            table.notes += [f"Column {shown(column.header)}: {listed(unknown)} counted as sales."] * bool(
                unknown
            )
            continue
        role = "cancelled" if column in roles.flags else "status"
        typed = dict.fromkeys(word if word.isprintable() else "WORD" for word in unknown[:MOST_LISTED])
        options = " ".join(f"--status {shlex.quote(f'{word}=sale')}" for word in typed)
        whose = (
            "it is the subscription's status"
            if re.search(words.OF_SUBSCRIPTIONS, " ".join(unknown).lower())
            else "it says nothing about the sale"
        )
        table.problems.append(
            f"column {shown(column.header)} says {listed(unknown)}, which may or may not be sales. Pass {options}, "
            f"with none in place of sale for an order that came to nothing, or refund for money paid back. "
            f"Pass --column {role}= if {whose}."
        )


def is_about_the_sale(
    table: TextTable, roles: Roles, flag: Status, statuses: Sequence[Status], source: str, day: str
) -> bool:
    """Whether a cancellation is the row's own, rather than that of the subscription whose invoice it is."""
    column = flag.column
    if (
        roles.export
        or "cancelled" in roles.chosen
        or not roles.customers
        or not key(column.header).startswith(("cancel", "iscancel"))
    ):
        return True
    is_set, cell = f"{flag.lookup.value} = 'cancelled'", f"cells.{column.sql}"
    says_paid = " or ".join(
        [
            "false",
            *(f"{s.values}.words in ('paid', 'succeeded')" for s in statuses if s.column not in roles.flags),
        ]
    )
    flagged, on_all_days, doubtful, dated = table.one(
        f"""select sum(flagged), sum(flagged) filter (flagged = rows and days > 1 and marks = 1),
            sum(doubtful), sum(dated)
            from (
                select count(*) as rows, count(*) filter ({is_set}) as flagged, count(distinct {day}) as days,
                       count(distinct {cell}) as marks, count(*) filter ({is_set} and strlen({cell}) >= 8) as dated,
                       count(*) filter ({is_set} and ({says_paid}
                           or try_cast({cell} as date) - {day} > {LATEST_CANCELLATION_DAYS})) as doubtful
                from {source} group by cells.{roles.customers[0].sql})"""
    )
    if not flagged:
        return True
    is_shared = 2 * (on_all_days or 0) > flagged
    if is_shared and dated:
        table.notes.append(
            f"Column {shown(column.header)} has one date for all of a customer's invoices, so it is taken for the end "
            f"of a subscription, and cancels none. Pass {column_option('cancelled', column.header)} if it does."
        )
        return False
    if is_shared or 2 * doubtful > flagged:
        reason = (
            f"may cancel the sale, or only end a subscription. Pass {column_option('cancelled', column.header)} "
            "to leave these rows out, or --column cancelled= to count them."
        )
        table.reject(column, is_set, reason, source)
    return True


def count_set_aside(table: TextTable, statuses: Sequence[Status], source: str, void: str) -> dict[str, int]:
    """The rows that meet `void`, by the first column that makes them no sale."""
    reasons = chain.from_iterable(
        [
            f"when {status.lookup.value} in ({verdicts}) then ({index}, {status.values}.words)"
            for index, status in enumerate(statuses)
        ]
        for verdicts in ("'cancelled', 'other'", "'refunded'")
    )
    if not statuses:
        return {}
    found = table.all(
        f"""select reason[1] as status, list(distinct reason[2] order by reason[2]), count(*)
            from (select case {" ".join(reasons)} end as reason from {source} where {void})
            group by status order by status"""
    )
    counts = {}
    for index, said, count in found:
        is_date = any(re.search(r"\d{4}", text) for text in said)
        counts[
            f"with {'a date' if is_date else listed(said)} in column {shown(statuses[index].column.header)}"
        ] = count
    return counts
