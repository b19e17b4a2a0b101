"""Two faults of an export that make its older part misleading. The forecast then learns from the rest alone."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from clv_pipeline.models.history import History
from clv_pipeline.periods import DAY, EPOCH, day_number

FEWEST_CUSTOMERS = 30
"""It takes this many customers to show either."""


@dataclass(frozen=True)
class Break:
    day: date
    kind: Literal["new_ids", "recent_buyers"]

    def __str__(self) -> str:
        if self.kind == "new_ids":
            return (
                f"Sales went on after {self.day}, but hardly any id from before it has bought since, so the ids seem "
                "to have changed. The old ids are valued at nothing and left off the win-back list. Join them to the "
                "new ones with --merge."
            )
        return (
            f"Everybody in the sales has bought since {self.day}, so the export seems to hold only recent buyers. "
            "Earlier sales would show false growth and no churn, and the forecast leaves them out. Export all "
            "customers for a better one."
        )


def find_break(history: History) -> Break | None:
    if len(history) < FEWEST_CUSTOMERS:
        return None
    return _new_ids(history) or _recent_buyers(history)


def _new_ids(history: History) -> Break | None:
    """A day that hardly any customer's history spans, though many come back on both sides of it."""
    start, bought = day_number(history.start), history.is_purchase
    first, last = history.day[history.first_row] - start, history.day[history.last_row] - start
    days = day_number(history.end) - start + 1
    spanning = np.cumsum(
        np.bincount(first + 1, minlength=days + 1) - np.bincount(last + 1, minlength=days + 1)
    )[:days]
    purchases = np.r_[0, np.cumsum(np.bincount(history.day[bought] - start, minlength=days))]
    day = np.arange(days)
    reach = np.minimum(np.minimum(days - day, day // 2), 90)
    before, after = purchases[day] - purchases[day - reach], purchases[day + reach] - purchases[day]
    earlier = spanning[day - reach]
    is_break = (
        (reach >= 7)
        & (earlier >= np.maximum(FEWEST_CUSTOMERS, 20 * spanning))
        & (after >= np.maximum(before / 2, FEWEST_CUSTOMERS))
    )
    found = np.flatnonzero(is_break)[::-1]
    if not len(found):
        return None
    latest = found[found > found[0] - 90]
    return Break(history.start + int(latest[spanning[latest].argmin()]) * DAY, "new_ids")


def _recent_buyers(history: History) -> Break | None:
    """Silences end at a cliff, although customers have come back from longer ones."""
    silence = day_number(history.end) - history.day[history.last_row]
    longest, bought = int(silence.max()), history.is_purchase
    gaps = np.diff(history.day[bought])[np.diff(history.customer[bought]) == 0]
    if min((silence > 0.9 * longest).sum(), (gaps > 1.1 * longest).sum()) < FEWEST_CUSTOMERS or longest < 28:
        return None
    first = history.day[history.first_row]
    cliff = day_number(history.end) - longest
    return Break(EPOCH + cliff * DAY, "recent_buyers") if (first < cliff).mean() > 0.1 else None
