"""Carrying scores from the season that the model learnt to the season ahead. The paper's window is a whole year."""

from datetime import date
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from clv_pipeline.models.forecast.customers import CustomerModel
from clv_pipeline.models.history import History
from clv_pipeline.models.level.business import Business
from clv_pipeline.models.tuning import Tuning
from clv_pipeline.models.two_stage.window import Window
from clv_pipeline.periods import DAY, day_number, month_numbers

SEASON_CUSTOMERS = 10_000


class SeasonShift(BaseModel):
    """How much busier the window ahead is than the one before, by the forecast's monthly factors."""

    purchases: float = 1.0
    revenue: float = 1.0

    @classmethod
    def learn(cls, history: History, window: Window) -> Self:
        if window.is_whole_years(history.end):
            return cls()
        sample = history.sample(SEASON_CUSTOMERS)
        shoppers = CustomerModel.fit(sample, Business.of(sample).trading, 1, Tuning(replays=0)).shoppers
        pace, prices = shoppers.pace.season, shoppers.spend.prices.season

        def level(season: np.ndarray, before: date, last: date) -> float:
            months = month_numbers(day_number(before) + 1, day_number(last)) % 12
            return season[months[window.adjustments.is_open(before + DAY, last)]].mean()

        purchases, revenue = (
            level(season, history.end, window.length.end_after(history.end))
            / level(season, window.reference, history.end)
            for season in (pace, pace * prices)
        )
        return cls(purchases=purchases, revenue=revenue)

    def apply(self, scores: pd.DataFrame) -> pd.DataFrame:
        """The chance of a purchase moves as that of a Poisson count does, and expected profit in proportion."""
        before = scores["p_purchase"].to_numpy()
        after = 1 - (1 - before) ** self.purchases
        share = np.divide(before, after, out=np.full(len(after), 1 / self.purchases), where=after > 0)
        profit = scores["conditional_profit"] * share * self.revenue
        return scores.assign(p_purchase=after, conditional_profit=profit, expected_profit=after * profit)
