"""What the models know about customers: their days with sales, as flat arrays."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from clv_pipeline.periods import day_number

BATCH_CUSTOMERS = 122_880  # one of DuckDB's row groups, which it writes out as soon as it is full


@dataclass(frozen=True, eq=False)
class History:
    """One row per customer and day with an invoice, sorted by customer and then day.

    It holds only customers with a purchase (a day of positive net revenue) by `end`, and nothing later.
    Customers are in the order of their `key`, so any leading part of them is a random sample.
    """

    customer_id: pd.Index
    key: np.ndarray
    """Per customer: a hash of the id, as unsigned 64-bit integers. Use it wherever a seed is needed."""
    customer: np.ndarray
    """Per row: the customer's position in `customer_id`."""
    day: np.ndarray
    """Per row: see `periods.day_number`."""
    revenue: np.ndarray
    profit: np.ndarray
    quantity: np.ndarray
    """Per row: items bought less items returned, or NaN where the files do not say."""
    start: date
    """The first day with a sale in the whole business, which may be before any in this sample."""
    end: date
    """The last day covered."""
    weight: float = 1.0
    """How many of the business's customers each one here stands for."""
    plan: pd.Categorical | None = None
    """Per row: the subscription that was billed, where the files name one."""
    attributes: pd.DataFrame | None = None
    """Per customer: what else is known of them, such as their channel and first product."""

    def __len__(self) -> int:
        return len(self.customer_id)

    @cached_property
    def is_purchase(self) -> np.ndarray:
        return self.revenue > 0

    @cached_property
    def purchase_rows(self) -> np.ndarray:
        return np.flatnonzero(self.is_purchase)

    @cached_property
    def purchases(self) -> np.ndarray:
        """Per customer: the number of purchases."""
        return np.bincount(self.customer[self.purchase_rows], minlength=len(self))

    @cached_property
    def first_row(self) -> np.ndarray:
        """Per customer: the row of the first purchase."""
        return self.purchase_rows[np.cumsum(self.purchases) - self.purchases]

    @cached_property
    def last_row(self) -> np.ndarray:
        """Per customer: the row of the latest purchase."""
        return self.purchase_rows[np.cumsum(self.purchases) - 1]

    def total(self, values: np.ndarray, after: date | None = None, through: date | None = None) -> np.ndarray:
        """Per customer: the sum of a per-row array over the days after `after`, up to `through`."""
        if after is not None:
            values = np.where(self.day > day_number(after), values, 0)
        if through is not None:
            values = np.where(self.day <= day_number(through), values, 0)
        return np.bincount(self.customer, weights=values, minlength=len(self))

    def known_by(self, day: date) -> np.ndarray:
        """Per customer: whether they had made a purchase by `day`. These are the customers of `until`."""
        return self.day[self.first_row] <= day_number(day)

    def until(self, day: date) -> "History":
        """The history as it stood at the end of `day`."""
        known = self.known_by(day)
        return replace(self._keep(known, known[self.customer] & (self.day <= day_number(day))), end=day)

    def since(self, day: date) -> "History":
        """The history of a file that began on `day`."""
        known = self.day[self.last_row] >= day_number(day)
        return replace(self._keep(known, known[self.customer] & (self.day >= day_number(day))), start=day)

    def select(self, customers: np.ndarray) -> "History":
        """The customers marked in a boolean array."""
        return self._keep(customers, customers[self.customer])

    def knowing(self, attributes: Collection[str]) -> "History":
        """With no other attributes than these, as every part that is taken of a history copies them."""
        if self.attributes is None:
            return self
        kept = [name for name in attributes if name in self.attributes]
        return replace(self, attributes=self.attributes[kept] if kept else None)

    def sample(self, limit: int) -> "History":
        """At most `limit` customers, those with the smallest keys, standing for all."""
        sample = self._part(0, limit)
        return replace(sample, weight=self.weight * len(self) / len(sample)) if len(sample) else sample

    def batches(self) -> Iterator["History"]:
        """Everyone, a bounded number at a time."""
        for first in range(0, len(self), BATCH_CUSTOMERS):
            yield self._part(first, first + BATCH_CUSTOMERS)

    def _part(self, first: int, stop: int) -> "History":
        rows = slice(*np.searchsorted(self.customer, [first, stop]))
        return self._with(slice(first, stop), rows, self.customer[rows] - first)

    def _keep(self, customers: np.ndarray, rows: np.ndarray) -> "History":
        if rows.all():
            return self
        rows = np.flatnonzero(rows)  # which picks from each column several times faster than a mask
        return self._with(customers, rows, (np.cumsum(customers) - 1)[self.customer[rows]])

    def _with(
        self, customers: np.ndarray | slice, rows: np.ndarray | slice, customer: np.ndarray
    ) -> "History":
        return replace(
            self,
            customer_id=self.customer_id[customers],
            key=self.key[customers],
            customer=customer,
            day=self.day[rows],
            revenue=self.revenue[rows],
            profit=self.profit[rows],
            quantity=self.quantity[rows],
            plan=None if self.plan is None else self.plan[rows],
            attributes=None
            if self.attributes is None
            else self.attributes.iloc[customers].reset_index(drop=True),
        )

    def first_purchases(self) -> "History":
        """The same customers, had each made their first purchase on the last day."""
        moved = self._with(slice(None), self.first_row, np.arange(len(self)))
        return replace(moved, day=np.full(len(self), day_number(self.end), self.day.dtype))

    def to_frame(self) -> pd.DataFrame:
        """A row per customer and day: customer_id, date, amount, cost and quantity."""
        return pd.DataFrame(
            {
                "customer_id": self.customer_id[self.customer],
                "date": self.day.astype("datetime64[D]"),
                "amount": self.revenue,
                "cost": self.revenue - self.profit,
                "quantity": self.quantity,
            }
        )

    @classmethod
    def from_sales(cls, sales: pd.DataFrame, end: date | None = None) -> "History":
        """From rows of customer_id, date and amount, with cost, quantity and plan if known."""
        dates = pd.to_datetime(sales["date"], cache=False).to_numpy().astype("datetime64[D]")
        first, last = dates.min(), dates.max()
        ids, key, customer = _in_key_order(sales["customer_id"])
        span = (last - first).astype(int) + 1
        cell = customer * span + (dates - first).view(np.int64)
        order = _ascending(cell)[np.count_nonzero(customer < 0) :]  # those without an id come first
        cell = cell[order]
        starts = np.flatnonzero(np.diff(cell, prepend=-1))
        owner, day = np.divmod(cell[starts], span)

        def by_day(column: str) -> np.ndarray:
            """NaN for a day on which no line has a value."""
            if column not in sales:
                return np.full(len(starts), np.nan)
            values = sales[column].to_numpy(float, na_value=np.nan)[order]
            gaps = np.isnan(values)
            values[gaps] = 0
            totals = np.add.reduceat(values, starts).round(6)
            return np.where(np.logical_and.reduceat(gaps, starts), np.nan, totals) if gaps.any() else totals

        revenue, plan = by_day("amount"), None
        if "plan" in sales:
            names = pd.Categorical(sales["plan"].astype("string"))
            plan = pd.Categorical.from_codes(
                np.maximum.reduceat(names.codes[order], starts), names.categories
            )
        everyone = cls(
            ids,
            key,
            customer=owner,
            day=(day_number(first.item()) + day).astype(np.int32),
            revenue=revenue,
            profit=(revenue - by_day("cost")).round(6) if "cost" in sales else revenue,
            quantity=by_day("quantity"),
            start=first.item(),
            end=last.item(),
            plan=plan,
        )
        buyers = everyone if everyone.purchases.all() else everyone.select(everyone.purchases > 0)
        return buyers.until(end) if end else buyers


def _ascending(values: np.ndarray) -> np.ndarray:
    """A stable `argsort` of integers. Sorting them with their positions in the low bits is several times faster."""
    bits = len(values).bit_length()
    if int(np.abs(values).max()).bit_length() + bits > 63:
        return np.argsort(values, kind="stable")
    packed = values << bits
    packed += np.arange(len(values))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def _in_key_order(customer_ids: pd.Series) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """The distinct ids as text, their keys, and each row's position among them, or -1 without an id."""
    codes, distinct = pd.factorize(customer_ids)
    ids = distinct.astype(str)
    digests = b"".join([hashlib.md5(text.encode()).digest() for text in ids.tolist()])
    key, first, position = np.unique(
        np.frombuffer(digests, "<u8")[1::2], return_index=True, return_inverse=True
    )
    return ids[first], key, np.append(position, -1)[codes]
