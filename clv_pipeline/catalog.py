"""Every table, as declared in YAML. One declaration yields the schema, the asset, its checks and its docs.

A SQL model is `dbt_like_sql/*/NAME.sql`, declared in the `NAME.yml` beside it; its inputs are its `ref()`s.
A Python step is the function NAME in `steps/GROUP.py`, declared in `steps/GROUP.yml`; see `steps.context`.
In SQL, `{{ each('sale customer', 'min(NAME) as NAME') }}` repeats a piece for the dimensions of those levels.
Reading the catalog imports no step, so it is quick.
"""

import re
from enum import StrEnum
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict

from clv_pipeline.common.quoting import quoted
from clv_pipeline.intake.dimensions import DIMENSIONS, dimensions

PACKAGE = Path(__file__).parent
SQL_FOLDER = PACKAGE.parent / "dbt_like_sql"
LOAD = "load"
"""The first stage. Each later one is a group of tables."""
METHODS = frozenset({"bgbb", "two_stage", "segments"})
"""The stages that others can do without. While one fails, they find its stale tables empty."""
MAIN_TABLES = (
    "customer_value",
    "watchlist",
    "revenue_totals",
    "revenue_by_month",
    "retention",
    "acquisition",
    "customers",
    "invoices",
)
"""Those that most users need, in the order in which to meet them. The others are their evidence."""
_REF = re.compile(r"\{\{\s*ref\('(\w+)'\)\s*\}\}")
_EACH = re.compile(r"\{\{\s*each\('([\w ]+)', '(.+?)'\)\s*\}\}")


class Scope(StrEnum):
    """Which sales a table may see, and so when it goes stale."""

    LOADS = "loads"
    """All that was loaded, whatever the settings and the as-of date."""
    AS_OF = "as_of"
    """Sales up to the as-of date."""
    EVERYTHING = "everything"
    """As `AS_OF`, but it also describes the loads, so any load makes it stale."""
    MONTH_END = "month_end"
    """Sales up to the last month end that the as-of date has reached."""
    PERIOD_END = "period_end"
    """Sales up to the end of the latest closed period."""
    EVERY_PERIOD = "every_period"
    """Partitioned, and built for every closed period, oldest first. A period may read those before it."""
    LATEST_PERIOD = "latest_period"
    """Partitioned, and built for the latest closed period; a backfill builds earlier ones."""


class Spread(StrEnum):
    """How a cluster shares the work. On one machine all customers are in one shard."""

    PER_CUSTOMER = "per_customer"
    """A customer's rows need only their own. Each shard builds and keeps its part."""
    ACROSS_CUSTOMERS = "across_customers"
    """The rows are kept in shards, but depend on others', as a rank does. One worker writes them."""
    SUM_OF_PARTS = "sum_of_parts"
    """It adds up what each shard says; see `warehouse.connection.EACH_SHARD`."""
    SAMPLE = "sample"
    """It is fitted on a bounded number of customers: those with the smallest keys."""
    WHOLE = "whole"
    """A summary that needs all rows at once, as a percentile does. One worker builds it."""


