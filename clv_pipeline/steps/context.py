"""What a step is given.

A step's signature follows from its table's scope:

- `every_period`: `step(context, periods)`, for consecutive periods, oldest first. It fills in `period`.
  The rows of all earlier periods are already in its table.
- `latest_period`: `step(context, period)`. The `period` column is filled in for it.
- any other: `step(context)`.

It returns `Rows`. A table that workers build, see `catalog.Spread`, returns a statement or a function for them to
run. A step that raises `NotEnoughData` leaves no rows and its reason is shown to the user;
`latest_period` tables that read it step aside with it.

SQL, in a model, a step or a check, can read the table `building` (period, period_end, period_number: the
periods being built) and call `getvariable()` with as_of, month_end, margin, discount_rate, period_days,
horizon_days or horizon_periods; in the scope `loads`, only with covered_through.
 The name of a keyed table means its stored form; see `catalog.Table.keyed`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Protocol, TypeAlias
from uuid import uuid4

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import Table, catalog
from clv_pipeline.common.frames import as_pandas
from clv_pipeline.common.quoting import quoted
from clv_pipeline.intake.dimensions import ATTRIBUTES, OF_LINES
from clv_pipeline.models.history import BATCH_CUSTOMERS, History
from clv_pipeline.periods import Calendar, Period, Timeline
from clv_pipeline.settings import Settings
from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.views import apart_from, own_attributes

Part: TypeAlias = pd.DataFrame | str
Rows: TypeAlias = Part | Iterable[Part] | Callable[["Context"], Part | Iterable[Part]]
"""A frame, a SELECT statement, several of either, or a function of a module that gives them for a shard."""
WITH_ATTRIBUTES = (
    "customers left join customer_attributes as own on own.customer_key = customers.customer_key"
)
"""The user's columns may have any name, so a query that reads this must say whose each column is."""
FIRSTS = [f"first_{name}" for name in OF_LINES]


class Workers(Protocol):
    def write(self, context: "Context", table: Table, rows: Rows, periods: list[Period]) -> None:
        """Add the rows to the table, in the way that it declares."""

    def gather(self, context: "Context", rows: Rows, *, each: bool) -> str | None:
        """As `collect`, for each shard or for all at once."""


