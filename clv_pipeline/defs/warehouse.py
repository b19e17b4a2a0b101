"""The resource through which every Dagster run reaches the engine."""

from collections.abc import Generator, Iterator

import dagster as dg
from duckdb import DuckDBPyConnection

from clv_pipeline.defs.events import check_evaluations
from clv_pipeline.defs.history import sign_of_life
from clv_pipeline.defs.specs import asset_key, register_periods
from clv_pipeline.engine.checks import CheckFailed
from clv_pipeline.engine.outcome import Built, Outcome
from clv_pipeline.engine.progress import listening
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.run import run
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import plain_errors, published

WAREHOUSE = "clv_warehouse"


class Warehouse:
    def __init__(
        self, project: Project, request: Request | None = None, key_prefix: str | None = None
    ) -> None:
        self.project = project
        self.key_prefix = key_prefix
        self.request = request
        """From a caller in the same process. It is not run config, which would keep a forgotten id."""
        self.outcome = Outcome()
        """Of the latest run, for a caller in the same process."""

    def key(self, table: str) -> dg.AssetKey:
        return asset_key(table, self.key_prefix)

    def with_tables(self, outcome: Outcome) -> Iterator[tuple[Built, DuckDBPyConnection]]:
        """Each table that was built, with a connection to the published warehouse."""
        if outcome.built:
            with published(self.project) as con:
                yield from ((built, con) for built in outcome.built)

    def run(
        self, request: Request, context: dg.OpExecutionContext | dg.AssetExecutionContext
    ) -> Generator[dg.AssetCheckEvaluation, None, Outcome]:
        """Run and publish. If a blocking check stops that, report the check before failing."""
        try:
            with plain_errors(), listening(context.log.log):
                self._sign_of_life = sign_of_life(self.project, context.instance, context.run.run_id)
                self.outcome = outcome = run(self.project, request)
        except ClvError as error:
            if isinstance(error, CheckFailed):
                table = error.findings[0].table
                evaluations = check_evaluations(table, error.findings, self.key(table.name))
                yield from (evaluation for evaluation in evaluations if not evaluation.passed)
            raise dg.Failure(str(error), allow_retries=False) from None
        if outcome.timeline:
            register_periods(context.instance, [period.key for period in outcome.timeline.periods])
        return outcome
