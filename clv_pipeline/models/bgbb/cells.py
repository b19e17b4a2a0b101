"""Checks on the recency-frequency cells that users hand to the estimator."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from clv_pipeline.errors import ClvError, NotEnoughData

CELL = ["x", "t_x", "n"]


def as_cells(
    x: ArrayLike, t_x: ArrayLike, n: ArrayLike, closed: Sequence[int] = ()
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Integer arrays of one length, each position a history that can happen. `closed` is sorted."""
    try:
        cells = np.array(np.broadcast_arrays(x, t_x, n), dtype=float).reshape(3, -1)
    except (TypeError, ValueError) as error:
        raise ClvError("x, t_x and n must be numbers, or lists of numbers of the same length.") from error
    x, t_x, n = cells
    whole = (np.isfinite(cells) & (cells == cells.round())).all(axis=0)
    possible = whole & (x >= 0) & (x <= t_x) & (t_x <= n) & ((x > 0) | (t_x == 0))
    if not possible.all():
        example = ", ".join(f"{value:g}" for value in cells[:, possible.argmin()])
        raise ClvError(
            f"No customer can have (x, t_x, n) = ({example}). They are whole numbers with "
            "0 <= x <= t_x <= n, and t_x is 0 when x is."
        )
    if (x > t_x - np.searchsorted(closed, n) + np.searchsorted(closed, n - t_x)).any():
        raise ClvError("A history has more purchases than it has open periods.")
    return x.astype(int), t_x.astype(int), n.astype(int)


def counted_cells(
    rf_matrix: pd.DataFrame, closed: Sequence[int] = ()
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The distinct cells that say something about the parameters, sorted, and their customers."""
    if missing := [name for name in [*CELL, "customers"] if name not in rf_matrix]:
        raise ClvError(f"The rf-matrix has no column {', '.join(missing)}. It needs x, t_x, n and customers.")
    x, t_x, n = as_cells(rf_matrix["x"], rf_matrix["t_x"], rf_matrix["n"], closed)
    customers = np.asarray(pd.to_numeric(rf_matrix["customers"], errors="coerce"), dtype=float)
    if not (np.isfinite(customers) & (customers >= 0)).all():
        raise ClvError("The rf-matrix's customers must be numbers, and not negative.")
    useful = (n > np.searchsorted(closed, n)) & (customers > 0)
    if not useful.any():
        raise NotEnoughData("No customer has had a whole period in which to buy again.")
    shape = (n.max() + 1,) * 3
    keys, cell = np.unique(np.ravel_multi_index((x, t_x, n), shape)[useful], return_inverse=True)
    x, t_x, n = np.unravel_index(keys, shape)
    return x, t_x, n, np.bincount(cell, customers[useful])
