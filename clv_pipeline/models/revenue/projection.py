"""The revenue expected on each future day, in three parts, and from that any stretch's total and range.

It is forecast twice. From below, it is today's customers plus arrivals times what a newcomer spends. From above,
it is the course of the total itself, which knows nothing of ids. Each month the two meet, and every part moves by
its share of the uncertainty.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from clv_pipeline.models.forecast.customers import CustomerModel, Scales
from clv_pipeline.models.history import History
from clv_pipeline.models.level.business import Business
from clv_pipeline.models.level.course import Course
from clv_pipeline.models.revenue.newcomers import Newcomer
from clv_pipeline.models.revenue.stream import Stream, bounds
from clv_pipeline.models.tuning import Priors, Tuning
from clv_pipeline.periods import DAY, DAYS_PER_YEAR, Span, day_number, month_numbers

PARTS = ("existing_customers", "new_customers", "unidentified")


@dataclass(frozen=True)
class Projection:
    as_of: date
    streams: dict[str, Stream]
    """The parts, and their `total`."""
    scales: Scales
    prices: float = 1.0
    """The shoppers' price level over the horizon, relative to the span that it is compared with."""
    width: float = 1.0
    """The factor on every range, from the errors of past forecasts."""

    @classmethod
    def fit(
        cls,
        model: CustomerModel,
        sample: History,
        business: Business,
        horizon: int,
        days: int,
        tuning: Tuning,
    ) -> Self:
        """Project so many `days`. The business's identified revenue must be without one-offs."""
        fault, sample, today = model.fault, model.usable(sample), business.today
        recent = business.between(fault.day if fault else None, sample.end)
        whole = recent if fault and fault.kind == "recent_buyers" else business
        ahead, is_open = (today + 1, today + days), model.trading.exposure(today + 1, today + days)
        months, month = np.unique(month_numbers(*ahead), return_inverse=True)
        sale = model.shoppers.spend.unit

        def flow(past: np.ndarray, priors: Priors, unit: float) -> tuple[np.ndarray, Course]:
            if not (past > 0).any():
                return np.zeros(days), Course()
            first = today + 1 - len(past)
            began = np.arange(len(past)) >= np.argmax(past != 0)
            # Closures are found from customers' purchases alone, and other sales may have gone on.
            is_shut = model.trading.exposure(first, today) < 1
            trading = (
                replace(model.trading, closures=[]) if past[is_shut].sum() > past.mean() else model.trading
            )
            course = Course.fit(first, past, 1.0 * began, trading, priors, unit=unit)
            return course.daily(*ahead) * is_open, course

        top, total = flow(whole.identified, tuning.revenue, min(sale, np.abs(whole.identified).mean()))
        arrivals, arriving = flow(_first_sightings(recent, sample, fault is not None), tuning.arrivals, 1)
        anonymous, till = flow(whole.unidentified, tuning.revenue, np.abs(whole.unidentified).mean() / 100)
        parts = np.zeros((3, days))
        if len(sample):
            parts[:2] = np.array(model.by_day(sample, horizon, days)) * _expansion(sample, recent)
            parts[1] *= is_open
            parts[2] = Newcomer.fit(model, sample, days).revenue(model, today + 1, arrivals)

        # A part's own error is half a wrong level throughout, and half a drift that takes a year to grow as large.
        years = (np.arange(len(months)) + 0.5) / 12
        own = tuning.model_error**2 * (1 + np.minimum.outer(years, years)) / 2
        # Its variance falls as the history grows, so a young business leans on the course of its total.
        own *= 3 / (1 + len(recent.identified) / DAYS_PER_YEAR)
        # It is half as large for bills, and four times as large for customers whom nobody has seen yet.
        level = model.shoppers.pace.errors(months) + model.shoppers.spend.prices.errors(months)
        errors = np.array([level + own, own / 4, arriving.errors(months) + own * 16])
        monthly = np.array([np.bincount(month, daily) for daily in (*parts, top)])
        factors, covariance = _reconcile(monthly[:3], errors, monthly[3], total.errors(months), tuning)
        before = parts[0, :horizon].sum()
        parts *= factors[:, month]
        shoppers = parts[0, :horizon].sum() / before if before else 1
        monthly = monthly[:3] * factors

        identified, unknown = monthly.sum(axis=0), np.bincount(month, anonymous)
        streams = [
            (parts[0] + parts[1], _of_sum(monthly[:2], errors[:2]), total.dispersion),
            (parts[2], errors[2], total.dispersion),
            (anonymous, till.errors(months), till.dispersion),
            (
                parts.sum(axis=0) + anonymous,
                _of_sum(np.array([identified, unknown]), np.array([covariance, till.errors(months)])),
                np.average(
                    [total.dispersion, till.dispersion], weights=[identified.sum() + 1e-300, unknown.sum()]
                ),
            ),
        ]
        return cls(
            sample.end,
            {
                name: Stream(daily.tolist(), errors.tolist(), float(dispersion))
                for name, (daily, errors, dispersion) in zip((*PARTS, "total"), streams, strict=True)
            },
            Scales(float(shoppers), model.trading.chance_of_reopening(today, tuning)),
            float(
                np.average(
                    [_inflation(model, sample.end, horizon), 1], weights=parts[:2].sum(axis=1) + 1e-300
                )
            ),
        )

    def anchored(self, horizon: int, expected: float) -> Self:
        """With the existing customers' part, which came from a sample, scaled to what all are expected to spend."""
        existing, total = self.streams[PARTS[0]], self.streams["total"]
        daily = np.array(existing.daily)
        scaled = (
            daily * expected / self.scales.open / daily[:horizon].sum() if daily[:horizon].any() else daily
        )
        others = np.sum([self.streams[name].daily for name in PARTS[1:]], axis=0)
        changed = {
            PARTS[0]: replace(existing, daily=scaled.tolist()),
            "total": replace(total, daily=(scaled + others).tolist()),
        }
        return replace(self, streams=self.streams | changed)

    def over(self, stretches: Iterable[tuple[date, date]]) -> pd.DataFrame:
        """A row for each first and last future day: every part and their total, with 10% and 90% bounds.

        `error` is the standard deviation of the total's log, before `width`.
        """
        tomorrow = day_number(self.as_of) + 1
        month = month_numbers(tomorrow, tomorrow + len(self.streams["total"].daily) - 1)
        rows = []
        for first, last in stretches:
            days = slice(day_number(first) - tomorrow, day_number(last) - tomorrow + 1)
            row: dict[str, date | float] = {"first_day": first, "last_day": last}
            for name, stream in self.streams.items():
                row["error"] = error = stream.error(days, month - month[0])
                figures = bounds(sum(stream.daily[days]), self.width * error, self.scales.open)
                row |= zip((name, f"{name}_p10", f"{name}_p90"), figures, strict=True)
            rows.append(row)
        return pd.DataFrame(rows)


