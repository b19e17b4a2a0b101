"""The pipeline from Python: the same steps, checks and numbers as `clv run`, without Dagster."""

import os
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import pyarrow.parquet as pq
from pydantic import ValidationError

from clv_pipeline.api.result import Result
from clv_pipeline.common.frames import Frame, as_arrow, is_frame
from clv_pipeline.engine.planning import outcome_if_idle
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.run import run
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.options import ROLES, DateOrder, DecimalMark, Meaning
from clv_pipeline.project import Project, remove_folder
from clv_pipeline.settings import Settings
from clv_pipeline.warehouse.connection import plain_errors

if TYPE_CHECKING:
    from clv_pipeline.models.forecaster import ValueModel

Data: TypeAlias = Frame | str | Path


def analyze(
    sales: Data | Sequence[Data] = (),
    *,
    project: str | Path | None = None,
    customers: Data | None = None,
    as_of: date | str | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    source: str = "",
    complete_through: date | str | None = None,
    merge: Data | None = None,
    statuses: Mapping[str, Meaning] | None = None,
    timezone: str | None = None,
    rates: Data | None = None,
    events: Data | None = None,
    spend: Data | None = None,
    keep: Sequence[str] = (),
    doubtful: Literal["add", "replace"] | None = None,
    models: Mapping[str, "ValueModel"] | None = None,
    **settings: Any,
) -> Result:
    """Load the sales, build every table, and return them. The arguments are the options of `clv run`.

    `sales` is a pandas, Polars, Arrow or DuckDB frame, a file, a folder or a pattern, or a list of them. Without
    `project`, the work is kept in a temporary folder for as long as the result lives. Bad input raises `ClvError`.
    `models` are your own, by name, and are tested beside ours in `forecast_backtest`.
    `settings`, such as `horizon` and `margin`, are saved in the project. None leaves one as it is.
    """
    if unknown := settings.keys() - Settings.options().keys():
        raise TypeError(
            f"analyze() got an unexpected keyword argument {min(unknown)!r}. "
            f"The settings are {', '.join(Settings.options())}."
        )
    if unknown := set(columns or ()) - set(ROLES):
        raise ClvError(f"columns maps a role to a header. {min(unknown)!r} is not one of {', '.join(ROLES)}.")
    target = Project.at(project or tempfile.mkdtemp(prefix="clv-"))
    try:
        with plain_errors(), tempfile.TemporaryDirectory() as frames:
            labels: dict[Path, str] = {}

            def as_file(data: Data, label: str) -> Path | None:
                """A frame goes through the same reader as a file, by way of Parquet, which keeps its types."""
                if data is None or isinstance(data, str | os.PathLike):
                    return None if data is None else Path(data).expanduser()
                path = Path(frames, f"{len(labels)}.parquet")
                pq.write_table(as_arrow(data), path)
                labels[path] = f"the {label} frame"
                return path

            parts = (
                sales
                if isinstance(sales, Iterable) and not (is_frame(sales) or isinstance(sales, str))
                else [sales]
            )
            request = _request(
                files=[as_file(part, "sales") for part in parts],
                customers=as_file(customers, "customers"),
                merge=as_file(merge, "merge"),
                rates=as_file(rates, "rates"),
                events=as_file(events, "events"),
                spend=as_file(spend, "spend"),
                labels=labels,
                read={
                    "columns": columns or {},
                    "date_order": date_order,
                    "decimal": decimal,
                    "keep": [keep] if isinstance(keep, str) else keep,
                    "statuses": statuses or {},
                    "timezone": timezone,
                },
                doubtful=doubtful,
                source=source,
                complete_through=complete_through,
                settings={name: value for name, value in settings.items() if value is not None},
                as_of=as_of,
            )
            outcome = outcome_if_idle(target, request) or run(target, request)
            if models:
                run(
                    target,
                    _request(tables=["forecast_backtest", "report"], force=True, as_of=as_of, models=models),
                )
        for refusal in outcome.refusals:
            warnings.warn(refusal, stacklevel=2)
        return Result(target, is_temporary=not project)
    except BaseException:
        if not project:
            remove_folder(target.folder)
        raise


def _with_settings(declared: Signature) -> Signature:
    """With `**settings` spelt out, for `help` and a notebook's completion."""
    *named, _ = declared.parameters.values()
    settings = (Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in Settings.options())
    return declared.replace(parameters=[*named, *settings])


analyze.__signature__ = _with_settings(signature(analyze))  # type: ignore[attr-defined]


def open_project(project: str | Path | None = None) -> Result:
    """The tables of an existing project, as last published. Nothing is built or changed."""
    return Result(Project.at(project))


def _request(**fields: Any) -> Request:
    try:
        return Request(**fields)
    except ValidationError as error:
        problems = (
            f"{problem['loc'][-1]} cannot be {problem['input']!r}: {problem['msg']}."
            for problem in error.errors()
        )
        raise ClvError("\n".join(problems)) from None