class _Declaration(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Column(_Declaration):
    type: str
    description: str
    nullable: bool = False
    min: float | None = None
    max: float | None = None


class Check(_Declaration):
    description: str
    severity: Literal["block", "warn"] = "block"
    offenders: str
    """A query for the rows at fault; the check passes when there are none.

    `written` is the table, cut down to the periods just built. Any upstream table can be read by name,
    and so can `building` and the variables (see `steps.context`). On a partitioned table, return `period`.
    The first few rows are shown to the user, so name and round the columns for reading.
    A sharded table is checked shard by shard, unless the query has hints of its own.
    """


class Table(_Declaration):
    name: str
    description: str
    group: str
    scope: Scope
    inputs: tuple[str, ...] = ()
    spread: Spread | None = None
    """Every table that reads one with a row for each customer or sale declares this."""
    touched_rows: str | None = None
    """For a SQL model: a condition on the rows that can change after `getvariable('built_through')`.

    When days have only been added, that is the last one that the table holds, and just these rows are built
    again, at its end. Otherwise it is null.
    """
    grain: tuple[str, ...]
    """The columns that identify a row; none for a table of one row."""
    order: str | None = None
    """How exports sort the rows, ahead of the grain."""
    columns: dict[str, Column]
    """Partitioned tables get their `period` column without declaring it."""
    dimensions: str = ""
    """The levels, such as "sale customer", whose dimensions follow the columns."""
    keyed: bool = False
    """Whether it is stored in the schema `keyed`, under a view that users read.

    Steps, models and checks see the stored form. It has no `customer_id`, unless that is its grain.
    """
    shows: Literal["attributes", "kept"] | None = None
    """The user's own columns that this view adds: those of the customer files, or those kept from the sales."""
    is_view: bool = False
    """For a SQL model that only presents the store, and so holds no rows of its own."""
    extra_columns: bool = False
    """Whether the table also keeps columns that depend on the user's data."""
    figures: dict[str, str] = {}
    """Name to SQL aggregate over the table, or over one period of it. Dagster plots them.

    A view's are subqueries, and include its `rows`.
    """
    checks: dict[str, Check] = {}
    """With `unique_grain` and `valid_values` added, which follow from the grain and the columns."""
    sql: str | None = None
    module: str | None = None

    @property
    def partitioned(self) -> bool:
        return self.scope in (Scope.EVERY_PERIOD, Scope.LATEST_PERIOD)

    @property
    def is_sharded(self) -> bool:
        """Whether a cluster project keeps its rows in shards. Its figures must then be sums."""
        return self.spread in (Spread.PER_CUSTOMER, Spread.ACROSS_CUSTOMERS)

    @property
    def stage(self) -> str:
        """The tables of a stage are published together, and share a step in Dagster."""
        return LOAD if self.scope is Scope.LOADS else self.group

    @property
    def own_checks(self) -> dict[str, Check]:
        """Those that were written for it. The others only hold it to its declaration, and are not counted."""
        return {name: check for name, check in self.checks.items() if name not in _GENERATED}

    @property
    def stored_as(self) -> str:
        return f"{'keyed' if self.keyed else 'main'}.{self.name}"

    @property
    def stored_columns(self) -> dict[str, Column]:
        has_id = not self.keyed or "customer_id" in self.grain
        return {name: column for name, column in self.columns.items() if has_id or name != "customer_id"}


_PERIOD = Column(type="DATE", description="First day of the closed period. The row uses sales up to its end.")


def _unique_grain(table: Table) -> Check:
    keys = ", ".join(map(quoted, table.grain))
    copies = f"select {keys}, count(*) as copies from written group by all"
    return Check(
        description=f"One row per {', '.join(table.grain) or 'table'}.",
        offenders=f"{copies if keys else 'select count(*) as copies from written'} having count(*) > 1",
    )


def _valid_values(table: Table) -> Check:
    faults = []
    for name, column in table.stored_columns.items():
        tests = [] if column.nullable else [f'"{name}" is null']
        tests += [f'not isfinite("{name}")'] if column.type.upper() == "DOUBLE" else []
        tests += [f'"{name}" < {column.min:g}'] if column.min is not None else []
        tests += [f'"{name}" > {column.max:g}'] if column.max is not None else []
        if tests:
            faults.append((name, " or ".join(tests)))
    keys = "".join(f'"{name}", ' for name in table.grain)
    cases = " ".join(
        f"""when {test} then '{name} is ' || coalesce("{name}"::text, 'null')""" for name, test in faults
    )
    anything = " or ".join(test for _, test in faults)
    return Check(
        description="No value is missing, infinite or outside its column's range.",
        offenders=f"select {keys}case {cases} end as fault from written where {anything}",
    )


_GENERATED = {"unique_grain": _unique_grain, "valid_values": _valid_values}


def _declare(**fields: Any) -> Table:
    table = Table(**fields)
    described = {
        name: Column(type="VARCHAR", nullable=True, description=DIMENSIONS[name].description)
        for name in dimensions(*table.dimensions.split())
    }
    period = {"period": _PERIOD} if table.partitioned else {}
    table = table.model_copy(update={"columns": period | table.columns | described})
    if table.is_view:  # The store's own constraints hold for it.
        return table
    generated = {name: make(table) for name, make in _GENERATED.items()}
    return table.model_copy(update={"checks": generated | table.checks})


def _for_each(match: re.Match[str]) -> str:
    return ", ".join(match[2].replace("NAME", name) for name in dimensions(*match[1].split()))


def _read(path: Path) -> dict[str, Any]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return dict(yaml.load(path.read_text(encoding="utf-8"), loader))


@cache
def catalog() -> dict[str, Table]:
    """Every table by name, each after its inputs."""
    tables = []
    for path in sorted(SQL_FOLDER.glob("*/*.yml")):
        text = _EACH.sub(_for_each, path.with_suffix(".sql").read_text(encoding="utf-8"))
        inputs = tuple(dict.fromkeys(_REF.findall(text)))
        tables.append(_declare(name=path.stem, inputs=inputs, sql=_REF.sub(r"\1", text), **_read(path)))
    for path in sorted((PACKAGE / "steps").glob("*.yml")):
        module = f"clv_pipeline.steps.{path.stem}"
        tables += [_declare(name=name, module=module, **fields) for name, fields in _read(path).items()]
    by_name = {table.name: table for table in tables}
    order = TopologicalSorter({table.name: table.inputs for table in tables}).static_order()
    return {name: by_name[name] for name in order}


@cache
def upstream(name: str) -> frozenset[str]:
    """The table's inputs, their inputs, and so on."""
    inputs = catalog()[name].inputs
    return frozenset(inputs).union(*map(upstream, inputs))


@cache
def upstream_stages(stage: str) -> frozenset[str]:
    """The other stages that this one reads, directly or not."""
    tables = [name for name, table in catalog().items() if table.stage == stage]
    read = {catalog()[source].stage for name in tables for source in catalog()[name].inputs} - {stage}
    return frozenset(read).union(*map(upstream_stages, read))


@cache
def stages() -> dict[str, list[str]]:
    """The tables of each stage. A stage comes after those that it reads."""
    names = sorted({table.stage for table in catalog().values()})
    return {
        stage: [name for name, table in catalog().items() if table.stage == stage]
        for stage in sorted(names, key=lambda stage: len(upstream_stages(stage)))
    }
