"""The project's currency, and the rates by which sales in others are valued. Rates are applied when sales are read."""

from itertools import combinations

from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import literal
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.currency import same_currency
from clv_pipeline.warehouse.connection import everywhere, records
from clv_pipeline.warehouse.loads import current_loads

_VALUED = "(from store.sales where currency is not null and counts_from is not null)"
_SOLD = f"""(/* each shard */
    select currency, invoice_date as day, load_id, rate is not null as has_rate, count(*) as sales
    from {_VALUED} group by all)"""


def project_currency(con: DuckDBPyConnection, chosen: str | None) -> str | None:
    """The one that was chosen, or else the one that the sales name, if they name any."""
    named = _currencies(con)
    if not chosen and not all(same_currency(*pair) for pair in combinations(named, 2)):
        raise ClvError(
            f"The sales are in more than one currency ({', '.join(named)}), and cannot be added up. Name the one to "
            "report in with --currency CODE, and give the others' rates with --rates FILE or --column rate=HEADER. "
            "If the amounts are converted already, pass --column currency=."
        )
    return chosen or max(named, key=len, default=None)


def daily_rates(con: DuckDBPyConnection, chosen: str | None) -> str:
    """A query for the latest rate on or before each day with a foreign sale. A sale without any rate is refused."""
    own = project_currency(con, chosen)
    foreign = [mark for mark in _currencies(con) if not same_currency(mark, str(own))]
    # A rate is worth nothing once the project's currency is another.
    files = [
        f"select {load.load_id} as load_id, * from {load.table}"
        for load in current_loads(con, "rates")
        if load.reading.currency == own
    ]
    given = (
        " union all ".join(files)
        or "select 0 as load_id, current_date as day, '' as currency, 1.0 as rate where false"
    )
    listed = [code for (code,) in con.execute(f"select distinct currency from ({given})").fetchall()]
    marks = (
        ", ".join(f"({literal(mark)}, {literal(_listed_as(mark, listed))})" for mark in foreign)
        or "(null, null)"
    )
    rates = f"""
        select sold.currency, sold.day, given.rate::double as rate
        from (select distinct currency, day from {_SOLD}) as sold
        join (values {marks}) as marks(mark, code) on mark = sold.currency
        asof left join (from ({given}) qualify load_id = max(load_id) over (partition by currency, day)) as given
            on given.currency = code and sold.day >= given.day"""
    if foreign:
        _refuse_missing_rates(con, rates, own)
    return rates


def _currencies(con: DuckDBPyConnection) -> list[str]:
    parts = f"""/* each shard */ select distinct currency from {everywhere(con, "sales", "currency, counts_from")}
        where currency is not null and counts_from is not null"""
    return [
        mark for (mark,) in con.execute(f"select distinct currency from ({parts}) order by all").fetchall()
    ]


def _listed_as(mark: str, codes: list[str]) -> str:
    """A sign, such as $, takes the rate of the one listed currency that it can stand for."""
    fitting = [code for code in codes if same_currency(mark, code)]
    return fitting[0] if len(fitting) == 1 else mark


def _refuse_missing_rates(con: DuckDBPyConnection, rates: str, own: str | None) -> None:
    outdated = [
        load.load_id for load in current_loads(con, "sales") if load.reading.rates_into not in (None, own)
    ]
    missing = records(
        con,
        f"""select sale.currency, min(day) as day, sum(sales) as sales
            from {_SOLD} as sale join ({rates}) using (currency, day)
            where if(has_rate, load_id in (select unnest($1::integer[])), rate is null)
            group by all order by all""",
        outdated,
    )
    if missing:
        listed = "; ".join(f"{row['currency']} on {row['day']} ({row['sales']:,} in all)" for row in missing)
        raise ClvError(
            f"Some sales have no rate from their currency into {own}: {listed}. Give one for that day or an earlier "
            f"one with --rates FILE, whose columns are date, currency and rate: what one unit is worth in {own}."
        )
