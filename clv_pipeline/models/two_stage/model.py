"""The two stages joined: steps 1 to 5 and equations 2 to 6 of the paper."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.optimize import brentq

from clv_pipeline.errors import NotEnoughData
from clv_pipeline.models.history import History
from clv_pipeline.models.threads import one_thread
from clv_pipeline.models.two_stage.features import (
    ATTRIBUTE_PREFIXES,
    MONEY,
    POSTCODE,
    SALES_FEATURES,
    PostcodeUsage,
    customer_features,
    in_units,
)
from clv_pipeline.models.two_stage.learners import require_xgboost
from clv_pipeline.models.two_stage.retransformation import Retransformation, log_profit
from clv_pipeline.models.two_stage.sampling import FEWEST_OF_AN_OUTCOME, correct_prior
from clv_pipeline.models.two_stage.season import SeasonShift
from clv_pipeline.models.two_stage.stage import STAGE_1, STAGE_2, Stage
from clv_pipeline.models.two_stage.window import Window

BALANCED_RATE = 0.5
UNITS_IN_MEDIAN_PROFIT = 50
"""The paper adds $1 before taking logs, to profits whose median is $50. We do the same in any currency."""
LARGE_CUSTOMER_QUANTILE = 0.95
LARGE_CUSTOMER_SLOPES = (0.5, 1.5)
"""The slope rests on a few customers, so it may not stray far from proportion."""


class Encoding(BaseModel):
    """What both stages do to the features first: count money in units, and add postcode-level usage."""

    window: Window
    unit: float
    postcodes: PostcodeUsage | None = None

    @classmethod
    def learn(cls, samples: pd.DataFrame, window: Window) -> Self:
        profits = samples["profit"][samples["purchased"] & (samples["profit"] > 0)]
        if profits.empty:
            raise NotEnoughData("no purchaser made a profit in the two-stage model's prediction window")
        encoding = cls(window=window, unit=profits.median() / UNITS_IN_MEDIAN_PROFIT)
        if POSTCODE in samples:
            encoding.postcodes = PostcodeUsage.learn(encoding.apply(samples))
        return encoding

    def apply(self, features: pd.DataFrame) -> pd.DataFrame:
        attributes = sorted(name for name in features if name.startswith(ATTRIBUTE_PREFIXES))
        money = {name: in_units(features[name].to_numpy(), self.unit) for name in MONEY}
        encoded = features[SALES_FEATURES + attributes].assign(**money)
        return encoded.join(self.postcodes.features(features[POSTCODE])) if self.postcodes else encoded


class PurchaseModel(BaseModel):
    """Model 1: the probability of at least one purchase in the window."""

    encoding: Encoding
    stage: Stage
    prior: float
    """Equation 4's natural rate, nudged so that the probabilities add up to the number of purchasers."""
    season: SeasonShift = SeasonShift()

    @classmethod
    def learn(cls, encoding: Encoding, samples: pd.DataFrame) -> Self:
        purchased, role = samples["purchased"].to_numpy(), samples["role"].to_numpy()
        encoded = encoding.apply(samples)
        if np.sum(~purchased & (role == "train")) < FEWEST_OF_AN_OUTCOME // 4:
            stage = Stage.constant(BALANCED_RATE, np.array([0, 1]))  # nearly everybody buys
        else:
            stage = Stage.learn(encoded, purchased, role, STAGE_1)
        scored, rate = stage.predict(encoded), (purchased.sum() + 0.5) / (len(samples) + 1)
        prior = brentq(lambda p: correct_prior(scored, p, BALANCED_RATE).mean() - rate, 1e-12, 1 - 1e-12)
        return cls(encoding=encoding, stage=stage, prior=prior)

    def predict(self, encoded: pd.DataFrame) -> np.ndarray:
        return correct_prior(self.stage.predict(encoded), self.prior, BALANCED_RATE)


