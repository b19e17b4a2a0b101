"""Who still buys, but has cut their spending by more than half."""

import numpy as np

from clv_pipeline.models.history import History
from clv_pipeline.periods import day_number

YEAR_DAYS = 365
# The latest days that are held against the year before them.
WINDOWS = (YEAR_DAYS // 4, YEAR_DAYS // 2, YEAR_DAYS)
SHRUNK = 0.5


def former_pace(history: History, worth: np.ndarray) -> np.ndarray:
    """Per customer: what they spent on an average day before they shrank, or 0 if they have not.

    `worth` is each day's usual revenue against an average day's, from the first sale to the history's end.
    """
    age, passed = day_number(history.end) - history.day, np.r_[0, np.cumsum(worth[::-1])]

    def days(start: int, length: int) -> float:
        return float(np.diff(passed.take([start, start + length], mode="clip"))[0])

    # Each customer's sums between the ages at which any window starts or ends.
    edges = np.unique([0, *WINDOWS, *(YEAR_DAYS + window for window in WINDOWS)])
    band = np.searchsorted(edges, np.arange(edges[-1] + 1), side="right") - 1
    cell = band.take(age, mode="clip") * len(history) + history.customer
    revenue, squares = (
        np.bincount(cell, values, len(history) * len(edges)).reshape(len(edges), -1)
        for values in (history.revenue, history.revenue.clip(0) ** 2)
    )

    def total(sums: np.ndarray, start: int, length: int) -> np.ndarray:
        return sums[slice(*np.searchsorted(edges, [start, start + length]))].sum(axis=0)

    pace, first_age = np.zeros(len(history)), age[history.first_row]
    for window in WINDOWS:
        # Days before the first sale are not known to be empty, but a few weeks must not be taken for a pace.
        earlier_days = max(days(window, YEAR_DAYS), days(0, window), 1)
        share, earlier = days(0, window) / earlier_days, total(revenue, window, YEAR_DAYS)
        usual = share * earlier
        # Somebody who spent as little on the same dates a year ago has a season of their own.
        a_year_ago = total(revenue, YEAR_DAYS, window)
        usual = np.where(first_age >= YEAR_DAYS + window, np.minimum(usual, a_year_ago), usual)
        recent = total(revenue, 0, window).clip(0)
        chance = np.sqrt(share * total(squares, window, YEAR_DAYS))
        # A year must fall short by one standard deviation, and a quarter, which comes four times as often, by two.
        deviations = np.sqrt(YEAR_DAYS / window)
        has_shrunk = (recent < SHRUNK * usual) & (usual - recent > deviations * chance)
        pace = np.maximum(pace, (has_shrunk & (age[history.last_row] < window)) * earlier / earlier_days)
    return pace
