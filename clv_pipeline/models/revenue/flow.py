"""Continuing a daily flow, such as arrivals or sales without a customer: a level times a trend and a season.

The trend has two terms. One is growth, which fades in the future. The other is a falling power of the file's
age, which is how first sightings drop as the established customers run out.
"""

import numpy as np

from clv_pipeline.models.forecast.season import yearly_pattern
from clv_pipeline.models.revenue.days import Days
from clv_pipeline.periods import DAYS_PER_YEAR

# The prior standard deviations of the power and of yearly growth, on a log scale.
POWER_SPREAD, GROWTH_SPREAD = 0.5, 0.25
GROWTH_YEARS = 2
# Of a month's log level: its shock, the step of a random walk, and the error of its season.
SHOCK, STEP, SEASON_ERROR = 0.1, 0.05, 0.15
# The level's memory halves in this share of the history, within these months.
MEMORY_SHARE, MEMORY_MONTHS = 1 / 6, (1, 6)
# A flow has stopped after this many days of silence, if that is also twice its longest earlier gap.
SILENT_DAYS = 14
# After a collapse, the level is at most these multiples of what so many latest days support.
COLLAPSE = {61: 3, 183: 1.3}


def continue_flow(past: np.ndarray, days: Days, season: np.ndarray, *, depletes: bool) -> np.ndarray:
    """The expected number of events on each future day.

    `season` is the twelve factors to assume until the flow shows its own. Only a flow that `depletes` has the
    trend's falling term.
    """
    known, shape = days.known, days.shape(season)
    if has_stopped(past, days):
        return np.zeros(len(shape) - known)
    open_days, all_counts = days.by_month(np.ones(known)), days.by_month(past).clip(0)
    # Months before the flow began say nothing of it, and its first only shows how fast it depletes.
    used = np.flatnonzero(open_days)
    used = used[used >= min(np.argmax(all_counts > 0) + (not depletes), used[-2:][0])]
    counts = all_counts[used]
    noise = 1 / (counts + 0.5)

    def ratio(shape: np.ndarray) -> np.ndarray:
        """Actual over expected. The half event that keeps it above zero is shared out by the expected."""
        expected = days.by_month(shape)[used]
        return counts / expected + 0.5 / np.maximum(expected, expected.mean())

    terms = _trend_terms(known, len(shape)) * np.array([[POWER_SPREAD * depletes], [GROWTH_SPREAD]])
    monthly_terms = np.array([days.by_month(term)[used] / open_days[used] for term in terms])

    def trend(shape: np.ndarray) -> np.ndarray:
        return np.exp(_trend(monthly_terms, np.log(ratio(shape)), noise, used) @ terms)

    # Within the first year, a burst cannot be told from a season.
    if known > DAYS_PER_YEAR:
        left = ratio(shape * trend(shape))
        shape *= yearly_pattern(days.months[0] + used, left / np.median(left), noise)[days.months % 12]
    shape *= trend(shape)

    memory = _memory(len(used))
    levels = [(memory @ counts) / (memory @ days.by_month(shape)[used])]
    for length, multiple in COLLAPSE.items():
        latest = np.flatnonzero(days.is_open[:known])[-length:]
        levels.append(multiple * (max(past[latest].sum(), 0) + 1) / shape[latest].sum())
    return shape[known:] * min(levels)


def recent_total(past: np.ndarray, days: Days) -> float:
    """The flow so far, with older months fading as they do for the level."""
    monthly = days.by_month(past).clip(0)[days.by_month(days.rhythm) > 0]
    return float(_memory(len(monthly)) @ monthly)


def has_stopped(past: np.ndarray, days: Days) -> bool:
    past = past[days.is_open[: days.known]]
    events = np.flatnonzero(past > 0)
    if not len(events):
        return True
    longest_gap = int(np.diff(events, prepend=events[0]).max())
    return len(past) - int(events[-1]) > max(SILENT_DAYS, 2 * longest_gap)


def _memory(months: int) -> np.ndarray:
    return 0.5 ** (np.arange(months)[::-1] / np.clip(MEMORY_SHARE * months, *MEMORY_MONTHS))


def _trend_terms(known: int, days: int) -> np.ndarray:
    """Per day, and zero today: the log of the file's age, and the years of growth."""
    age = np.arange(days) + 15  # as if the file began half a month earlier, to keep the log finite
    years = (np.arange(days) - known) / DAYS_PER_YEAR
    faded = -GROWTH_YEARS * np.expm1(-years.clip(0) / GROWTH_YEARS)
    return np.array([np.log(age / age[known]), np.minimum(years, faded)])


def _trend(terms: np.ndarray, level: np.ndarray, noise: np.ndarray, month: np.ndarray) -> np.ndarray:
    """The terms' coefficients, under standard normal priors. The first may not be positive."""
    age = month - month[0]
    alike = np.cos(np.pi * np.subtract.outer(age, age) / 12) ** 8
    errors = np.diag(noise + SHOCK**2) + STEP**2 * np.minimum.outer(age, age) + SEASON_ERROR**2 * alike
    errors += 1  # leaves the mean level free
    coefficients = terms @ np.linalg.solve(errors + terms.T @ terms, level - np.median(level))
    return _trend(terms * [[0], [1]], level, noise, month) if coefficients[0] > 0 else coefficients
