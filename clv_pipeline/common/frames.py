"""Tables from pandas, Polars, Arrow, DuckDB, or anything else that offers Arrow's stream interface."""

from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from clv_pipeline.errors import ClvError

Frame: TypeAlias = Any


def is_frame(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "collect")


def as_pandas(frame: Frame) -> pd.DataFrame:
    return frame if isinstance(frame, pd.DataFrame) else as_arrow(frame).to_pandas(date_as_object=False)


def as_arrow(frame: Frame) -> pa.Table:
    if not is_frame(frame):
        raise ClvError(
            f"A {type(frame).__name__} is not a table. Give a pandas, Polars, Arrow or DuckDB one."
        )
    if isinstance(frame, pd.DataFrame):
        frame = _typed(frame)
    table = pa.table(frame if hasattr(frame, "__arrow_c_stream__") else frame.collect())
    return table.replace_schema_metadata(None)


def _typed(frame: pd.DataFrame) -> pa.Table:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).rename(columns=str)
    if frame.columns.has_duplicates:
        raise ClvError(
            f"The DataFrame has two columns named {frame.columns[frame.columns.duplicated()][0]!r}."
        )
    return pa.table({name: column_of(period_ends(values)) for name, values in frame.items()})


def period_ends(values: pd.Series) -> pd.Series:
    """A month stands for all its sales, so it is dated by its last day."""
    return values.dt.end_time.dt.normalize() if isinstance(values.dtype, pd.PeriodDtype) else values


def column_of(values: Any) -> pa.Array:
    """With its own type, or as text if it mixes several."""
    try:
        array = pa.array(values, from_pandas=True)
        if not (pa.types.is_nested(array.type) or isinstance(array.type, pa.BaseExtensionType)):
            return array
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array(pd.Series(values, dtype=object).astype("str"), pa.string())
