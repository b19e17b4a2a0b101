"""Those whom the forecast takes for recurring payers: where each stands, and what they paid month by month."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from clv_pipeline.models.forecast.bills import Bills
from clv_pipeline.models.forecast.customers import CustomerModel, Mixture
from clv_pipeline.models.forecast.purchases import Purchases
from clv_pipeline.models.forecast.schedules import CYCLES, Cycle, Payments, named_cycle
from clv_pipeline.models.history import History
from clv_pipeline.periods import MONTH, WEEK, month_of

# A payer who has missed this many bills in a row has left.
LOST_BILLS = 3


def payers(model: CustomerModel, history: History) -> pd.DataFrame:
    """By position in `history`, for its payers alone: their cycle, their bill, and how many they have `missed`."""
    frames = [pd.DataFrame({"cycle": "", "cycle_days": 0.0, "bill": 0.0, "missed": 0, "is_due": False}, [])]
    if model.schedules.priors:
        kinds = model.kinds(history)
        for bills, who, is_theirs in _by_cycle(kinds):
            # A payment that came off schedule still stands for the bill before it.
            since_paying = bills.cycle.due_by(kinds.history.day[kinds.history.last_row[who]], bills.today)
            standing = {
                "cycle": bills.cycle.name,
                "cycle_days": bills.cycle.days,
                "bill": model.renewals[bills.cycle.name].amount(bills),
                "missed": np.minimum(bills.missed, since_paying),
                "is_due": bills.dues(int(WEEK.days)) > 0,
            }
            frames.append(
                pd.DataFrame(standing, np.searchsorted(history.key, kinds.history.key[who]))[is_theirs]
            )
    return pd.concat(frames)


def payer_names(model: CustomerModel, history: History) -> pd.Series:
    """Per customer: a name such as "Late monthly payers", or none for a shopper."""
    found = payers(model, history)
    state = np.select([found["missed"] >= LOST_BILLS, found["missed"] > 0], ["former ", "late "], "")
    names = state + found["cycle"].astype("str").str.replace("_", "-") + " payers"
    return names.str.capitalize().reindex(range(len(history)))


def monthly_amounts(model: CustomerModel, history: History) -> pd.DataFrame:
    """A row per payer and month number at whose end a bill of theirs was running, with its `amount` a month."""
    kinds = model.kinds(history)
    purchases = Purchases.of(replace(model, ceiling=None).usable(history))  # a large bill counts in full
    payments = Payments(purchases)
    own_cycle = np.full(len(purchases), -1)
    for bills, who, is_theirs in _by_cycle(kinds):
        own_cycle[who[is_theirs]] = CYCLES.index(bills.cycle)
    # A plan's name outranks the payer's latest cycle, which may have changed. -1 is no cycle, and -2 no word on it.
    plans = [] if purchases.plan is None else purchases.plan.categories
    named = np.array([*(np.r_[np.flatnonzero(named_cycle(f"plan {one}")), -1][0] - 1 for one in plans), -2])
    told, own = named[payments.plan], own_cycle[purchases.customer]
    cycle_of = np.where((told == -2) | (own < 0), own, told)

    frames = [pd.DataFrame({"customer": 0, "month": 0, "amount": 0.0}, [])]
    for index in np.unique(cycle_of[cycle_of >= 0]):
        cycle, rows = CYCLES[index], np.flatnonzero(cycle_of == index)
        rows = rows[_are_bills(cycle, payments, rows)]
        first = month_of(purchases.origin + purchases.day[rows])
        months = month_of(_run_until(cycle, payments, rows, model)) - first
        running = {
            "customer": purchases.customer[rows].repeat(months),
            "month": (first - (np.cumsum(months) - months)).repeat(months) + np.arange(months.sum()),
            "amount": (purchases.paid[rows] * (MONTH.days / cycle.days)).repeat(months),
        }
        frames.append(pd.DataFrame(running))
    return pd.concat(frames).groupby(["customer", "month"], as_index=False).sum()


def _by_cycle(kinds: Mixture) -> Iterator[tuple[Bills, np.ndarray, np.ndarray]]:
    """Each of `kinds.payers`, marking those who are recurring payers and likelier on this cycle than on another."""
    chances = np.zeros((len(kinds.payers), len(kinds.shopper)))
    for row, (_, who, chance) in enumerate(kinds.payers):
        chances[row, who] = chance
    for row, (bills, who, _) in enumerate(kinds.payers):
        yield bills, who, (kinds.shopper[who] < 0.5) & (chances[:, who].argmax(axis=0) == row)


def _are_bills(cycle: Cycle, payments: Payments, rows: np.ndarray) -> np.ndarray:
    """A bill names a plan, is a cycle away from another payment, or is all that its payer has paid so far."""
    purchases = payments.purchases
    day, customer = purchases.origin + purchases.day[rows], purchases.customer[rows]
    is_followed = np.abs(_nearest(customer, day, cycle.after(day, 1)) - cycle.after(day, 1)) <= cycle.slack
    follows = purchases.is_repeat[rows] & cycle.fits(payments.gap[rows])
    return (payments.plan[rows] >= 0) | follows | is_followed | (purchases.count[customer] == 1)


def _run_until(cycle: Cycle, payments: Payments, rows: np.ndarray, model: CustomerModel) -> np.ndarray:
    """Per bill: the day on which the next one took over, or on which none did."""
    purchases = payments.purchases
    (origin, today), day = purchases.past, purchases.origin + purchases.day[rows]
    # A bill that fell due in a closure, or in a missing export, was not missed.
    closed, due = np.append(model.trading.exposure(origin, today) < 1, False), cycle.after(day, 1)
    while True:
        following = _nearest(purchases.customer[rows], day, due)
        is_renewed = np.abs(following - due) < cycle.days / 2
        if not (waived := ~is_renewed & closed.take(due - origin, mode="clip")).any():
            break
        due = np.where(waived, cycle.after(due, 1), due)
    may_yet_come = due + model.schedules.grace[CYCLES.index(cycle)] > today
    return np.where(is_renewed, following, np.where(may_yet_come, today + 1, due))


def _nearest(customer: np.ndarray, day: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Per row, sorted by customer and day: that customer's day nearest to `wanted`."""
    offset = customer.astype(np.int64) << 32
    line, target = offset + day, offset + wanted
    after = np.searchsorted(line, target)
    earlier, later = line[after - 1], line.take(after, mode="clip")
    return np.where(np.abs(later - target) < target - earlier, later, earlier) - offset
