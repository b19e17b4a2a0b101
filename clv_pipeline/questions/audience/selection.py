"""Who is in an audience, and its files."""

import math
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import catalog
from clv_pipeline.common.frames import as_arrow
from clv_pipeline.common.offline import empty_database
from clv_pipeline.common.quoting import quoted, shown
from clv_pipeline.common.text import money
from clv_pipeline.errors import ClvError
from clv_pipeline.periods import Span
from clv_pipeline.project import Project
from clv_pipeline.questions.audience.platforms import PLATFORMS, country_code, standardised
from clv_pipeline.questions.fresh import fresh_context
from clv_pipeline.report.people import DETAILS, contact_columns, people
from clv_pipeline.warehouse.connection import as_users_see_it
from clv_pipeline.warehouse.reading import confine, drafted, write_rows
from clv_pipeline.warehouse.views import apart_from

UPLIFT = 0.1
"""The share by which a contact is taken to raise a customer's expected profit, unless the user knows better."""


@dataclass(frozen=True)
class Audience:
    rows: pd.DataFrame
    """As in the file, the most valuable first."""
    groups: pd.DataFrame | None
    """With a holdout: each `customer_id` and its `group`, as `compare` reads them."""
    selected: int
    left_out: dict[str, int]
    """How many of the selected were left out, by the reason."""
    notes: list[str]


def audience(
    project: Project,
    output: Path | None = None,
    where: str | None = None,
    format: str = "plain",
    cost_per_contact: float | None = None,
    uplift: float | None = None,
    holdout: float | None = None,
    country: str | None = None,
) -> Audience:
    _check(output, format, cost_per_contact, uplift, holdout, country)
    with fresh_context(project, ["watchlist"]) as context:
        rows = _selected(confine(as_users_see_it(context.con)), where, holdout)
    worth = (
        None if cost_per_contact is None else (cost_per_contact, uplift or UPLIFT, context.settings.horizon)
    )
    return _written(rows, output, format, country, worth)


def listed_audience(
    con: DuckDBPyConnection, listed: str, output: Path, format: str, country: str | None = None
) -> Audience:
    """For a query of ours that gives rows of `people`, each with its `place`, and whether it `is_control` or null."""
    _check(output, format, None, None, None, country)
    found = _candidates(con, listed, "person.place as _place", "person.is_control as _is_control")
    rows = _frame(found.order("_place"))
    return _written(
        rows.drop(columns=["_is_control"] * bool(rows["_is_control"].isna().all())), output, format, country
    )


def _written(
    rows: pd.DataFrame,
    output: Path | None,
    format: str,
    country: str | None,
    worth: tuple[float, float, Span] | None = None,
) -> Audience:
    """`worth` is the cost of a contact, its uplift, and the horizon over which it must pay.

    With a holdout, `rows` says who `_is_control`.
    """
    selected, left_out, notes = len(rows), {}, []

    def keep(wanted: pd.Series, reason: str) -> pd.DataFrame:
        left_out[reason] = int((~wanted).sum())
        return rows[wanted]

    rows = keep(~rows["_refuses"], "opted out")
    is_revenue = bool(rows["valued_in"].eq("revenue").any())
    if worth:
        cost, uplift, horizon = worth
        rows = keep(uplift * rows["expected_profit"] >= cost, "not worth the cost")
        notes.append(_assumption(cost, uplift, is_revenue, str(horizon)))

    if format == "plain":
        table = rows.loc[:, ~rows.columns.str.startswith("_")]
        table = table.drop(columns=["expected_profit"] * is_revenue)
    else:
        table, blanked = _for_platform(rows, format, country)
        notes += blanked
        keys = table[PLATFORMS[format][1]]
        rows = keep(keys.notna().any(axis=1), "without contact details that can be matched")
        # One person must not be mailed twice, nor be in both groups.
        rows = keep(rows["email"].isna() | ~rows["email"].duplicated(), "with another one's e-mail address")
        table = table.loc[rows.index]

    groups, files = None, {}
    if "_is_control" in rows:
        is_control = rows["_is_control"].astype(bool)
        groups = rows[["customer_id"]].assign(group=is_control.map({True: "control", False: "treated"}))
        if format == "plain":
            table.insert(1, "group", groups["group"])
            notes.append(f"{is_control.sum():,} rows are in the group `control`. Do not contact them.")
        else:
            table = table[~is_control]
            left_out["held out as controls"] = int(is_control.sum())
            files = {output.with_stem(f"{output.stem}-groups"): groups} if output else {}
        if output:
            notes.append(
                f"Afterwards, measure the effect with: clv compare {next(iter(files), output)} --from DATE"
            )
    if output:
        notes += _write(files | {output: table})
    left_out = {reason: count for reason, count in left_out.items() if count}
    return Audience(table.reset_index(drop=True), groups, selected, left_out, notes)