class ProfitModel(BaseModel):
    """Model 2: the profit in the window, given a purchase.

    Neither learner can follow customers far larger than most. Those who spent over `large_spending` in the
    last window are therefore scaled down to it for training, and their prediction grows in a straight line
    with that spending. So one giant cannot inflate everybody else's prediction.
    """

    stage: Stage
    retransformation: Retransformation
    large_spending: float
    large_slope: float
    """The line's slope, chosen to give the right total. At 1, twice the spending means twice the profit."""

    @classmethod
    def learn(cls, purchase: PurchaseModel, samples: pd.DataFrame) -> Self:
        encoded = purchase.encoding.apply(samples)
        spending = encoded["spending_last_window"][samples["purchased"]]
        large_spending = max(spending.quantile(LARGE_CUSTOMER_QUANTILE), UNITS_IN_MEDIAN_PROFIT)
        profit = in_units(samples["profit"].to_numpy(), purchase.encoding.unit)
        excess = _excess(encoded, large_spending)
        scaled_profit = profit / (1 + excess)
        target = log_profit(scaled_profit)
        stage = Stage.learn(encoded, target, samples["stage_2_role"].to_numpy(), STAGE_2)

        scored, probability = stage.predict(encoded), purchase.predict(encoded)
        equation_5 = Retransformation(variance=stage.validation_ase[stage.winner], ceiling=target.max())
        retransformation = equation_5.corrected(scored, probability, scaled_profit)
        expected = probability * retransformation.apply(scored)
        slope = (profit.sum() - expected.sum()) / (expected @ excess) if expected @ excess else 1.0
        slope = np.clip(slope, *LARGE_CUSTOMER_SLOPES)
        return cls(
            stage=stage, retransformation=retransformation, large_spending=large_spending, large_slope=slope
        )

    def predict(self, encoded: pd.DataFrame) -> np.ndarray:
        """In the encoding's units."""
        size = 1 + self.large_slope * _excess(encoded, self.large_spending)
        return self.retransformation.apply(self.stage.predict(encoded)) * size


def _excess(encoded: pd.DataFrame, large_spending: float) -> np.ndarray:
    return np.asarray(np.maximum(encoded["spending_last_window"].to_numpy() / large_spending - 1, 0))


class TwoStageModel:
    """Expected profit as the probability of a purchase times the profit given one (equation 2)."""

    purchase_: PurchaseModel
    profit_: ProfitModel

    def fit(self, samples: pd.DataFrame, window: Window) -> Self:
        """Learn from the rows of `draw_samples`. Those of the test set are dropped unread."""
        require_xgboost()
        samples = samples[samples["role"] != "test"].sort_values("customer_id", ignore_index=True)
        empty = [name for name in samples if samples[name].isna().all() and name not in SALES_FEATURES]
        samples = samples.drop(columns=empty)
        with one_thread():
            self.purchase_ = PurchaseModel.learn(Encoding.learn(samples, window), samples)
            self.profit_ = ProfitModel.learn(self.purchase_, samples)
        return self

    def learn_season(self, history: History) -> Self:
        """Let `score` allow for the season. `history` ends where the window that was learnt does."""
        with one_thread():
            self.purchase_.season = SeasonShift.learn(history, self.purchase_.encoding.window)
        return self

    def predict(self, features: pd.DataFrame) -> pd.DataFrame:
        """p_purchase, conditional_profit and expected_profit for each row of features, in the window learnt."""
        encoding = self.purchase_.encoding
        encoded = encoding.apply(features)
        probability, profit = self.purchase_.predict(encoded), self.profit_.predict(encoded) * encoding.unit
        return pd.DataFrame(
            {
                "p_purchase": probability,
                "conditional_profit": profit,
                "expected_profit": probability * profit,
            },
            index=features.index,
        )

    def score(self, history: History, attributes: pd.DataFrame) -> pd.DataFrame:
        """`predict` for the window after the history's end, for customers seen in training or not."""
        features = customer_features(history, attributes, self.purchase_.encoding.window)
        return self.purchase_.season.apply(self.predict(features)).assign(customer_id=history.customer_id)

    def to_json(self) -> tuple[str, str]:
        """The two stages as plain data: reading them back runs no code."""
        return self.purchase_.model_dump_json(), self.profit_.model_dump_json()

    @classmethod
    def from_json(cls, purchase: str, profit: str) -> Self:
        model = cls()
        model.purchase_ = PurchaseModel.model_validate_json(purchase)
        model.profit_ = ProfitModel.model_validate_json(profit)
        return model
