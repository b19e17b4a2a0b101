"""One published warehouse, with all that the pages need of it read once."""

from dataclasses import replace
from functools import cached_property

from duckdb import DuckDBPyConnection

from clv_pipeline.app.roster import Roster
from clv_pipeline.engine.timeline import built_timeline
from clv_pipeline.errors import ClvError
from clv_pipeline.models.forecaster import Forecaster
from clv_pipeline.models.revenue.scenarios import Scenario
from clv_pipeline.questions import budget
from clv_pipeline.questions.allocation import MOST_GROUPS
from clv_pipeline.questions.fresh import OUT_OF_DATE, is_fresh
from clv_pipeline.report.content import content
from clv_pipeline.settings import Settings
from clv_pipeline.steps.context import Context
from clv_pipeline.steps.forecast import stored_forecaster
from clv_pipeline.warehouse.connection import another_connection, read_by_key, scalar
from clv_pipeline.warehouse.report_file import stored_report

GROUPINGS = ("channel", "country", "category", "source")


class Edition:
    def __init__(self, con: DuckDBPyConnection, settings: Settings) -> None:
        self._context = Context(con, settings, built_timeline(con, settings))
        self.is_fresh = is_fresh(self._context, ["customer_value", *budget.TABLES])
        """Whether the stored models can be run again, for a customer's reasons and for budgets."""
        if not stored_report(con):
            raise ClvError("The project's tables are not all built. Build them with: clv run")
        self.forgotten = forgotten(con)
        self.content = content(read_by_key(con), settings, self._context.timeline)
        self.roster = Roster(con)
        self.groupings = _groupings(con, self.roster)
        self.has_products = bool(scalar(con, "select exists (from store.lines where product is not null)"))

    def context(self) -> Context:
        """On a connection of its own, for one request."""
        return replace(self._context, con=another_connection(self._context.con))

    @cached_property
    def forecaster(self) -> Forecaster:
        return stored_forecaster(self._fresh_context())

    @cached_property
    def budgeter(self) -> budget.Budgeter:
        return budget.Budgeter(self._fresh_context())

    def warm_up(self) -> None:
        """Do the slow work behind the customers' pages and the budgets before anybody waits for it."""
        if self.is_fresh and self.forecaster:
            self.budgeter.levers().effect(Scenario(frequency=0.1))
            for by in (None, *self.groupings):
                self.budgeter.allocation(by)

    def _fresh_context(self) -> Context:
        if not self.is_fresh:
            raise ClvError(OUT_OF_DATE)
        return self.context()


def forgotten(con: DuckDBPyConnection) -> int:
    return int(scalar(con, "select count(*) from store.forgotten"))


def _groupings(con: DuckDBPyConnection, roster: Roster) -> list[str]:
    """Those of the `GROUPINGS` by which this business's budget can be split."""
    counts = {name: len(values) for name, values in roster.choices.items()}
    counts["category"] = scalar(con, "select count(distinct category) from store.lines")
    counts["source"] = scalar(con, "select count(distinct source) from store.loads where kind = 'sales'")
    return [name for name in GROUPINGS if 1 < counts[name] <= MOST_GROUPS]
