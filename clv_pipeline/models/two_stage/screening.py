"""Which of the user's attributes may be features.

A customer export shows today's state, and today is after the reference date. Whatever moves with a
customer's purchases (total spent, last order, a tier earned by spending) gives the target away, so the
model would look excellent in its test and be wrong about the future.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clv_pipeline.models.history import History
from clv_pipeline.models.two_stage.features import day_numbers, finite

FEWEST_VALUES = 20
MIRROR_AGREEMENT = 0.85


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(^|_)({alternatives})s?\d*(_|$)")


PERSONAL = _words(
    "^name$|(first|last|middle|given|family|full|display|user|nick|sur|fore|maiden|customer|client|contact"
    "|company|business|account|billing|shipping)_?name|e_?mail|(tele|cell)?phone|tel|mobile|fax|address|addr"
    "|street|iban|ssn|passport|password|note|comment"
)
PLACE = _words("city|town|state|province|region|county|country|zip|postcode|postal")
RUNNING_TOTAL = _words(
    "total|spent|spend|spending|revenue|sale|profit|paid|balance|point|lifetime|ltv|clv|cltv|aov|rfm|recency"
    "|frequency|monetary|(order|purchase|invoice|transaction|visit|payment|gift|donation|refund)"
    "(s|_?count|_value|_amount)|(n|num|no|count|number)(_of)?_(order|purchase|invoice|transaction|visit)"
)
CURRENT_STATE = _words(
    "last|latest|recent|updated?|modified|churn(ed)?|lapsed|(in)?active|dormant|delinquent"
    "|^((customer|account)_)?status$"
)
AT_ACQUISITION = _words("first|acquisition|signup")
NOT_A_TOTAL = _words("rep|channel|region|territory|person|team|office|tax|source")
IDENTIFIER = _words("id|uuid|key|number|no|ref|reference")


def screen_attributes(attributes: pd.DataFrame, history: History, base: History) -> pd.DataFrame:
    """One row per attribute: its kind, whether it is used, and why.

    `attributes` has one row per customer of `base`. `history` holds the same customers through the
    prediction window, and nothing later.
    """
    attributes = attributes.reset_index(drop=True)
    now, before = _totals(history), _totals(base)
    filled = {
        name: values.notna().to_numpy() for name, values in attributes.items() if kind_of(values) == "date"
    }
    rows = []
    for name, column in attributes.items():
        kind = kind_of(column)
        values = {"date": day_numbers, "number": finite, "text": pd.Series}[kind](column).dropna()
        objection = (
            _personal(name, values, kind)
            or _leak_by_name(name)
            or _uninformative(name, values, kind)
            or _leak_by_evidence(values, kind, now, before)
            or _dated_elsewhere(column, {other: dated for other, dated in filled.items() if other != name})
        )
        use = "counted as of the reference date" if kind == "date" else "no sign that it follows purchases"
        rows.append((name, kind, objection is None, objection or use))
    return pd.DataFrame(rows, columns=["attribute", "kind", "is_used", "reason"])


def kind_of(values: pd.Series) -> str:
    if pd.api.types.is_datetime64_any_dtype(values):
        return "date"
    return "number" if pd.api.types.is_numeric_dtype(values) else "text"


@dataclass(frozen=True)
class _Total:
    values: np.ndarray

    def of(self, customers: np.ndarray) -> "_Total":
        return self if len(customers) == len(self.values) else _Total(self.values[customers])

    @cached_property
    def ranks(self) -> np.ndarray:
        return _ranks(self.values)


def _ranks(values: np.ndarray, copies: np.ndarray | None = None) -> np.ndarray:
    """Ties share their mean rank. Each value may stand for several `copies`."""
    index = np.unique(values, return_inverse=True)[1]
    counts = np.bincount(index, copies)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[index])


def _totals(history: History) -> dict[str, _Total]:
    spending = history.total(history.revenue)
    totals = {
        "total spent": spending,
        "number of purchases": history.purchases,
        "mean purchase": spending / history.purchases,
        "last purchase": history.day[history.last_row],
    }
    # In single precision equal totals tie, in whatever order they were summed.
    return {name: _Total(values.astype(np.float32)) for name, values in totals.items()}


def _personal(name: str, values: pd.Series, kind: str) -> str | None:
    """A flag such as has_email, or a place such as address_city, identifies nobody."""
    named = PERSONAL.search(name) and not PLACE.search(name) and values.nunique() > 2
    has_emails = kind == "text" and values.astype("str").str.contains(r"\w@\w").mean() > 0.5
    return "a name or contact detail" if named or has_emails else None


def _leak_by_name(name: str) -> str | None:
    if CURRENT_STATE.search(name):
        return "its name says that it shows today's state, which gives the target away"
    if RUNNING_TOTAL.search(name) and not AT_ACQUISITION.search(name) and not NOT_A_TOTAL.search(name):
        return "its name says that it is a running total, which gives the target away"
    return None


def _uninformative(name: str, values: pd.Series, kind: str) -> str | None:
    if len(values) < FEWEST_VALUES:
        return f"fewer than {FEWEST_VALUES} customers have a value"
    if kind != "date" and values.nunique() == 1:
        return "it has only one value"
    is_label = name != "postcode" and (kind == "text" or (kind == "number" and IDENTIFIER.search(name)))
    if is_label and values.nunique() > len(values) / 2:
        return "an identifier or free text: most customers have a value of their own"
    return None


def _leak_by_evidence(
    values: pd.Series, kind: str, now: dict[str, _Total], before: dict[str, _Total]
) -> str | None:
    customers = values.index.to_numpy()
    if kind == "date":
        came_back = now["number of purchases"].values[customers] > 1
        moves = (values >= now["last purchase"].values[customers] - 1)[came_back].mean() > 0.9
        return "it is rarely before the last purchase, so it shows today's state" if moves else None
    agreement_with = _agreement(values)
    for name, everyones in now.items():
        total = everyones.of(customers)
        agreement = agreement_with(total.ranks)
        is_mirror = agreement > MIRROR_AGREEMENT or (
            kind == "number"
            and agreement > 0.4
            and _rests_on(values, pd.Series(total.values, customers), name)
        )
        if is_mirror and agreement > agreement_with(before[name].of(customers).ranks):
            return f"it mirrors the {name} in the sales data, which gives the target away"
    return None


def _agreement(values: pd.Series) -> Callable[[np.ndarray], float]:
    """Agreement with a total's ranks, which reaches 1 for any monotone function of it, even a few tiers."""
    level, distinct = pd.factorize(values)
    sizes = np.bincount(level)

    def with_ranks(ranks: np.ndarray) -> float:
        if pd.api.types.is_numeric_dtype(values):
            order = distinct.to_numpy()
        else:
            order = np.where(sizes >= 10, np.bincount(level, ranks) / sizes, ranks.mean())
        own = _ranks(order, sizes)[level]
        spread = own.std() * min(own.std(), ranks.std())
        return float(abs(np.mean((own - own.mean()) * (ranks - ranks.mean()))) / spread) if spread else 0.0

    return with_ranks


