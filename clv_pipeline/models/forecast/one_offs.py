"""Amounts far beyond all others, such as a legacy or a mistyped invoice, which say nothing about the next sale."""

from dataclasses import replace

import numpy as np

from clv_pipeline.models.history import History

# An amount is a one-off beyond this multiple, both of the large customers' purchases and of its buyer's others.
MULTIPLE = 5
# The large customers' purchase is the biggest of the customer who ranks here. It takes several to set the scale.
RANK = 5


def find_ceiling(history: History) -> float | None:
    """The most that a one-off counts for. None if there are too few customers to say what is usual."""
    starts = np.searchsorted(history.customer, np.arange(len(history)))
    return ceiling_over(np.maximum.reduceat(history.revenue, starts))


def ceiling_over(largest: np.ndarray) -> float | None:
    """The same, from each customer's largest purchase."""
    return float(MULTIPLE * np.partition(largest, -RANK)[-RANK]) if len(largest) >= 2 * RANK else None


def counted_shares(customer: np.ndarray, revenue: np.ndarray, ceiling: float) -> np.ndarray:
    """Per row, in the order of `customer`: the share of it that counts.

    A refund is cut as a sale is, so a mistake that was credited cancels out.
    """
    share = np.ones(len(revenue))
    for who in np.unique(customer[np.abs(revenue) > ceiling]):
        own = slice(*np.searchsorted(customer, [who, who + 1]))
        limit = max(ceiling, MULTIPLE * np.sort(np.r_[0, revenue[own]])[-2])
        share[own] = limit / np.maximum(np.abs(revenue[own]), limit)
    return share


def without_one_offs(history: History, ceiling: float | None) -> History:
    if ceiling is None or np.abs(history.revenue).max(initial=0) <= ceiling:
        return history
    share = counted_shares(history.customer, history.revenue, ceiling)
    return replace(history, revenue=history.revenue * share, profit=history.profit * share)
