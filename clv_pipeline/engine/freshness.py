"""Whether sales are still arriving. This is the one place that looks at the wall clock."""

from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from duckdb import DuckDBPyConnection

from clv_pipeline.settings import Schedule
from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.stragglers import last_ordinary_day

SHORTEST_ALLOWANCE_DAYS = 7


@dataclass(frozen=True)
class Freshness:
    last_sale: date
    days_ago: int
    allowed_days: int

    @property
    def is_fresh(self) -> bool:
        return self.days_ago <= self.allowed_days

    def __str__(self) -> str:
        late = (
            ""
            if self.is_fresh
            else f" That is more than {self.allowed_days} days: have sales stopped arriving?"
        )
        return f"The last sale was on {self.last_sale}, {self.days_ago:,} days ago.{late}"


def freshness(con: DuckDBPyConnection, schedule: Schedule) -> Freshness | None:
    days = dict(con.execute("select day, invoices - returns from daily_sales").fetchall())
    if not days:
        return None
    last_sale = last_ordinary_day(
        {day: sales for day, sales in days.items() if sales} or dict.fromkeys(days, 1)
    )
    longest_gap = scalar(
        con,
        """select max(gap) from (select day, day - lag(day) over (order by day) as gap from daily_sales)
           where day between $1 - 365 and $1""",
        last_sale,
    )
    today = datetime.now(ZoneInfo(schedule.timezone)).date()
    allowed = schedule.warn_after_days or max(SHORTEST_ALLOWANCE_DAYS, longest_gap or 0)
    return Freshness(last_sale, (today - last_sale).days, allowed)
