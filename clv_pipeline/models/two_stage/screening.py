"""Which of the user's attributes may be features.

A customer export shows today's state, and today is after the reference date. Whatever moves with a
customer's purchases (total spent, last order, a tier earned by spending) gives the target away, so the
model would look excellent in its test and be wrong about the future.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clv_pipeline.models.history import History
from clv_pipeline.models.two_stage.features import as_numbers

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
EMAIL = re.compile(r"\w@\w")
IDENTIFIER = _words("id|uuid|key|number|no|ref|reference")


def screen_attributes(attributes: pd.DataFrame, history: History, base: History) -> pd.DataFrame:
    """One row per attribute: its kind, whether it is used, and why.

    `attributes` has one row per customer of `base`. `history` holds the same customers through the
    prediction window, and nothing later.
    """
    columns = [_Attribute.of(name, values) for name, values in attributes.items()]
    now, before = _totals(history), _totals(base)
    dates = [column for column in columns if column.kind == "date"]
    rows = []
    for column in columns:
        name, kind = column.name, column.kind
        objection = (
            _personal(column)
            or _leak_by_name(name)
            or _uninformative(column)
            or _leak_by_evidence(column, now, before)
            or _dated_elsewhere(column, dates)
        )
        use = "counted as of the reference date" if kind == "date" else "no sign that it follows purchases"
        rows.append((name, kind, objection is None, objection or use))
    return pd.DataFrame(rows, columns=["attribute", "kind", "is_used", "reason"])


def kind_of(values: pd.Series) -> str:
    if pd.api.types.is_datetime64_any_dtype(values):
        return "date"
    return "number" if pd.api.types.is_numeric_dtype(values) else "text"


@dataclass(frozen=True, eq=False)
class _Attribute:
    name: str
    kind: str
    is_filled: np.ndarray
    """Per customer."""
    distinct: np.ndarray
    """Its values, with a date as a day number."""
    level: np.ndarray
    """For each customer who has a value: its position in `distinct`."""

    @classmethod
    def of(cls, name: str, values: pd.Series) -> "_Attribute":
        kind = kind_of(values)
        level, distinct = pd.factorize(values.array if kind == "text" else as_numbers(values))
        return cls(name, kind, level >= 0, np.asarray(distinct), level[level >= 0])

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.level)

    @cached_property
    def ranks(self) -> np.ndarray:
        return _ranks(self.distinct, self.sizes)

    @property
    def values(self) -> np.ndarray:
        return np.asarray(self.distinct[self.level])


@dataclass(frozen=True)
class _Total:
    values: np.ndarray

    def of(self, customers: np.ndarray) -> "_Total":
        return self if customers.all() else _Total(self.values[customers])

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


def _personal(column: _Attribute) -> str | None:
    """A flag such as has_email, or a place such as address_city, identifies nobody."""
    named = PERSONAL.search(column.name) and not PLACE.search(column.name) and len(column.distinct) > 2
    texts = column.distinct.tolist() if column.kind == "text" else []
    emails = sum(size for text, size in zip(texts, column.sizes, strict=False) if EMAIL.search(str(text)))
    return "a name or contact detail" if named or emails > len(column.level) / 2 else None


def _leak_by_name(name: str) -> str | None:
    if CURRENT_STATE.search(name):
        return "its name says that it shows today's state, which gives the target away"
    if RUNNING_TOTAL.search(name) and not AT_ACQUISITION.search(name) and not NOT_A_TOTAL.search(name):
        return "its name says that it is a running total, which gives the target away"
    return None


def _uninformative(column: _Attribute) -> str | None:
    name, kind = column.name, column.kind
    if len(column.level) < FEWEST_VALUES:
        return f"fewer than {FEWEST_VALUES} customers have a value"
    if kind != "date" and len(column.distinct) == 1:
        return "it has only one value"
    is_label = name != "postcode" and (kind == "text" or (kind == "number" and IDENTIFIER.search(name)))
    if is_label and len(column.distinct) > len(column.level) / 2:
        return "an identifier or free text: most customers have a value of their own"
    return None


def _leak_by_evidence(column: _Attribute, now: dict[str, _Total], before: dict[str, _Total]) -> str | None:
    customers = column.is_filled
    if column.kind == "date":
        came_back = now["number of purchases"].values[customers] > 1
        is_recent = column.values >= now["last purchase"].values[customers] - 1
        moves = (is_recent & came_back).sum() > 0.9 * came_back.sum()
        return "it is rarely before the last purchase, so it shows today's state" if moves else None
    for name, everyones in now.items():
        total = everyones.of(customers)
        agreement = _agreement(column, total.ranks)
        is_mirror = agreement > MIRROR_AGREEMENT or (
            column.kind == "number" and agreement > 0.4 and _rests_on(column.values, total.values, name)
        )
        if is_mirror and agreement > _agreement(column, before[name].of(customers).ranks):
            return f"it mirrors the {name} in the sales data, which gives the target away"
    return None


def _agreement(column: _Attribute, ranks: np.ndarray) -> float:
    """With a total's ranks. It reaches 1 for any monotone function of the total, even a few tiers."""
    sizes, middle = column.sizes, (len(ranks) + 1) / 2
    theirs = ranks - middle
    sums = np.bincount(column.level, theirs)
    own = (_ranks(sums / sizes * (sizes >= 10), sizes) if column.kind == "text" else column.ranks) - middle
    squares = sizes @ own**2
    spread = np.sqrt(squares * min(squares, theirs @ theirs))
    return float(abs(own @ sums) / spread) if spread else 0.0


def _rests_on(values: np.ndarray, total: np.ndarray, name: str) -> bool:
    """Whether the values look like this total at some later date.

    Such a copy has moved one way only, and not at all for the customers who never came back. That shows
    even when the export is years newer than the period, and the ranks agree only loosely.
    """
    if name == "last purchase":
        day_of_export = values + total  # if the values are days since the last purchase
        return bool((abs(day_of_export - np.quantile(day_of_export, 0.9)) <= 1).mean() > 0.2)
    ratio = values[total > 0] / total[total > 0]
    floor = np.quantile(ratio, 0.1) if len(ratio) else 0
    return bool(floor > 0 and np.isclose(ratio, floor, rtol=0.005, atol=0).mean() > 0.15)


def _dated_elsewhere(column: _Attribute, dates: list[_Attribute]) -> str | None:
    """A column such as is_member is today's state if member_since says when it changed."""
    if len(column.distinct) != 2:
        return None
    is_first = column.is_filled.copy()
    is_first[column.is_filled] = column.level == 0
    for other in dates:
        dated = other.is_filled
        if (
            other is not column
            and dated.any()
            and any(
                side[dated].mean() > 0.98 and (dated.all() or 1 - side[~dated].mean() > 0.98)
                for side in (is_first, ~is_first)
            )
        ):
            return f"it says whether {other.name} is filled in, and only that date can be taken as of an earlier day"
    return None