def _check(
    output: Path | None,
    format: str,
    cost: float | None,
    uplift: float | None,
    holdout: float | None,
    country: str | None,
) -> None:
    if format not in ("plain", *PLATFORMS):
        raise ClvError(f"--format must be plain, {', '.join(PLATFORMS)}, which {shown(format)} is not.")
    if format != "plain" and output and output.suffix.lower() != ".csv":
        raise ClvError(f"--format {format} is a CSV file, so --output must end in .csv.")
    if cost is not None and not 0 <= cost < math.inf:
        raise ClvError("--cost-per-contact must be an amount of 0 or more.")
    if uplift is not None and (cost is None or not 0 < uplift <= 1):
        raise ClvError(
            "--uplift goes with --cost-per-contact, and is a share above 0 and up to 1, such as 0.05."
        )
    if holdout is not None and not 0 <= holdout < 1:
        raise ClvError("--holdout must be a share from 0 to under 1, such as 0.1.")
    if country is not None and not country_code(country):
        raise ClvError(f"--country must be a code such as GB or US, which {shown(country)} is not.")


def _candidates(con: DuckDBPyConnection, persons: str, *extra: str) -> duckdb.DuckDBPyRelation:
    """Those of the `persons` who have a forecast. The columns that start with an underscore are not for users."""
    # A customer file's own contact columns are shown once, in their tidied form.
    attributes = [
        name for name in con.table("customers").columns if name not in ("customer_id", "customer_key")
    ]
    ours = {*catalog()["customer_value"].columns, *DETAILS, "watchlist_status", "value_at_risk", "group"}
    tidied = {name for names in contact_columns(con).values() for name in names} & set(DETAILS)
    free = apart_from(ours, [name for name in attributes if name not in tidied])
    return con.sql(
        f"""select scores.customer_id, person.email, if(refuses_phone, null, person.phone) as phone,
                   coalesce(person.name, nullif(concat_ws(' ', person.first_name, person.last_name), '')) as name,
                   person.first_name, person.last_name, scores.segment_name,
                   watchlist.status as watchlist_status, watchlist.value_at_risk,
                   scores.* exclude (customer_id, segment_name),
                   {", ".join(f"customers.{quoted(name)} as {quoted(label)}" for name, label in free.items())},
                   person.refuses as _refuses,
                   {", ".join(extra)}
            from customer_value as scores
            join customers on customers.customer_id = scores.customer_id
            join ({persons}) as person on person.customer_key = customers.customer_key
            left join watchlist on watchlist.customer_id = scores.customer_id"""
    )


def _selected(con: DuckDBPyConnection, where: str | None, holdout: float | None) -> pd.DataFrame:
    draw = "md5_number_lower('audience ' || scores.customer_id) / 2 ** 64"
    rows = _candidates(con, people(con), *([f"{draw} < {holdout}::double as _is_control"] if holdout else []))
    try:
        chosen = rows if where is None else rows.filter(duckdb.SQLExpression(where))
        return _frame(chosen.order("lifetime_value desc, customer_id"))
    except duckdb.Error as error:
        if where is None:
            raise
        raise ClvError(
            f'--where must be one condition, such as "p_alive < 0.5". {str(error).splitlines()[0]}\n'
            f"It can use: {', '.join(name for name in rows.columns if not name.startswith('_'))}."
        ) from None


def _frame(rows: duckdb.DuckDBPyRelation) -> pd.DataFrame:
    """By way of Arrow, which makes no Python object of each text. Whole numbers stay whole beside gaps."""
    kinds = {"decimal": "::double", "enum": "::varchar"}
    cells = (
        f"{quoted(name)}{kinds.get(kind.id, '')} as {quoted(name)}"
        for name, kind in zip(rows.columns, rows.types, strict=True)
    )
    whole = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype()}
    return (
        rows.select(", ".join(cells)).to_arrow_table().to_pandas(date_as_object=False, types_mapper=whole.get)
    )


def _assumption(cost: float, uplift: float, is_revenue: bool, horizon: str) -> str:
    word = "revenue" if is_revenue else "profit"
    return (
        f"This assumes that a contact raises a customer's expected {word} over {horizon} by {100 * uplift:g}%, so "
        f"it pays from {money(cost / uplift)} of expected {word} up. The sales cannot show that share: set it with "
        "--uplift, and measure it with --holdout."
        + " No margin is known, so revenue counts as profit and too many are kept. Give one: clv run --margin M"
        * is_revenue
    )


def _for_platform(rows: pd.DataFrame, format: str, country: str | None) -> tuple[pd.DataFrame, list[str]]:
    layout, keys = PLATFORMS[format]
    standard = standardised(rows, country and country_code(country))
    table, unread = layout(standard), int((rows["phone"].notna() & standard["phone"].isna()).sum())
    advice = "A number without a country code needs the customer's country, or --country."
    if len(rows) and table[keys].isna().all(axis=None):
        raise ClvError(
            f"None of these customers has an e-mail address or a phone number for {format}. "
            + (advice if unread else "Load them with: clv run --customers FILE")
        )
    return table, [f"Phone numbers left blank: {unread:,}. {advice}"] * (unread > 0)


def _write(files: dict[Path, pd.DataFrame]) -> list[str]:
    """No file appears until all are drafted."""
    notes = []
    with ExitStack() as drafts, empty_database() as con:
        for number, (path, frame) in enumerate(files.items()):
            con.register(f"file_{number}", as_arrow(frame))
            days = set(frame.select_dtypes("datetime"))
            cells = (f"{quoted(name)}{'::date' * (name in days)} as {quoted(name)}" for name in frame)
            draft = drafts.enter_context(drafted(path))
            notes += write_rows(con, f"select {', '.join(cells)} from file_{number}", draft)
    return notes
