"""A built project, as an analyst sees it from Python."""

import html
import warnings
import weakref
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
import pandas as pd

from clv_pipeline.catalog import MAIN_TABLES, catalog
from clv_pipeline.common.text import printable
from clv_pipeline.dictionary import main_first
from clv_pipeline.engine.timeline import built_timeline
from clv_pipeline.errors import ClvError
from clv_pipeline.periods import Timeline
from clv_pipeline.project import Project, remove_folder
from clv_pipeline.report.summary import Heading, summary
from clv_pipeline.warehouse.builds import standing_warnings
from clv_pipeline.warehouse.connection import published, table_names
from clv_pipeline.warehouse.reading import export_table, in_order
from clv_pipeline.warehouse.report_file import stored_report

if TYPE_CHECKING:
    from clv_pipeline.questions.audience.selection import Audience
    from clv_pipeline.questions.budget import Budget
    from clv_pipeline.questions.compare import Comparison
    from clv_pipeline.questions.explain import Explanation
    from clv_pipeline.report.chart import Chart


class Result:
    """Every table is an attribute, and a DataFrame: `result.customer_value`.

    Tables, queries and charts are a snapshot, which later runs on the project do not change.
    """

    def __init__(self, project: Project, *, is_temporary: bool = False) -> None:
        self._project = project
        self._con = published(project)
        if is_temporary:
            weakref.finalize(self, _discard, project, self._con)
        self.settings = project.settings()
        built = table_names(self._con)
        self.tables = [name for name in main_first() if name in built]
        """The names of the tables that have been built, the main ones first."""

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in catalog():
            raise AttributeError(f"Result has no table or attribute {name!r}. {_MAIN}")
        frame = self.__dict__[name] = self.query(in_order(self._con, name))
        return frame

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def query(self, sql: str, *parameters: object) -> pd.DataFrame:
        """A read-only query in DuckDB's SQL, with a `?` for each parameter."""
        try:
            return self._con.execute(sql, parameters).df()
        except duckdb.Error as error:
            raise ClvError(str(error)) from None

    @property
    def as_of(self) -> date:
        return self._timeline.as_of

    @property
    def warnings(self) -> list[str]:
        """The checks of quality that do not pass."""
        return [str(finding) for finding in standing_warnings(self._con)]

    @cached_property
    def charts(self) -> dict[str, "Chart"]:
        """The report's charts by name, for the latest closed period. A notebook draws them."""
        from clv_pipeline.report.gallery import CHARTS, charts_of
        from clv_pipeline.report.source import Source

        source = Source(self._con, self._timeline.latest or date.min)
        return {name: chart for table in CHARTS for name, chart in charts_of(source, table).items()}

    def explain(self, customer_id: object) -> "Explanation":
        """What `clv explain` prints, as data."""
        from clv_pipeline.questions.explain import explain

        return explain(self._project, str(customer_id))

    def budget(
        self, year: int | None = None, by: str | None = None, scenarios: Sequence[str] = ()
    ) -> "Budget":
        """What `clv budget` prints, as data. Each of the `scenarios` is like "price=+8%"."""
        from clv_pipeline.questions.budget import budget

        return budget(self._project, year, by, [scenarios] if isinstance(scenarios, str) else scenarios)

    def export(self, table: str, output: str | Path, top: int | None = None) -> None:
        """As `clv export`: CSV, Parquet or xlsx, in which users' text cannot act as a formula."""
        for note in export_table(self._project, table, Path(output), top)[1]:
            warnings.warn(note, stacklevel=2)

    def audience(
        self,
        output: str | Path | None = None,
        *,
        where: str | None = None,
        format: str = "plain",
        cost_per_contact: float | None = None,
        uplift: float | None = None,
        holdout: float | None = None,
        country: str | None = None,
    ) -> "Audience":
        """As `clv audience`. The customers are in its `rows`, and in `output` if that is given."""
        from clv_pipeline.questions.audience.selection import audience

        path = None if output is None else Path(output)
        return audience(self._project, path, where, format, cost_per_contact, uplift, holdout, country)

    def compare(self, groups_file: str | Path, start: date | str) -> "Comparison":
        """What `clv compare` prints, as data."""
        from clv_pipeline.questions.compare import compare

        try:
            day = date.fromisoformat(str(start)[:10])
        except ValueError:
            raise ClvError(f"The start must be a date such as 2024-03-01, which {start!r} is not.") from None
        return compare(self._project, Path(groups_file), day)

    def save_report(self, path: str | Path) -> None:
        if not (report := stored_report(self._con)):
            raise ClvError(_UNBUILT)
        Path(path).write_bytes(report)

    def __repr__(self) -> str:
        return "\n".join(self._lines).strip()

    def _repr_html_(self) -> str:
        lines = (
            f"<b>{html.escape(line)}</b>" if isinstance(line, Heading) else html.escape(line)
            for line in self._lines
        )
        return '<pre style="white-space: pre-wrap">' + "\n".join(lines).replace("\n", "", 1) + "</pre>"

    @cached_property
    def _lines(self) -> list[str]:
        if len(self.tables) < len(catalog()):
            return [f"\n{_UNBUILT}"]
        lines = [*summary(self._con, self.settings, self._timeline), f"\n{_MAIN}"]
        return [type(line)(printable(line)) for line in lines]

    @cached_property
    def _timeline(self) -> Timeline:
        return built_timeline(self._con, self.settings)


def _discard(project: Project, con: duckdb.DuckDBPyConnection) -> None:
    con.close()  # or Windows may keep the folder
    remove_folder(project.folder)


_MAIN = f"The main tables are {', '.join(f'.{name}' for name in MAIN_TABLES)}. `.tables` lists them all."
_UNBUILT = "The project's tables are not all built. Build them with `clv run`, or `analyze(project=...)`."