def span_before(as_of: date, last: date) -> tuple[date, date]:
    """The dates that a forecast up to `last` is compared with: the same ones, in the latest year that has them all."""
    years = Span(12 * math.ceil(((last - as_of).days - 1) / DAYS_PER_YEAR or 1), "month")
    return years.as_of_before(as_of) + DAY, years.as_of_before(last)


def _inflation(model: CustomerModel, as_of: date, horizon: int) -> float:
    ahead, prices = (as_of + DAY, as_of + horizon * DAY), model.shoppers.spend.prices
    now, then = (
        prices.daily(*map(day_number, days)).mean() for days in (ahead, span_before(as_of, ahead[1]))
    )
    return float(now / then)


def _first_sightings(business: Business, sample: History, is_cut: bool) -> np.ndarray:
    """Where the older sales are left out, the sample must show who was first seen when."""
    return Business.of(sample).arrivals if is_cut and len(sample) else business.arrivals


def _expansion(sample: History, business: Business) -> float:
    """From the sample to everybody, by the last year's revenue, which allows for a sample of large accounts."""
    own = sample.revenue[sample.day > business.today - 365].sum()
    everybody = business.identified[-365:].sum()
    return everybody / own if sample.weight > 1 and min(own, everybody) > 0 else sample.weight


def _of_sum(monthly: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The covariance of the log of a sum of parts, whose errors are taken to go together by half."""
    shares = monthly / monthly.sum(axis=0).clip(1e-300)
    apart = np.einsum("pi,pj,pij->ij", shares, shares, errors)
    together = (shares * np.sqrt(np.einsum("pii->pi", errors))).sum(axis=0) / np.sqrt(apart.diagonal()).clip(
        1e-300
    )
    return apart * (1 + np.outer(together, together)) / 2


def _reconcile(
    parts: np.ndarray, errors: np.ndarray, top: np.ndarray, top_errors: np.ndarray, tuning: Tuning
) -> tuple[np.ndarray, np.ndarray]:
    """The factor on each part and month, and the covariance of their sum. The last part is new customers'."""
    below, variances = _of_sum(parts, errors), np.einsum("pii->pi", errors).copy()
    is_known = (parts.sum(axis=0) > 0) & (top > 0) & tuning.reconcile
    parts, top = np.where(is_known, parts, 1), np.where(is_known, top, 3)
    # The total and today's customers are judged on the same months, so half of each one's error is the other's too.
    above, variances[0] = top_errors.diagonal() / 2 + 1e-9, variances[0] / 2
    weight = is_known * below.diagonal() / (below.diagonal() + above)
    disagreement = 2 * (parts.sum(axis=0) - top) / (parts.sum(axis=0) + top)
    covariance = _of_blend(below, top_errors, weight, disagreement, tuning.revenue.shock_persistence)
    # A first sighting may be an old customer, so a sum far above the total is put down to new customers.
    excess = np.log(parts.sum(axis=0) / top).clip(0) ** 2 - 2 * above - below.diagonal()
    variances[-1] += excess.clip(0) * 4
    above, variances[1] = above + variances[1] * (parts[1] / parts.sum(axis=0)) ** 2, 0
    moves = np.zeros(parts.shape)
    for _ in range(20):  # Gauss-Newton, on the squared moves and the squared gap, each over its variance
        total = (parts * _factor(moves)).sum(axis=0)
        slopes = parts * np.exp(moves.clip(max=0)) / total
        gap = np.log(top / total) + (slopes * moves).sum(axis=0)
        moves += (variances * slopes * gap / (above + (variances * slopes**2).sum(axis=0)) - moves) / 2
    return _factor(moves), covariance


def _of_blend(
    below: np.ndarray, above: np.ndarray, weight: np.ndarray, gap: np.ndarray, persistence: float
) -> np.ndarray:
    """The covariance of a blend of two forecasts, given each month's `weight` on the one from above.

    The half of their errors that they do not share partly cancels, but only over many months, because a passing
    shock surprises both. Either may be the right one, so the relative `gap` between them adds to it, as in any
    mixture. A range is thus narrow only where they agree.
    """
    either, months = weight * (1 - weight), np.arange(len(weight))
    mixed = below * np.sqrt(np.outer(1 - weight, 1 - weight)) + above * np.sqrt(np.outer(weight, weight))
    passing = np.sqrt(np.outer(either, either)) * persistence ** np.abs(np.subtract.outer(months, months))
    apart = np.sqrt(either) * gap
    return mixed * (np.sqrt(np.outer(1 - either, 1 - either)) + passing) + np.outer(apart, apart)


def _factor(move: np.ndarray) -> np.ndarray:
    """A part never falls below zero, and one that is next to nothing is not multiplied into something."""
    return np.exp(move.clip(max=0)) + move.clip(0)
