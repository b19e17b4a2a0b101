"""What a new customer of each kind is worth: from each channel, say, or with each first product.

A group's customers are compared with what the common curve expects of customers who joined on the same days.
That ratio then scales the whole curve, so a group loses nothing by being young, or by joining in a quiet season.
"""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from clv_pipeline.models.forecast.customers import CustomerModel
from clv_pipeline.models.forecast.outcome import TAIL
from clv_pipeline.models.level.days import lagged_sums
from clv_pipeline.models.revenue.newcomers import Newcomer
from clv_pipeline.models.tuning import Tuning
from clv_pipeline.periods import DAYS_PER_YEAR, day_number

# The standard deviation of value beyond the ages that the history shows, as a share of it.
UNSEEN_AGES = 0.35
_SUMS = ["customers", "first", "later", "first_squares", "later_squares", "due", "due_squares", "cross"]


@dataclass(frozen=True, eq=False)
class Cohorts:
    """Amounts are at the prices of the year ahead."""

    rows: pd.DataFrame
    curve: np.ndarray
    """Per day of age: the later revenue of an average new customer."""
    first_purchase: float
    oldest: int
    """In days."""

    @classmethod
    def of(
        cls, rows: pd.DataFrame, newcomer: Newcomer, model: CustomerModel, start: date, today: date
    ) -> Self:
        """`rows` has, for each group and day `joined` since `start`: its `customers`, the sums over them of the
        `first` purchase and of all `later` sales, and `first_squares` and `later_squares`."""
        prices, revenue_level = newcomer.levels(model, day_number(start), day_number(today))
        price, taking = (
            daily.mean() for daily in newcomer.levels(model, day_number(today) + 1, day_number(today) + 365)
        )
        due = lagged_sums(revenue_level, np.resize(newcomer.repeats, len(revenue_level)))[rows["joined"]]
        rise = price / prices[rows["joined"]]
        rows = rows.assign(
            first=rows["first"] * rise,
            first_squares=rows["first_squares"] * rise**2,
            due=due * rows["customers"],
            due_squares=due**2 * rows["customers"],
            cross=due * rows["later"],
        )
        return cls(
            rows,
            newcomer.repeats * taking,
            newcomer.first_purchase * price,
            len(prices) - rows["joined"].min(),
        )

    def values(self, dimension: str, discount_rate: float, parent: str | None = None) -> pd.DataFrame:
        """A row for each `value` of the dimension, after one for everybody whose value is null.

        Each group is drawn towards everybody, or towards the group of the `parent` dimension that most of its
        customers are in, by as much as chance explains the differences between the groups.
        """
        everybody, groups = self.rows[_SUMS].sum(), self.rows.groupby(dimension)[_SUMS].sum()
        sums = pd.concat([everybody.to_frame().T, groups], ignore_index=True)
        count = everybody["customers"]
        towards = pd.DataFrame(index=sums.index, columns=["first_purchase", "repeat_ratio"], dtype=float)
        if parent and len(sizes := self.rows.groupby([dimension, parent])["customers"].sum()):
            owner = dict(sizes.sort_values(kind="stable").index)
            parents = self.values(parent, discount_rate)[1:].set_index("value")[list(towards)]
            towards[1:] = parents.reindex(groups.index.map(owner)).to_numpy()
        first_variance = max(everybody["first_squares"] / count - (everybody["first"] / count) ** 2, 0)
        first, first_error = _pooled(
            sums["first"], sums["customers"], first_variance, 1, towards["first_purchase"]
        )
        if everybody["due"] > 0:
            usual = everybody["later"] / everybody["due"]
            scatter = (
                everybody["later_squares"]
                - 2 * usual * everybody["cross"]
                + usual**2 * everybody["due_squares"]
            )
            ratio, ratio_error = _pooled(
                sums["later"],
                sums["due"],
                max(scatter, 0) / everybody["due"],
                everybody["due"] / count,
                towards["repeat_ratio"],
            )
        else:  # until somebody is a day old, the curve stands as it is
            ratio, ratio_error = first / self.first_purchase, 0 * first

        age = np.arange(len(self.curve))
        values = {
            "value": [None, *groups.index],
            "customers": sums["customers"],
            "first_purchase": first,
            "repeat_ratio": ratio,
        }
        weights = {
            "first_year_value": age < 365,
            "lifetime_value": (1 + discount_rate) ** (-age / DAYS_PER_YEAR),
        }
        for name, weight in weights.items():
            later = self.curve * weight
            # Big first purchases and big later ones go together, so their errors are simply added.
            error = np.hypot(
                first_error + ratio_error * later.sum(), UNSEEN_AGES * ratio * later[self.oldest :].sum()
            )
            values[name] = value = first + ratio * later.sum()
            # On a log scale, so that a range never crosses zero.
            spread = np.sign(value) * ndtri(1 - TAIL) * np.log1p(error / value.abs().clip(1e-300))
            values[f"{name}_p10"], values[f"{name}_p90"] = value * np.exp(-spread), value * np.exp(spread)
        return pd.DataFrame(values)


def _pooled(
    total: pd.Series, size: pd.Series, variance: float, customer: float, parent: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """Each mean and its standard error, by Bühlmann-Straub credibility. The first row is everybody.

    `variance` is that of one unit of `size`, and `customer` is the size of an average one. A group is drawn
    towards its `parent`'s mean, or towards everybody's where that is missing.
    """
    overall, own = total[0] / size[0], total / size.clip(1e-300)
    sizes, apart = size[1:], (own - parent.fillna(overall))[1:]
    spread = sizes.sum() - (sizes**2).sum() / max(sizes.sum(), 1e-300)
    between = (sizes @ apart**2 - (len(sizes) - 1) * variance) / spread if spread > 1e-9 else 0
    # Groups are never taken to be exactly alike, nor so unlike that a handful of customers could show it.
    pseudo_count = max(variance / max(between, (overall / 20) ** 2, 1e-300), Tuning.pseudo_count * customer)
    size = size + pseudo_count * (size.index > 0)
    return (total + parent.fillna(overall) * pseudo_count * (size.index > 0)) / size, np.sqrt(variance / size)
