"""From a file of invoices to every customer's value.

The names below are imported when first used, so that the command starts quickly and `analyze` never loads
Dagster.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clv_pipeline.api import analyze as analyze
    from clv_pipeline.api import open_project as open_project
    from clv_pipeline.api.result import Result as Result
    from clv_pipeline.defs.factory import build_definitions as build_definitions
    from clv_pipeline.errors import ClvError as ClvError
    from clv_pipeline.estimators import BGBB as BGBB
    from clv_pipeline.estimators import RFMSegments as RFMSegments
    from clv_pipeline.estimators import ShiftedBetaGeometric as ShiftedBetaGeometric
    from clv_pipeline.estimators import TwoStageProfit as TwoStageProfit
    from clv_pipeline.estimators import ValueForecast as ValueForecast
    from clv_pipeline.models.simulate import Shop as Shop

# Spinning OpenMP threads make small fits many times slower whenever another process is busy.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

_HOMES = {
    "analyze": "api",
    "open_project": "api",
    "Result": "api.result",
    "ClvError": "errors",
    "BGBB": "estimators",
    "RFMSegments": "estimators",
    "ShiftedBetaGeometric": "estimators",
    "TwoStageProfit": "estimators",
    "ValueForecast": "estimators",
    "Shop": "models.simulate",
    "build_definitions": "defs.factory",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
