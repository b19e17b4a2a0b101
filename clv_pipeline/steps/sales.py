"""The base tables that a single fixed SELECT cannot build."""

from datetime import date
from pathlib import Path

import pandas as pd

from clv_pipeline.catalog import catalog
from clv_pipeline.common.quoting import quoted
from clv_pipeline.steps.context import Context, Rows
from clv_pipeline.warehouse import exchange
from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.links import SURVIVORS, find_links
from clv_pipeline.warehouse.loads import current_loads, latest_rows, stored_tables
from clv_pipeline.warehouse.views import apart_from


def calendar(context: Context) -> Rows:
    first, as_of = context.timeline.first_sale, context.as_of
    days = pd.DataFrame({"day": pd.date_range(first, as_of, unit="s")})
    periods = pd.DataFrame(
        [(period.start, period.end, period.number) for period in context.calendar.covering(first, as_of)],
        columns=["period", "period_end", "period_number"],
    ).astype({"period": "datetime64[s]", "period_end": "datetime64[s]"})
    days = pd.merge_asof(days, periods, left_on="day", right_on="period")
    return days.assign(is_closed=days["period_end"] <= pd.Timestamp(as_of))


def project_currency(context: Context) -> Rows:
    chosen = context.settings.currency
    return pd.DataFrame(
        {"currency": [exchange.project_currency(context.con, chosen)], "is_chosen": bool(chosen)}
    )


def exchange_rates(context: Context) -> Rows:
    return exchange.daily_rates(context.con, context.settings.currency)


def events(context: Context) -> Rows:
    latest = {Path(load.file).name: load for load in current_loads(context.con, "events")}
    return " union ".join(f"from {load.table}" for load in latest.values()) or []


def spend(context: Context) -> Rows:
    rows = latest_rows(context.con, "spend", "day, lower(channel)")
    return f"select day, channel, amount from ({rows})" if rows else []


def customer_links(context: Context) -> Rows:
    return _links


def _links(context: Context) -> pd.DataFrame:
    through = context.asked_as_of or scalar(context.con, "select getvariable('covered_through')") or date.max
    return pd.DataFrame(find_links(context.con, through), columns=list(catalog()["customer_links"].columns))


def customer_attributes(context: Context) -> Rows:
    return _attributes


def _attributes(context: Context) -> str | list[str]:
    con, selects, newer = context.con, [], "select null::varchar where false"
    for table in reversed(stored_tables(con, "customers")):
        rows = f"from {table} where customer_id not in ({newer})"
        # A file that later ones have wholly replaced must leave no empty columns behind.
        if con.sql(f"{rows} limit 1").fetchall():
            selects.append(f"({rows})")
        newer += f" union select customer_id from {table}"
    if not selects:
        return []
    listed = " union all by name ".join(selects)
    ours = catalog()["customers"].columns.keys() - catalog()["customer_attributes"].columns.keys() | {
        "customer_key"
    }
    names = apart_from(ours, con.sql(listed).columns[1:])
    # Of the rows of joined ids, the surviving id's own comes first.
    person = "coalesce(links.same_as, own.customer_id)"
    return f"""
        select {person} as customer_id, md5_number_lower({person}) as customer_key
               {"".join(f", own.{quoted(name)} as {quoted(free)}" for name, free in names.items())}
        from ({listed}) as own left join {SURVIVORS.format("customer_links")} as links
            on links.customer_id = own.customer_id
        where own.customer_id in (
            select first(listed.customer_id order by same_as is not null, listed.customer_id)
            from (select customer_id from ({listed})) as listed
                left join {SURVIVORS.format("customer_links")} using (customer_id)
            group by coalesce(same_as, listed.customer_id))"""