@dataclass(frozen=True)
class Context:
    con: DuckDBPyConnection
    settings: Settings
    planned: Timeline | None = None
    notes: list[str] = field(default_factory=list)
    asked_as_of: date | None = None
    """The request's as-of date, for the tables that are built before there is a timeline."""
    models: Mapping[str, Any] = field(default_factory=dict)
    """The user's own value models, by name."""
    without: Collection[str] = ()
    """The methods whose stage has failed. Their stale tables look empty; see `catalog.METHODS`."""
    table: str = ""
    """The one being built."""
    workers: Workers | None = None
    """In a cluster project, on the coordinator."""

    @property
    def timeline(self) -> Timeline:
        assert self.planned, "the timeline is found from the tables of scope `loads`, so they cannot read it"
        return self.planned

    @property
    def calendar(self) -> Calendar:
        return self.timeline.calendar

    @property
    def periods(self) -> list[Period]:
        """Every closed period, oldest first."""
        return self.timeline.periods

    @property
    def as_of(self) -> date:
        return self.timeline.as_of

    @property
    def month_end(self) -> date:
        return self.timeline.month_end

    def note(self, text: str) -> None:
        """Tell the user something about the table being built, in a plain sentence."""
        self.notes.append(text)

    def query(self, sql: str, **parameters: Any) -> pd.DataFrame:
        """The result of a query with `$name` parameters. Decimals come back as floats."""
        return self.con.execute(sql, parameters).df()

    def register(self, name: str, frame: pd.DataFrame) -> None:
        """Let this step's SQL read a frame as a table."""
        self.con.register(name, frame)

    def each_shard(self, rows: Rows) -> str | None:
        """The name of a temporary table of what a function gives for each shard, unless it gives nothing."""
        return self.workers.gather(self, rows, each=True) if self.workers else collect(self, rows)

    def history(self, through: date, limit: int | None = None, *, from_key: int = 0) -> History:
        """Those who had bought by `through`: all, or the `limit` with the smallest keys.

        It reads `customers` and `customer_days`, so list both as inputs.
        """
        total = self.purchasers(through)
        size = total if limit is None else min(limit, total)
        return self._history(through, after_key=from_key - 1, size=size, weight=total / size if size else 1.0)

    def batches(self, through: date) -> Iterator[History]:
        """Everyone who had bought by `through`, a bounded number at a time."""
        key = -1
        for _ in range(0, self.purchasers(through), BATCH_CUSTOMERS):
            batch = self._history(through, after_key=key, size=BATCH_CUSTOMERS, weight=1.0)
            key = int(batch.key[-1])
            yield batch

    def attributes(self, history: History, names: Collection[str] | None = None) -> pd.DataFrame:
        """A row per customer of `history`, with all their attributes or those named."""
        columns = {
            name: sql for name, sql in self.attribute_columns().items() if names is None or name in names
        }
        self.register("wanted_keys", pd.DataFrame({"customer_key": history.key}))
        rows = self.con.sql(
            f"""select {", ".join(f"{sql} as {quoted(name)}" for name, sql in columns.items())} from {WITH_ATTRIBUTES}
                where customers.customer_key in (from wanted_keys) and customers.{_among(history)}
                order by customers.customer_key"""
        )
        return as_pandas(rows)

    def described(self, history: History, names: Collection[str] | None = None) -> History:
        """With all that is known of its customers, or only these attributes. It also reads `first_purchases`."""
        own = [name for name in self.attribute_columns() if names is None or name in names]
        firsts = [name for name in FIRSTS if (names is None or name in names) and name not in own]
        frames = [self.attributes(history, own)] if own else []
        if firsts:
            self.register("wanted_keys", pd.DataFrame({"customer_key": history.key}))
            frames.append(
                self.query(
                    f"""select {", ".join(firsts)} from wanted_keys
                        left join (from first_purchases where {_among(history)}) using (customer_key)
                        order by customer_key"""
                )
            )
        return replace(history, attributes=pd.concat(frames, axis=1)) if frames else history

    def attribute_columns(self) -> dict[str, str]:
        """SQL over `WITH_ATTRIBUTES` for each attribute, by the name that users see in `customers`."""
        own = apart_from(catalog()["customers"].columns, own_attributes(self.con))
        return {name: f"customers.{name}" for name in ATTRIBUTES} | {
            free: f"own.{quoted(name)}" for name, free in own.items()
        }

    def purchasers(self, through: date) -> int:
        """How many had bought by `through`."""
        counted = "/* each shard */ select count(*) as n from customers where first_purchase_date <= $1"
        return int(scalar(self.con, f"select sum(n) from ({counted})", through))

    def _history(self, through: date, after_key: int, size: int, weight: float) -> History:
        # Both tables are stored in key order, which DuckDB keeps, and a range of keys reads only its own part.
        people = self.con.sql(
            """select customer_key, customer_id from customers
               where first_purchase_date <= ? and customer_key >= ?::ubigint limit ?""",
            params=[through, after_key + 1, size],
        ).to_arrow_table()
        key = people["customer_key"].to_numpy()
        has_plans = self.con.sql("from customer_days where plan is not null limit 1").fetchall()
        days = self.con.sql(
            f"""select customer_key, (day - date '1970-01-01')::integer as day, revenue::double as revenue,
                      profit::double as profit, coalesce(quantity, 'nan') as quantity {", plan" * len(has_plans)}
               from customer_days where day <= ? and customer_key between ?::ubigint and ?::ubigint""",
            params=[through, int(key[0]) if len(key) else 0, int(key.max(initial=0))],
        ).to_arrow_table()
        assert (key[1:] > key[:-1]).all(), "customers out of key order"
        rows, customer = _rows_of(key, days["customer_key"].to_numpy())
        day, revenue, profit, quantity = (
            days[name].to_numpy()[rows] for name in ("day", "revenue", "profit", "quantity")
        )
        assert ((np.diff(day) > 0) | (np.diff(customer) > 0)).all(), "days out of order"
        return History(
            customer_id=pd.Index(people["customer_id"].to_pandas()),
            key=key,
            customer=customer,
            day=day,
            revenue=revenue,
            profit=profit,
            quantity=quantity,
            start=self.timeline.first_sale,
            end=through,
            weight=weight,
            plan=pd.Categorical(days["plan"].take(rows).to_pandas()) if has_plans else None,
        )


def _rows_of(key: np.ndarray, row_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each of the ascending keys in turn, and per row the position of its key."""
    order = np.argsort(row_keys, kind="stable")  # the latest days may follow the others
    row_keys = row_keys[order]
    edges = np.r_[0, np.flatnonzero(row_keys[1:] != row_keys[:-1]) + 1, len(order)]
    run = np.searchsorted(row_keys[edges[1:-1]], key, side="right")
    starts, counts = edges[run], np.diff(edges)[run]
    customer = np.repeat(np.arange(len(key)), counts)
    return order[(starts - (np.cumsum(counts) - counts))[customer] + np.arange(len(customer))], customer


def _among(history: History) -> str:
    """A condition that spares a query the rows of customers who cannot be in it."""
    first, last = history.key[[0, -1]] if len(history) else (0, 0)
    return f"customer_key between {first}::ubigint and {last}::ubigint"


def statements(context: Context, rows: Rows) -> Iterator[str]:
    """A SELECT for each part of the rows, to be run before the next is asked for."""
    parts = rows(context) if callable(rows) else rows
    for part in [parts] if isinstance(parts, Part) else parts:
        if isinstance(part, str):
            yield part
        elif not part.empty:
            context.register("step_rows", part)
            yield "from step_rows"
            context.con.unregister("step_rows")


def collect(context: Context, rows: Rows, parameters: Mapping[str, Any] | None = None) -> str | None:
    """The name of a temporary table of the rows, unless they have no part at all."""
    name, count = f"collected_{uuid4().hex}", 0
    for count, sql in enumerate(statements(context, rows), 1):
        start = f"create temp table {name} as" if count == 1 else f"insert into {name} by name"
        context.con.execute(f"{start} ({sql}\n)", parameters or ())
    return name if count else None
