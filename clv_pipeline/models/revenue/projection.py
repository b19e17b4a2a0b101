"""The revenue expected on each future day, in three parts, and from that any stretch's total and range."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from clv_pipeline.models.forecast.base import Base, Outlook
from clv_pipeline.models.forecast.one_offs import without_one_offs
from clv_pipeline.models.history import History
from clv_pipeline.models.revenue.days import Days
from clv_pipeline.models.revenue.doubt import EXISTING, OTHERS, Doubt, bounds, combined_variance
from clv_pipeline.models.revenue.flow import continue_flow, has_stopped, recent_total
from clv_pipeline.models.revenue.newcomers import Newcomer
from clv_pipeline.periods import day_number, month_numbers

PARTS = ("existing_customers", "new_customers", "unidentified")
RECENT_DAYS = 730
# With a history this long, the business may be forecast to double.
DOUBLING_DAYS = 60
# Perfectly even sales without a customer are taken to be this many a day.
MOST_DAILY_SALES = 100


@dataclass(frozen=True)
class Part:
    daily: list[float]
    doubt: Doubt


@dataclass(frozen=True)
class Projection:
    as_of: date
    parts: dict[str, Part]
    newcomer: Newcomer | None
    """None when nobody has bought yet."""

    @classmethod
    def fit(
        cls, base: Base, sample: History, past: pd.DataFrame, through: date, anchor: tuple[date, float]
    ) -> Self:
        """Project every day up to `through`.

        `past` has a row for each day of the sample's span, with the whole business's `arrivals`, `identified`
        revenue without one-offs, and `unidentified` revenue. `anchor` is a day, and what today's customers
        will spend by then.
        """
        arrivals, identified, unidentified = (
            past[name].to_numpy(float) for name in ("arrivals", "identified", "unidentified")
        )
        sample = without_one_offs(sample, base.ceiling)
        days = Days.of(sample.start, through, identified + unidentified, base.trading)
        # Closures are found from customers' purchases alone, and other sales may have gone on.
        till_days = days.always_open() if unidentified[~days.is_open[: days.known]].any() else days
        buying, season, lump = np.array(base.buying.season), base.revenue_season, _purchase_lump(sample)
        existing = new = np.zeros((through - sample.end).days)
        newcomer = None
        with threadpool_limits(1):  # the order of a threaded sum would change the last digits
            if len(sample):
                existing = _existing(base, sample, days, anchor)
                newcomer = Newcomer.fit(base, sample, days)
                new = newcomer.revenue(base, continue_flow(arrivals, days, buying, depletes=True), days)
                new = np.minimum(new, (_most_revenue(identified, days, season) - existing).clip(0))
            anonymous = _unidentified(unidentified, identified, existing + new, till_days, season)
            doubts = (
                Doubt.fit(identified, days, season, lump, EXISTING),
                # Arrivals are counted, but chance acts on all that they spend.
                replace(Doubt.fit(arrivals, days, buying, 1, OTHERS), lump=lump),
                Doubt.fit(unidentified, till_days, season, _daily_lump(unidentified), OTHERS),
            )
        parts = zip(PARTS, (existing, new, anonymous), doubts, strict=True)
        return cls(sample.end, {name: Part(daily.tolist(), doubt) for name, daily, doubt in parts}, newcomer)

    def over(self, stretches: Iterable[tuple[date, date]]) -> pd.DataFrame:
        """A row for each first and last future day: every part and their total, with 10% and 90% bounds."""
        return pd.DataFrame([self._row(first, last) for first, last in stretches])

    def _row(self, first: date, last: date) -> dict[str, date | float]:
        lead, stop = (first - self.as_of).days - 1, (last - self.as_of).days
        months = month_numbers(day_number(first), day_number(last))
        days = [(np.array(part.daily[lead:stop]), part.doubt) for part in self.parts.values()]
        means = np.array([daily.sum() for daily, _ in days])
        spreads = np.array([doubt.spread(daily, months, lead) for daily, doubt in days])
        chance = means * [doubt.lump for _, doubt in days]
        variances = [*(spreads**2 + chance), combined_variance(spreads) + chance.sum()]
        row: dict[str, date | float] = {"first_day": first, "last_day": last}
        for name, mean, variance in zip(
            (*self.parts, "total"), (*means, means.sum()), variances, strict=True
        ):
            row[name] = mean
            row[f"{name}_p10"], row[f"{name}_p90"] = bounds(mean, variance)
        return row


def _existing(base: Base, sample: History, days: Days, anchor: tuple[date, float]) -> np.ndarray:
    """The sample's revenue month by month, spread over each month's days and scaled to the anchor."""
    month = days.months[days.known :] - days.months[days.known]
    outlook, lengths = Outlook(base, sample, len(month)), np.bincount(month)
    monthly = [
        outlook.weighted_revenue(1.0 * (month[:stop] == month[stop - 1])).sum() for stop in lengths.cumsum()
    ]
    shape = days.rhythm[days.known :] * ((monthly / lengths)[month] if any(monthly) else 1)
    last_day, total = anchor
    return shape / shape[: (last_day - sample.end).days].sum() * total


def _most_revenue(past: np.ndarray, days: Days, season: np.ndarray) -> np.ndarray:
    """Per future day: the pace so far, plus as much growth as a history of this length can show.

    In a file's first weeks every customer is seen for the first time. Taken for arrivals, they would multiply
    the business. The bound loosens quickly, and has no effect after a few months.
    """
    shape = days.shape(season)
    pace = past.sum() / shape[: days.known].sum()
    return pace * shape[days.known :] * (1 + (days.known / DOUBLING_DAYS) ** 4)


def _unidentified(
    past: np.ndarray, identified: np.ndarray, ahead: np.ndarray, days: Days, season: np.ndarray
) -> np.ndarray:
    """A blend of these sales' own course and of their keeping step with the `identified` revenue `ahead`.

    The larger their share of the business, the less the identified customers say about them.
    """
    if has_stopped(past, days):
        return np.zeros(len(ahead))
    sale = max(_daily_lump(past), np.abs(past).mean() / MOST_DAILY_SALES)
    own = sale * continue_flow(past / sale, days, season, depletes=False)
    theirs, others = (recent_total(daily, days) for daily in (past, identified))
    share = theirs / (theirs + others) if theirs else 0
    # Keeping step is `ahead` times share / (1 - share), and its weight in the blend is 1 - share.
    return share * own + share * ahead


def _purchase_lump(sample: History) -> float:
    amounts = sample.revenue[sample.is_purchase & (sample.day > day_number(sample.end) - RECENT_DAYS)]
    return float((amounts**2).sum() / amounts.sum()) if len(amounts) else 0.0


def _daily_lump(daily: np.ndarray) -> float:
    """Variance over mean, from the change over a week, so that neither weekdays nor the season count."""
    daily = daily[-RECENT_DAYS:]
    if not daily.any():
        return 0.0
    change = daily[7:] - daily[:-7] if len(daily) > 14 else daily
    return float((change**2).mean() / 2 / np.abs(daily).mean())
