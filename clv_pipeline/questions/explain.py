"""All that a built project knows about one customer."""

import math
from dataclasses import dataclass
from datetime import date

import pandas as pd
from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import listed, shown
from clv_pipeline.common.text import money
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.ids import normalise_id
from clv_pipeline.models.explanation import Reasons, reasons
from clv_pipeline.models.forecaster import Forecaster
from clv_pipeline.models.history import History
from clv_pipeline.periods import Span
from clv_pipeline.project import Project
from clv_pipeline.questions.fresh import fresh_context
from clv_pipeline.report.facts import Earnings, currency, earnings
from clv_pipeline.steps.context import Context
from clv_pipeline.steps.forecast import stored_forecaster
from clv_pipeline.warehouse.connection import Row, as_users_see_it, records
from clv_pipeline.warehouse.coverage import covered_through
from clv_pipeline.warehouse.links import SURVIVORS

TABLES = ["customer_value", "win_back", "bgbb_scores", "two_stage_scores", "segment_value"]
# Reasons that change the forecast by less than this share are shown together.
SMALLEST_REASON = 0.03


@dataclass(frozen=True, eq=False)
class Explanation:
    """Each row is the customer's own in the table of that name. A method that has not scored them has none."""

    horizon: Span
    earnings: Earnings
    """Whether the values are of profit or of revenue."""
    currency: str | None
    loaded_through: date | None
    """Later than the forecast's `as_of` if there are sales that it has not seen."""
    days: pd.DataFrame
    """The date and net amount of each day with an invoice, oldest first, with its cost."""
    reasons: Reasons
    customer: Row
    customer_value: Row
    watchlist: Row | None
    win_back: Row | None
    bgbb_scores: Row | None
    two_stage_scores: Row | None
    segment_value: Row | None


def explain(project: Project, typed_id: str) -> Explanation:
    with fresh_context(project, TABLES) as context:
        con, settings, timeline = as_users_see_it(context.con), context.settings, context.timeline
        customer = _find(con, typed_id, timeline.as_of)
        days = con.execute(
            """select day as date, revenue::double as amount, (revenue - profit)::double as cost
               from customer_days where customer_key = ?::ubigint order by day""",
            [customer["customer_key"]],
        ).df()
        forecaster = stored_forecaster(context)
        who = {"customer_id": customer["customer_id"]}
        latest = timeline.latest
        (value,) = records(con, "from customer_value where customer_id = ?", customer["customer_id"])
        return Explanation(
            horizon=settings.horizon,
            earnings=earnings(con),
            currency=currency(con),
            loaded_through=covered_through(con),
            days=days,
            reasons=reasons(forecaster, history_of(context, forecaster, customer["customer_key"])),
            customer=customer,
            customer_value=value,
            watchlist=_row(con, "watchlist", **who),
            win_back=_row(con, "win_back", **who),
            bgbb_scores=_row(con, "bgbb_scores", period=latest, **who),
            two_stage_scores=_row(con, "two_stage_scores", period=latest, **who),
            segment_value=_row(con, "segment_value", period=latest, segment=value["segment"]),
        )


def history_of(context: Context, forecaster: Forecaster, customer_key: int) -> History:
    """With all that the forecaster reads of this customer."""
    history = context.history(context.as_of, 1, from_key=customer_key)
    return context.described(history, forecaster.customers_.covariates.attributes)


def reason_steps(found: Reasons) -> list[Row]:
    """The `words` and `factor` of each reason that matters, with the expected `revenue` after it."""
    main = {words: factor for words, factor in found.factors.items() if abs(factor - 1) >= SMALLEST_REASON}
    if rest := [factor for words, factor in found.factors.items() if words not in main]:
        main["all smaller reasons together"] = math.prod(rest)
    start = f"{found.purchases:,.2f} {found.what}, of {money(found.amount)} each"
    steps: list[Row] = [{"words": start, "factor": None, "revenue": found.purchases * found.amount}]
    for words, factor in main.items():
        steps.append(
            {"words": words.capitalize(), "factor": factor, "revenue": steps[-1]["revenue"] * factor}
        )
    return steps


def _find(con: DuckDBPyConnection, typed_id: str, as_of: date) -> Row:
    customer_id = normalise_id(typed_id)
    if not customer_id:
        raise ClvError(f"{shown(typed_id)} is not a customer's id.")
    for link in records(con, f"from {SURVIVORS.format('customer_links')} where customer_id = ?", customer_id):
        customer_id = link["same_as"]
    customer = _row(con, "customers", customer_id=customer_id)
    if customer is None:
        owners = """from customers where customer_key in (
            select customer_key from buyer_keys join store.buyers using (buyer) where email = ?)"""
        customer = found[0] if len(found := records(con, owners, customer_id)) == 1 else None
    if customer is None:
        alike = records(con, "from customers where lower(customer_id) = lower(?) order by all", customer_id)
        hint = f" Did you mean {listed([row['customer_id'] for row in alike])}?" if alike else ""
        raise ClvError(f"No customer {shown(customer_id)} has an invoice up to {as_of}.{hint}")
    if not customer["purchases"]:
        raise ClvError(
            f"Customer {shown(customer_id)} has no forecast: up to {as_of} they have only returns, "
            "or orders that came to nothing."
        )
    return customer


def _row(con: DuckDBPyConnection, table: str, **keys: object) -> Row | None:
    where = " and ".join(f"{name} = ?" for name in keys)
    return next(iter(records(con, f"from {table} where {where}", *keys.values())), None)
