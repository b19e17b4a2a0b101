"""A seeded, simulated shop whose true parameters are known."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from clv_pipeline.periods import MONTH, day_number

# Name: share of new customers, and their spend relative to the others'.
CHANNELS = {"search": (0.4, 1.0), "social": (0.3, 0.7), "referral": (0.15, 1.5), "shop floor": (0.15, 1.1)}
# From January to December: how far each month is above or below an ordinary one, on a log scale.
SEASON = np.array([-0.3, -0.3, -0.1, 0.0, 0.0, -0.1, -0.2, -0.2, 0.0, 0.2, 0.5, 0.5])


@dataclass(frozen=True)
class Shop:
    """Customers arrive, buy and drop out month by month, by the BG/BB story.

    With `season=0`, a monthly BG/BB fit recovers `alpha`, `beta`, `gamma` and `delta`.
    """

    customers: int = 3000
    start: date = date(2022, 1, 1)
    months: int = 36
    alpha: float = 1.2
    beta: float = 2.8
    """A living customer buys in a month with a probability drawn from Beta(alpha, beta)."""
    gamma: float = 0.8
    delta: float = 12.0
    """A customer leaves at the start of a month with a probability drawn from Beta(gamma, delta)."""
    season: float = 1.0
    """The strength of `SEASON`, which moves both arrivals and the odds of buying."""
    growth: float = 0.15
    """The yearly growth of arrivals."""
    extra_orders: float = 0.8
    """Further orders in a month with a purchase, per unit of the customer's purchase probability."""
    mean_order: float = 60.0
    margin: float = 0.4
    return_rate: float = 0.03
    """The share of orders that are partly returned within three weeks."""
    walk_in_share: float = 0.05
    """Orders without a customer, as a share of those with one."""
    seed: int = 0

    def sales(self) -> pd.DataFrame:
        """One row per invoice, in date order."""
        rng = np.random.default_rng(self.seed)
        firsts = np.array([day_number(MONTH.shift(self.start, m)) for m in range(self.months + 1)])
        who, month = self._orders(rng)
        day = rng.integers(firsts[month], firsts[month + 1])

        shares, spend = np.array(list(CHANNELS.values())).T
        channel = rng.choice(len(CHANNELS), self.customers, p=shares)
        district = rng.integers(0, 40, self.customers)
        usual = spend[channel] * (0.8 + district / 100) * 3 / rng.gamma(4, 1, self.customers)
        amount = np.maximum(rng.gamma(5, self.mean_order * usual[who] / 5), 1)

        returned = np.flatnonzero(rng.random(len(who)) < self.return_rate)
        walk_in = np.flatnonzero(rng.random(len(who)) < self.walk_in_share)
        known = np.arange(len(who) + len(returned) + len(walk_in)) < len(who) + len(returned)
        who = np.r_[who, who[returned], who[walk_in]]
        day = np.r_[day, day[returned] + rng.integers(1, 22, len(returned)), day[walk_in]]
        refund = -amount[returned] * rng.uniform(0.2, 0.9, len(returned))
        amount = np.r_[amount, refund, rng.gamma(3, self.mean_order / 5, len(walk_in)) + 1].round(2)

        sales = pd.DataFrame(
            {
                "customer_id": ("C" + pd.Series(who + 100_001).astype(str)).where(known),
                "date": day.astype("datetime64[D]"),
                "quantity": (np.sign(amount) * np.ceil(np.abs(amount) / 25)).astype(int),
                "amount": amount,
                "cost": (amount * (1 - self.margin) * rng.uniform(0.85, 1.15, len(who))).round(2),
                "channel": pd.Series(np.array(list(CHANNELS))[channel[who]]).where(known),
                "postcode": ("AB" + pd.Series(district[who] + 10).astype(str)).where(known),
            }
        )
        sales = sales[day < firsts[-1]].sort_values("date", kind="stable", ignore_index=True)
        sales.insert(0, "invoice_id", sales.index + 500_001)
        return sales

    def _orders(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The customer and the month of every order."""
        months = np.arange(self.months)
        lift = np.exp(self.season * SEASON[(self.start.month - 1 + months) % 12])
        arrivals = lift * (1 + self.growth) ** (months / 12)
        joined = np.sort(rng.choice(months, self.customers, p=arrivals / arrivals.sum()))
        p = rng.beta(self.alpha, self.beta, self.customers)
        theta = np.maximum(rng.beta(self.gamma, self.delta, self.customers), 1e-9)
        gone = joined + rng.geometric(theta)
        orders = []
        for month in months:
            chance = p * lift[month] / (1 - p + p * lift[month])
            repeats = (joined < month) & (month < gone) & (rng.random(self.customers) < chance)
            buyers = np.flatnonzero(repeats | (joined == month))
            orders.append(np.repeat(buyers, 1 + rng.poisson(self.extra_orders * p[buyers])))
        return np.concatenate(orders), np.repeat(months, [len(who) for who in orders])
