"""What is known about a customer on a given day: Table 2 of the paper."""

from dataclasses import replace
from datetime import date
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from clv_pipeline.models.history import History
from clv_pipeline.models.two_stage.window import Window
from clv_pipeline.periods import YEAR, day_number

NUMBER, CATEGORY = ATTRIBUTE_PREFIXES = ("attribute_", "category_")
"""They keep the user's columns apart from ours, and give each stored column one type for good."""
POSTCODE = CATEGORY + "postcode"
COUNTS = [
    "first_quantity",
    "recency_days",
    "tenure_days",
    "lifetime_frequency",
    "frequency_0_1yr",
    "frequency_1_2yr",
    "frequency_last_window",
]
MONEY = [
    "first_spending",
    "mean_spending",
    "lifetime_spending",
    "spending_0_1yr",
    "spending_1_2yr",
    "spending_last_window",
    "profit_last_window",
]
SALES_FEATURES = COUNTS + MONEY
POSTCODE_FEATURES = {
    "postcode_recency_days": "recency_days",
    "postcode_frequency": "lifetime_frequency",
    "postcode_spending": "lifetime_spending",
}
FEWEST_IN_AN_AREA = 20


def customer_features(history: History, attributes: pd.DataFrame, window: Window) -> pd.DataFrame:
    """One row per customer, as of the history's end. `attributes` is in the history's order."""
    return sales_features(history, window).join(attribute_features(attributes, history.end))


def sales_features(history: History, window: Window) -> pd.DataFrame:
    """Sums look back no further than the base window is long.

    At the reference date that is the whole history. Later, a longer look would make every customer seem
    larger than those that the model learnt from. The clock stops while the business is closed.
    """
    end, today, adjustments = history.end, day_number(history.end), window.adjustments
    history = adjustments.amounts(history)
    if adjustments.closures:
        history = replace(history, day=today - adjustments.open_days_after(history.day, end))
    year_ago, two_years_ago = YEAR.as_of_before(end), YEAR.as_of_before(YEAR.as_of_before(end))
    window_ago = window.length.as_of_before(end)
    in_base = history.day >= today - window.base_days
    bought, revenue = history.is_purchase & in_base, history.revenue * in_base
    return pd.DataFrame(
        {
            "first_quantity": history.quantity[history.first_row],
            "recency_days": today - history.day[history.last_row],
            "tenure_days": today - history.day[history.first_row],
            "lifetime_frequency": history.total(bought),
            "frequency_0_1yr": history.total(bought, year_ago),
            "frequency_1_2yr": history.total(bought, two_years_ago, year_ago),
            "frequency_last_window": history.total(bought, window_ago),
            "first_spending": history.revenue[history.first_row],
            "mean_spending": history.total(history.revenue) / history.purchases,
            "lifetime_spending": history.total(revenue),
            "spending_0_1yr": history.total(revenue, year_ago),
            "spending_1_2yr": history.total(revenue, two_years_ago, year_ago),
            "spending_last_window": history.total(revenue, window_ago),
            "profit_last_window": history.total(history.profit, window_ago),
        },
        dtype=float,
    )


def attribute_features(attributes: pd.DataFrame, day: date) -> pd.DataFrame:
    """The user's attributes as numbers or text, as of `day`.

    A date becomes the days that it has been in force. A later date and no date both become 0: telling them
    apart would show what happens after `day`.
    """
    features = {}
    for name, values in attributes.items():
        if pd.api.types.is_datetime64_any_dtype(values):
            features[NUMBER + name] = np.fmax(day_number(day) + 1 - as_numbers(values), 0)
        elif pd.api.types.is_numeric_dtype(values):
            features[NUMBER + name] = as_numbers(values)
        else:
            features[CATEGORY + name] = values.astype("str").array
    return pd.DataFrame(features, index=pd.RangeIndex(len(attributes)))


def no_attributes(history: History) -> pd.DataFrame:
    return pd.DataFrame(index=range(len(history)))


def as_numbers(values: pd.Series) -> np.ndarray:
    """Plain floats, with NaN for a gap or anything infinite. A date becomes its `periods.day_number`."""
    if values.dtype.kind == "M":
        days = values.to_numpy("datetime64[D]")
        return np.where(np.isnat(days), np.nan, days.astype(float))
    numbers = values.to_numpy(float, na_value=np.nan)
    return np.where(np.isinf(numbers), np.nan, numbers)


def in_units(money: np.ndarray, unit: float) -> np.ndarray:
    """Money as a multiple of `unit`, less the rounding noise that would make a fit depend on the currency."""
    return np.rint(money / unit * 2**16) / 2**16


class PostcodeUsage(BaseModel):
    """The mean recency, frequency and spending of the customers in each area.

    Full postcodes often hold one customer each, so an area is the longest leading part of a postcode that
    puts most customers among enough neighbours.
    """

    length: int
    areas: dict[str, list[float]]

    @classmethod
    def learn(cls, features: pd.DataFrame) -> Self:
        known = features[features[POSTCODE].notna()]
        for length in range(8, 0, -1):
            areas = known.groupby(_area(known[POSTCODE], length))[list(POSTCODE_FEATURES.values())]
            sizes = areas.size()
            large = sizes >= FEWEST_IN_AN_AREA
            if 2 * sizes[large].sum() > len(known):
                break
        return cls(length=length, areas=areas.mean()[large].T.to_dict("list"))

    def features(self, postcodes: pd.Series) -> pd.DataFrame:
        """Customers outside the known areas get gaps."""
        areas = pd.DataFrame(self.areas, list(POSTCODE_FEATURES), dtype=float).T
        codes, distinct = pd.factorize(postcodes, use_na_sentinel=False)
        return areas.reindex(_area(pd.Series(distinct), self.length)).iloc[codes].set_axis(postcodes.index)


def _area(postcodes: pd.Series, length: int) -> pd.Series:
    return postcodes.astype("str").str.upper().str.strip().str[:length]
