"""A model fitted on the calibration periods, set against what happened next.

`cells` is the calibration rf-matrix with each cell's total purchases in the holdout (`actual`) and the
baseline's forecast of them (`naive`).
"""

import numpy as np
import pandas as pd

from clv_pipeline.models.bgbb.cells import CELL
from clv_pipeline.models.bgbb.estimator import BGBB
from clv_pipeline.models.level.trading import runs

BREAKDOWNS = {"frequency": ["x"], "recency": ["t_x"], "cell": CELL}
PURCHASES = ["actual", "expected", "naive"]


def conditional_expectations(model: BGBB, cells: pd.DataFrame, is_open: np.ndarray) -> pd.DataFrame:
    """Holdout purchases per customer: by frequency, by recency and by cell. `is_open` is per holdout period."""
    history = cells["x"], cells["t_x"], cells["n"]
    expected = sum(
        model.expected_purchases(*history, stop) - model.expected_purchases(*history, start)
        for start, stop in runs(is_open)
    )
    cells = cells.assign(expected=expected * cells["customers"])
    tables = []
    for breakdown, keys in BREAKDOWNS.items():
        table = cells.groupby(keys, as_index=False)[["customers", *PURCHASES]].sum()
        table[PURCHASES] = table[PURCHASES].div(table["customers"], axis=0)
        first, *others = (table[key].astype(str) for key in keys)
        tables.append(
            table.assign(breakdown=breakdown, bucket=first.str.cat(others, ",") if others else first)
        )
    return pd.concat(tables, ignore_index=True).assign(phase="holdout")


def tracking(model: BGBB, cells: pd.DataFrame, buyers: pd.Series, is_open: np.ndarray) -> pd.DataFrame:
    """Repeat buyers in each period, and their running total, beside the model's unconditional curve.

    `buyers` counts the cells' customers who bought in each period, from the first cohort's to the last of
    the holdout. Its index labels the periods, and `is_open` marks those that count.
    """
    calibration, periods = cells["n"].max() + 1, len(buyers)
    arrivals = np.bincount(calibration - 1 - cells["n"], cells["customers"], minlength=periods)
    in_holdout = np.arange(periods) >= calibration
    actual = (buyers - arrivals) * is_open
    expected = model.tracking(arrivals, periods) * is_open
    table = pd.DataFrame(
        {
            "breakdown": "period",
            "phase": np.where(in_holdout, "holdout", "calibration"),
            "customers": arrivals.cumsum() - arrivals,
            "actual": actual,
            "expected": expected,
            "naive": np.where(in_holdout, cells["naive"].sum() / is_open[in_holdout].sum(), np.nan),
            "cumulative_actual": actual.cumsum(),
            "cumulative_expected": expected.cumsum(),
        }
    )
    # Nobody can repeat in the first period.
    return table.iloc[1:][is_open[1:]].rename_axis("bucket").reset_index()
