"""Sharing revenue out among the values of a column, such as countries or categories.

A customer's forecast goes where their own last year of purchases went. That of new customers, and of sales without
a customer, goes where theirs did in the last year. Within a year, each group follows its own season.
"""

import numpy as np
import pandas as pd

from clv_pipeline.common.quoting import literal, quoted, shown
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.dimensions import ATTRIBUTES, dimensions
from clv_pipeline.models.revenue.projection import PARTS
from clv_pipeline.steps.context import FIRSTS, Context
from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.loads import current_loads

NONE = "(none)"
MOST_GROUPS = 20_000
# A group's month needs about this many average sales before it shows half of its own season.
SEASON_SALES = 30
_RESERVED = ("month", "revenue", "last_year", "variance")


class Allocation:
    """It reads the sales once, and keeps only their sums."""

    def __init__(self, context: Context, by: str | None) -> None:
        self.name = None
        lines = f"select day, revenue, {literal(NONE)} as grp from daily_sales"
        if by:
            name, column = _column(context, by)
            self.name = f"supplied_{name}" if name in _RESERVED else name
            lines = f"""
                select invoice_date as day, lines.revenue, lines.customer_key, first_purchase_date, last_purchase_date,
                       coalesce(nullif(({column})::varchar, ''), {literal(NONE)}) as grp
                from invoice_lines as lines
                left join customers on customers.customer_key = lines.customer_key
                left join customer_attributes as own on own.customer_key = lines.customer_key
                left join first_purchases as firsts on firsts.customer_key = lines.customer_key"""
        context.con.execute(f"create temp table grouped as from ({lines}) where day <= ?", [context.as_of])
        try:
            if (groups := scalar(context.con, "select count(distinct grp) from grouped")) > MOST_GROUPS:
                raise ClvError(f"--by {by} has {groups:,} values, and a budget can have {MOST_GROUPS:,}.")
            self._sold = context.query(
                "select date_trunc('month', day) as month, grp, sum(revenue) as revenue from grouped group by all"
            )
            if by:
                self._shares, self._season = _shares(context), _season(context)
        finally:
            context.con.execute("drop table grouped")

    def sold(self, months: pd.DatetimeIndex) -> pd.DataFrame:
        """A row per month and a column per group."""
        rows = self._sold[self._sold["month"].between(months[0], months[-1])]
        return rows.pivot_table("revenue", "month", "grp", "sum", fill_value=0).reindex(months, fill_value=0)

    def forecast(self, parts: pd.DataFrame) -> pd.DataFrame:
        """From a row per month with the three parts of its forecast, to a column per group."""
        if not self.name:
            return parts.sum(axis=1).to_frame(NONE)
        shares = self._shares
        season = (
            self._season.reindex(range(1, 13), columns=shares.index)
            .fillna(1)
            .loc[parts.index.month]
            .to_numpy()
        )
        revenue = np.zeros(season.shape)
        for part in PARTS:
            weight = season * shares[part].to_numpy()
            revenue += parts[[part]].to_numpy() * weight / weight.sum(axis=1, keepdims=True)
        return pd.DataFrame(revenue, parts.index, shares.index)


def _shares(context: Context) -> pd.DataFrame:
    """A row per group, and for each part its weight. A part without any falls back on all recent sales."""
    shares = (
        context.query(
            """with bought as (from grouped where revenue > 0),
            own as (
                select customer_key, grp, sum(revenue) / sum(sum(revenue)) over (partition by customer_key) as share
                from bought where day > last_purchase_date - 365 group by customer_key, grp
            ),
            existing as (
                select grp, fsum(share * expected_revenue) as existing_customers
                from own join customers using (customer_key) join customer_value using (customer_id) group by all
            ),
            recent as (
                select grp, sum(revenue) as everybody, sum(revenue) filter (customer_key is null) as unidentified,
                       sum(revenue) filter (first_purchase_date > since) as new_customers
                from bought, (select max(day) - 365 as since from bought) where day > since group by all
            )
            from existing full join recent using (grp) order by grp"""
        )
        .set_index("grp")
        .astype(float)
        .fillna(0)
    )
    fallback = shares.pop("everybody") if len(shares) else 1.0
    shares = shares if len(shares) else shares.reindex([NONE], fill_value=0)
    return shares.assign(**{part: fallback for part in PARTS if not shares[part].any()})


def _season(context: Context) -> pd.DataFrame:
    """Per calendar month and group: its sales of the latest years, over those at its usual share."""
    return context.query(
        """with recent as (
                select date_trunc('month', day) as month, grp, sum(revenue)::double as revenue,
                       count(*) as sales
                from grouped where revenue > 0 and day > $as_of::date - 3 * 365 group by all
            ),
            filled as (
                select month, grp, coalesce(revenue, 0) as revenue, coalesce(sales, 0) as sales, total
                from (select month, sum(revenue) as total from recent group by all)
                join (select grp, min(month) as first from recent group by all) on month >= first
                left join recent using (month, grp)
            ),
            -- The usual share is that of the twelve months around, so that a group's growth is no season.
            usual as (
                select *, total * sum(revenue) over around / sum(total) over around as expected,
                       sum(revenue) over own / sum(sales) over own as sale, count(*) over own as months
                from filled window own as (partition by grp),
                    around as (partition by grp order by month rows between 6 preceding and 5 following)
            )
            select month(month) as month, grp,
                   (sum(revenue) + $sales * max(sale)) / (sum(expected) + $sales * max(sale)) as factor
            from usual where months >= 12 group by all""",
        as_of=context.as_of,
        sales=SEASON_SALES,
    ).pivot_table("factor", "month", "grp")


def _column(context: Context, typed: str) -> tuple[str, str]:
    """Its name and its SQL. A customer's attribute holds for all their sales, and a sale without one has its own."""
    kept = {name for load in current_loads(context.con, "sales") for name in load.reading.kept}
    columns = {name: f"map_extract(lines.kept, {literal(name)})[1]" for name in sorted(kept)}
    columns |= {name: f"lines.{quoted(name)}" for name in ("source", "currency", *dimensions("line", "sale"))}
    columns |= {name: f"firsts.{name}" for name in FIRSTS} | context.attribute_columns()
    columns |= {name: f"coalesce(customers.{name}, lines.{name})" for name in ATTRIBUTES}
    plain = {name.lower().replace(" ", "_"): name for name in columns}
    if not (name := plain.get(typed.strip().lower().replace(" ", "_"))):
        raise ClvError(f"--by cannot be {shown(typed)}: choose one of {', '.join(sorted(columns))}.")
    return name, columns[name]
