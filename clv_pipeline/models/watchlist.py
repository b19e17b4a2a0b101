"""Who is due, late, shrinking or lost at the end of a history. Any earlier day is judged in the same way."""

import numpy as np
import pandas as pd

from clv_pipeline.models.forecast.customers import CustomerModel
from clv_pipeline.models.history import History
from clv_pipeline.models.lateness import LATE, VERY_LATE, is_overdue, rhythms
from clv_pipeline.models.payers import LOST_BILLS, payers
from clv_pipeline.models.shrinkage import YEAR_DAYS, former_pace
from clv_pipeline.periods import WEEK, day_number, month_numbers

# A customer's spend is spread over at least this long, or half the history, so a burst is not taken for a pace.
SHORTEST_ACTIVE_DAYS = 180
# No season makes a customer due before this share of their usual gap has passed.
EARLIEST_SHARE = 0.5


def statuses(model: CustomerModel, history: History, horizon_days: int) -> pd.DataFrame:
    """A row for each customer who needs attention, by `customer_key`."""
    history = model.usable(history)
    today, paying = day_number(history.end), payers(model, history)
    silence = today - history.day[history.last_row]
    gap = (today - silence - history.day[history.first_row]) / (history.purchases - 1).clip(1)
    gap[paying.index] = paying["cycle_days"]
    # A rhythm takes two purchases or a schedule. Nobody is watched for over a year beyond a shopper's loss.
    watched = (gap > 0) & (silence < _days_to_loss(gap) + YEAR_DAYS)
    paying = paying.reindex(np.flatnonzero(watched))
    history, silence, gap = history.select(watched), silence[watched], gap[watched]
    is_payer, missed = paying["cycle"].notna().to_numpy(), paying["missed"].to_numpy(float, copy=True)

    season = model.shoppers.pace.season * model.shoppers.spend.prices.season
    season, start = season / season.mean(), day_number(history.start)
    days_ahead = season[month_numbers(today + 1, today + horizon_days) % 12].sum()
    spent = history.total(history.revenue).clip(0)
    active = np.maximum(history.purchases * gap, min(SHORTEST_ACTIVE_DAYS, (today - start) / 2))
    purchase = np.where(is_payer, paying["bill"], spent / history.purchases)
    usual = np.where(is_payer, purchase * horizon_days / gap, spent * days_ahead / active)

    is_late, is_due = missed > 0, paying["is_due"].eq(True).to_numpy(copy=True)
    shops = ~is_payer
    missed[shops], is_late[shops] = _silences(model, history.select(shops), usual[shops], horizon_days)
    is_due[shops] = (missed + WEEK.days / gap >= 1)[shops]
    is_late &= silence >= EARLIEST_SHARE * gap
    is_lost = is_late & ((silence >= _days_to_loss(gap)) | (is_payer & (missed >= LOST_BILLS)))
    worth = season[month_numbers(start, today) % 12] * model.trading.exposure(start, today)
    former = former_pace(history, worth) * days_ahead

    is_due &= silence >= EARLIEST_SHARE * gap
    marks = {"lost": is_lost, "late": is_late, "shrinking": former > 0, "due": is_due}
    status = pd.Categorical.from_codes(np.select([*marks.values()], range(len(marks)), -1), [*marks])
    columns = {
        "customer_key": history.key,
        "status": status,
        "usual_revenue": np.where(status == "shrinking", former, np.maximum(usual, former)),
        "usual_purchase": purchase,
        "days_since_purchase": silence,
        "usual_gap_days": gap,
        "missed_purchases": missed,
    }
    return pd.DataFrame(columns)[status.notna()]


def _days_to_loss(gap: np.ndarray) -> np.ndarray:
    """A shopper misses as many purchases as a payer does bills, and has also let every season pass."""
    return np.maximum(LOST_BILLS * gap, YEAR_DAYS)


def _silences(
    model: CustomerModel, shoppers: History, usual: np.ndarray, horizon_days: int
) -> tuple[np.ndarray, np.ndarray]:
    """Per shopper: the purchases that they have missed, and whether that makes them late."""
    found = rhythms(
        shoppers.day[shoppers.is_purchase],
        shoppers.purchases,
        day_number(shoppers.end),
        model.shoppers.pace.season.tolist(),
        model.shoppers.buying.mean_rate,
        model.trading,
    )
    lateness, share = found["lateness"].to_numpy(), np.ones(len(shoppers))
    if (in_doubt := (lateness > LATE) & (lateness <= VERY_LATE) & (usual > 0)).any():
        share[in_doubt] = model.expected_revenue(shoppers.select(in_doubt), horizon_days) / usual[in_doubt]
    return found["missed_purchases"].to_numpy(), is_overdue(lateness, share)
