"""The model of all customers: each is a shopper or a payer on some cycle, with a chance that their invoices decide."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from clv_pipeline.models.forecast.bills import Bills
from clv_pipeline.models.forecast.breaks import Break, find_break
from clv_pipeline.models.forecast.correction import Correction, Hurdle
from clv_pipeline.models.forecast.covariates import Covariates
from clv_pipeline.models.forecast.margins import Margins
from clv_pipeline.models.forecast.one_offs import find_ceiling, without_one_offs
from clv_pipeline.models.forecast.outcome import TAIL, Outcome
from clv_pipeline.models.forecast.posterior_mode import Parameter
from clv_pipeline.models.forecast.purchases import Purchases
from clv_pipeline.models.forecast.renewals import Renewals
from clv_pipeline.models.forecast.schedules import CYCLES, Payments, Schedules
from clv_pipeline.models.forecast.shoppers import BaseForecast, Shoppers
from clv_pipeline.models.history import History
from clv_pipeline.models.level.course import Course
from clv_pipeline.models.level.trading import Trading
from clv_pipeline.models.tuning import Tuning
from clv_pipeline.periods import day_number


@dataclass(frozen=True)
class Scales:
    """What the whole business's state does to each customer's forecast."""

    shoppers: float = 1.0
    """The factor on their revenue that reconciles it with the total. Bills are known too well to be moved."""
    open: float = 1.0
    """The chance that the business trades again."""


class Mixture:
    """Some customers, and the chance that each is of each kind."""

    def __init__(
        self, history: History, covariates: Covariates, schedules: Schedules, trading: Trading
    ) -> None:
        self.history, self.purchases, self.covariates = (
            history,
            Purchases.of(history),
            covariates.columns(history),
        )
        self.shopper = np.ones(len(history))
        self.payers: list[tuple[Bills, np.ndarray, np.ndarray]] = []
        """Per cycle: the bills of those who may be on it, their positions, and their chances."""
        if schedules.priors and len(history):
            payments = Payments(self.purchases)
            chances = schedules.chances(payments)
            chances[1:] *= chances[1:] > 0.01
            self.shopper, *chances = chances / chances.sum(axis=0)
            for cycle, grace, chance in zip(CYCLES, schedules.grace, chances, strict=True):
                if len(who := np.flatnonzero(chance)):
                    self.payers.append(
                        (Bills(cycle, payments, who, self.covariates, trading, grace), who, chance[who])
                    )


@dataclass(frozen=True)
class CustomerModel:
    trading: Trading
    fault: Break | None
    ceiling: float | None
    """The most that a one-off amount counts for."""
    kept: float
    """The share of the amounts that is left after the refunds which they could not absorb."""
    margins: Margins
    covariates: Covariates
    schedules: Schedules
    renewals: dict[str, Renewals]
    """By the name of the cycle."""
    shoppers: Shoppers
    correction: Correction

    @classmethod
    def fit(cls, history: History, trading: Trading, days: int, tuning: Tuning) -> Self:
        """Any history will do: the less it holds, the more the priors decide. `days` is the horizon."""
        fault, ceiling = find_break(history), find_ceiling(history)
        history = without_one_offs(history.since(fault.day) if fault else history, ceiling)
        covariates, schedules = Covariates.fit(history, tuning), Schedules.fit(Purchases.of(history), tuning)
        history = history.knowing(covariates.attributes)
        kinds = Mixture(history, covariates, schedules, trading)
        renewals = {
            bills.cycle.name: Renewals.fit(bills, chance, tuning) for bills, _, chance in kinds.payers
        }
        kept = float(max(history.revenue.sum(), 0) / kinds.purchases.amount.sum()) if len(history) else 1.0

        may_shop = kinds.shopper > 0.01
        some, inputs = (
            history.select(may_shop),
            (kinds.covariates[:, may_shop], kinds.shopper[may_shop], trading),
        )
        shoppers = Shoppers.fit(Purchases.of(some), *inputs, tuning)
        correction = Correction.fit(shoppers, some, *inputs, days, tuning)
        return cls(
            trading,
            fault,
            ceiling,
            kept,
            Margins.fit(history),
            covariates,
            schedules.among(renewals),
            renewals,
            shoppers,
            correction,
        )

    @property
    def converged(self) -> bool:
        curves = [one.curve for one in self.renewals.values()]
        return all(
            one.converged for one in (self.shoppers.buying.estimate, self.shoppers.spend.estimate, *curves)
        )

    def parameters(self) -> list[Parameter]:
        names = [str(one) for one in self.covariates.used]
        cycles = (
            self.renewals[one.name].parameters(one, names) for one in CYCLES if one.name in self.renewals
        )
        shoppers = [*self.shoppers.buying.parameters(names), *self.shoppers.spend.parameters(names)]
        return shoppers + [parameter for cycle in cycles for parameter in cycle]

    def usable(self, history: History) -> History:
        """The part of a history that the model reads."""
        history = history.knowing(self.covariates.attributes)
        return without_one_offs(history.since(self.fault.day) if self.fault else history, self.ceiling)

    def kinds(self, history: History) -> Mixture:
        return Mixture(self.usable(history), self.covariates, self.schedules, self.trading)

    def projection(self, kinds: Mixture, days: int) -> BaseForecast:
        return BaseForecast(self.shoppers, kinds.purchases, kinds.covariates, self.trading, days)

    def outcomes(
        self, kinds: Mixture, days: int, rate: float
    ) -> Iterator[tuple[Outcome, np.ndarray, np.ndarray]]:
        """As shoppers and then on each cycle, with the positions and chances of those who may be of that kind."""
        yield (
            self.correction.outcome(self.projection(kinds, days), rate),
            np.arange(len(kinds.shopper)),
            kinds.shopper,
        )
        for bills, who, chance in kinds.payers:
            yield self.renewals[bills.cycle.name].outcome(bills, days, rate), who, chance

    def predict(self, history: History, days: int, discount_rate: float, scales: Scales) -> pd.DataFrame:
        """A row per customer, for the `days` after the history ends."""
        kinds = self.kinds(history)
        size, parts = len(kinds.history), list(self.outcomes(kinds, days, discount_rate))
        money = [self.kept * scales.shoppers, *[1] * len(kinds.payers)]
        sums, likeliest = np.zeros((5, size)), np.zeros(size)
        for (one, who, chance), scale in zip(parts, money, strict=True):
            figures = [
                one.p_alive,
                one.p_purchase,
                one.purchases,
                scale * one.revenue,
                scale * one.discounted,
            ]
            sums[:, who] += scales.open * chance * figures
        p_alive, p_purchase, count, revenue, discounted = sums

        # The range and the date are those of the kind that a purchase would most likely be of.
        low, high, wait = np.zeros((3, size))
        for (one, who, chance), scale in zip(parts, money, strict=True):
            leads = chance * (one.p_purchase + 1e-6 * one.p_alive) >= likeliest[who]
            likeliest[who[leads]], wait[who[leads]] = (
                (chance * (one.p_purchase + 1e-6 * one.p_alive))[leads],
                one.wait[leads],
            )
            for bound, tail in ((low, 1 - TAIL), (high, TAIL)):
                exceeded = scale * one.exceeded(tail / p_purchase[who].clip(tail))
                bound[who[leads]] = (exceeded * (p_purchase[who] > tail))[leads]

        spend = self.shoppers.spend
        margin = self.margins.of(kinds.history, spend.pseudo_count * spend.typical)
        rows = pd.DataFrame(
            {
                "p_alive": p_alive.clip(max=1),
                "p_purchase": p_purchase.clip(max=1),
                "expected_purchases": count,
                "expected_revenue": revenue,
                "revenue_p10": low,
                "revenue_p90": high,
                "expected_profit": revenue * margin,
                "lifetime_value": discounted * margin,
                "is_recurring": kinds.shopper < 0.5,
                "next_purchase_date": (day_number(history.end) + np.ceil(wait).clip(1, 36_500)).astype(
                    "datetime64[D]"
                ),
            },
            index=kinds.history.customer_id,
        )
        if size < len(history):  # ids that were given up
            nothing = dict.fromkeys(rows.columns[:8], 0.0)
            rows = (
                rows.reindex(history.customer_id)
                .fillna(nothing)
                .assign(is_recurring=lambda r: r["is_recurring"].eq(True))
            )
        return rows.rename_axis("customer_id")

    def expected_revenue(self, history: History, days: int) -> np.ndarray:
        """That column of `predict` before any scale, at half the work, for a history that is all `usable`."""
        kinds = self.kinds(history)
        revenue = self.kept * kinds.shopper * self.correction.hurdle(self.projection(kinds, days)).revenue
        for bills, who, chance in kinds.payers:
            revenue[who] += chance * self.renewals[bills.cycle.name].outcome(bills, days, 0).revenue
        return revenue

    def by_day(self, history: History, horizon: int, days: int) -> tuple[np.ndarray, np.ndarray]:
        """Per day from tomorrow: the revenue of all these shoppers, and that of the recurring payers."""
        kinds, payers = self.kinds(history), np.zeros(days)
        projection = self.projection(kinds, horizon)
        base, revenue = Hurdle.of(projection), self.correction.hurdle(projection).revenue
        shoppers = projection.by_day(kinds.shopper * revenue / base.revenue, max(days, horizon))
        shoppers *= (
            kinds.shopper @ revenue / max(shoppers[:horizon].sum(), 1e-300) if shoppers[:horizon].any() else 1
        )
        for bills, _, chance in kinds.payers:
            payers += self.renewals[bills.cycle.name].by_day(bills, chance, days)
        return self.kept * shoppers[:days], payers

    def with_leaving(self, factor: float) -> Self:
        """With everybody's risk of leaving multiplied from tomorrow on."""
        renewals = {name: replace(one, leaving=factor) for name, one in self.renewals.items()}
        return replace(self, shoppers=replace(self.shoppers, leaving=factor), renewals=renewals)

    def in_even_times(self) -> Self:
        """Without the level and the correction, which are about today's customers and the months ahead."""
        shoppers = replace(self.shoppers, pace=Course(), spend=replace(self.shoppers.spend, prices=Course()))
        return replace(self, trading=Trading(), shoppers=shoppers, correction=Correction())
