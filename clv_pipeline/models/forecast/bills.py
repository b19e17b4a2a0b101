"""The payments of some customers, counted in the due dates of one cycle."""

import numpy as np

from clv_pipeline.models.forecast.schedules import Cycle, Payments
from clv_pipeline.models.level.trading import Trading
from clv_pipeline.periods import DAYS_PER_YEAR


class Bills:
    """Per customer in `who`: their `tenure` at their last bill, the bills `paid` and `skipped` up to it, and the
    due dates that have `passed` since, of which some were `missed`."""

    def __init__(
        self,
        cycle: Cycle,
        payments: Payments,
        who: np.ndarray,
        covariates: np.ndarray,
        trading: Trading,
        grace: int,
    ) -> None:
        purchases = payments.purchases
        self.cycle, self.today = cycle, purchases.past[1]
        is_bill = payments.repeats | cycle.fits(payments.gap) | (payments.plan >= 0) | ~purchases.is_repeat
        paid = _one_bill_a_cycle(cycle, payments, is_bill)
        is_bill &= paid > 0
        last = purchases.latest(is_bill)[who]
        first_day, last_day = purchases.first_day[who], purchases.day[last]
        self.last_day, self.last_amount = purchases.origin + last_day, paid[last]
        self.tenure = ((last_day - first_day) / cycle.days).round().astype(np.intp)
        self.passed = cycle.due_by(self.last_day, self.today - grace)
        # A bill that fell due in a closure, or in a missing export, was not missed.
        closed = np.cumsum(trading.exposure(*purchases.past) < 1) / cycle.days
        self.missed = (self.passed - np.ceil(closed[-1] - closed[last_day] - 0.5)).clip(0).astype(np.intp)
        bills = purchases.total(is_bill)[who]
        self.paid = np.minimum(bills - 1, self.tenure)
        self.skipped = (self.tenure - self.paid - (closed[last_day] - closed[first_day]).round()).clip(0)
        self.inputs = np.vstack([first_day < cycle.days, covariates[:, who]])

        # A price that does not change is the last one. One that does is like their recent ones.
        recency = is_bill * 0.5 ** (
            (purchases.last_day[purchases.customer] - purchases.day) / (6 * cycle.days)
        )
        same = payments.repeats_amount | ~purchases.is_repeat
        total = purchases.total(recency)[who]
        self.is_fixed = purchases.total(recency * same)[who] / total
        recent = purchases.total(recency * paid)[who] / total
        unrefunded = (purchases.total(purchases.amount) / purchases.total(purchases.paid))[who]
        self.amount = (self.is_fixed * paid[last] + (1 - self.is_fixed) * recent) * unrefunded
        self.extras = purchases.total(paid * ~is_bill)[who] * unrefunded
        """All that they have bought besides."""
        earlier = [is_bill & (purchases.today - purchases.day >= 2 * DAYS_PER_YEAR), is_bill.copy()]
        earlier[1][last] = False
        rows = np.array([*(purchases.latest(marked)[who] for marked in earlier), last])
        self.paid_then, self.years_ago = (
            paid[rows],
            (last_day - purchases.day[rows]) / DAYS_PER_YEAR,
        )
        """Three bills: their last before the latest two years, or else their first; their last but one; their last."""

    def dues(self, days: int) -> np.ndarray:
        """Per customer: the bills that fall due in so many days, with one that is due but not yet late."""
        return self.cycle.due_by(self.last_day, self.today + days) - self.passed


def _one_bill_a_cycle(cycle: Cycle, payments: Payments, is_bill: np.ndarray) -> np.ndarray:
    """Per purchase: what was paid, with a customer's several subscriptions added to the last bill of each cycle."""
    purchases, paid = payments.purchases, payments.purchases.paid.copy()
    rows = np.flatnonzero(payments.repeats & (np.abs(payments.gap - cycle.days) <= cycle.slack))
    customer = purchases.customer[rows]
    cycles_ago = (
        purchases.day[purchases.latest(is_bill)][customer] - purchases.day[rows] + cycle.slack
    ) // cycle.days
    first = np.flatnonzero(np.diff(customer, prepend=-1) | (np.diff(cycles_ago, prepend=-1) != 0))
    paid[rows] = 0
    paid[rows[np.r_[first, len(rows)][1:] - 1]] = np.add.reduceat(purchases.paid[rows], first)
    return paid
