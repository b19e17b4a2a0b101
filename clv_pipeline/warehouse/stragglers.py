"""Where ordinary trading ends, and a few stray dates begin: pre-orders, or a mistyped year."""

import math
from collections.abc import Mapping
from datetime import date
from itertools import accumulate

from clv_pipeline.periods import DAY

SHORTEST_TAIL_DAYS = 3
"""Anything shorter is a weekend, or an export made in the morning."""
HISTORY_DAYS = 365
QUIET_QUANTILE = 0.1
QUIETER_BY = 4


def last_ordinary_day(sales: Mapping[date, int]) -> date:
    """The last day of ordinary trading, from the number of sales on each day that had any.

    Later sales are stragglers if they are no more than one good day's, and far fewer than the business makes in
    even a quiet stretch of that length. So someone who sells a few items a month has none.
    """
    days = sorted(sales)
    best, strongest, late = days[-1], 0.0, 0
    busiest = max(sales.values())
    for end, following in zip(days[-2::-1], days[:0:-1], strict=True):
        late += sales[following]
        if late > busiest:
            break
        length = (days[-1] - end).days
        history = [
            sales.get(end - back * DAY, 0) for back in range(min((end - days[0]).days + 1, HISTORY_DAYS))
        ]
        expected = _quiet_stretch(history, length)
        if length >= SHORTEST_TAIL_DAYS and late <= max(history) and QUIETER_BY * late < expected:
            # The Poisson likelihood ratio picks the day on which the pace drops.
            evidence = expected - late + late * math.log(late / expected)
            best, strongest = (end, evidence) if evidence > strongest else (best, strongest)
    return best


def ordinary_span(sales: Mapping[date, int]) -> tuple[date, date]:
    """The first and last days of ordinary trading."""
    first, last = min(sales), max(sales)
    end = last_ordinary_day(sales)
    mirrored = {first + (last - day): count for day, count in sales.items() if day <= end}
    return first + (last - last_ordinary_day(mirrored)), end


def _quiet_stretch(history: list[int], length: int) -> float:
    """The sales of a quiet stretch of `length` days, or of the latest if that was quieter. `history` runs backwards."""
    window = min(length, len(history) // 2)
    if window < SHORTEST_TAIL_DAYS:
        return 0
    totals = [0, *accumulate(history)]
    stretches = sorted(after - before for before, after in zip(totals, totals[window:], strict=False))
    return min(stretches[int(QUIET_QUANTILE * len(stretches))], totals[window]) * length / window