def _rests_on(values: pd.Series, total: pd.Series, name: str) -> bool:
    """Whether the values look like this total at some later date.

    Such a copy has moved one way only, and not at all for the customers who never came back. That shows
    even when the export is years newer than the period, and the ranks agree only loosely.
    """
    if name == "last purchase":
        day_of_export = values + total  # if the values are days since the last purchase
        return bool((abs(day_of_export - day_of_export.quantile(0.9)) <= 1).mean() > 0.2)
    ratio = (values / total)[total > 0]
    floor = ratio.quantile(0.1)
    return bool(floor > 0 and np.isclose(ratio, floor, rtol=0.005, atol=0).mean() > 0.15)


def _dated_elsewhere(values: pd.Series, filled: dict[str, np.ndarray]) -> str | None:
    """A column such as is_member is today's state if member_since says when it changed."""
    if not filled or values.nunique() != 2:
        return None
    is_first = values.isin(values.dropna().iloc[:1]).to_numpy()
    for name, dated in filled.items():
        if dated.any() and any(
            side[dated].mean() > 0.98 and (dated.all() or 1 - side[~dated].mean() > 0.98)
            for side in (is_first, ~is_first)
        ):
            return (
                f"it says whether {name} is filled in, and only that date can be taken as of an earlier day"
            )
    return None
