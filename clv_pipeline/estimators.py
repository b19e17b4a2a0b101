"""The models on their own, with scikit-learn's conventions: they clone, and fitted attributes end in `_`.

`sales` is a tidy DataFrame with the columns customer_id, date and amount, and cost and quantity if known.
For anything less tidy, or for checks and backtests, use `analyze`.
"""

from datetime import date
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from clv_pipeline.errors import ClvError
from clv_pipeline.models import bgbb
from clv_pipeline.models.batches import score_each
from clv_pipeline.models.forecast import Forecaster, sample_size
from clv_pipeline.models.forecast.trading import Trading
from clv_pipeline.models.history import History
from clv_pipeline.models.segments.kmeans import PeriodSegments
from clv_pipeline.models.two_stage.model import TwoStageModel
from clv_pipeline.models.two_stage.samples import SAMPLED_CUSTOMERS, draw_samples
from clv_pipeline.models.two_stage.window import Window
from clv_pipeline.periods import MONTH, Calendar
from clv_pipeline.settings import Settings


class BGBB(bgbb.BGBB, BaseEstimator):
    __doc__ = bgbb.BGBB.__doc__


class ValueForecast(BaseEstimator):
    """The forecast behind `customer_value`."""

    def __init__(self, horizon: str = "12 months", discount_rate: float = 0.1) -> None:
        self.horizon = horizon
        self.discount_rate = discount_rate

    def fit(self, sales: pd.DataFrame, y: None = None, *, as_of: date | str | None = None) -> Self:
        settings = Settings.parse(self.get_params())
        history = _history(sales, as_of)
        sample = history.sample(sample_size(len(history), len(history.day)))
        forecaster = Forecaster(settings.horizon, settings.discount_rate).fit(sample)
        self.model_ = forecaster.update_trading(Trading.of(history))
        return self

    def predict(self, sales: pd.DataFrame, *, as_of: date | str | None = None) -> pd.DataFrame:
        """A row per customer, for the horizon after `as_of`, which defaults to the last date in `sales`."""
        check_is_fitted(self)
        return pd.concat(score_each(self.model_.predict, _history(sales, as_of).batches())).sort_index()


class TwoStageProfit(BaseEstimator):
    """The probability of a purchase times the profit given one, learned from the last `horizon` of the sales.

    On short histories the window is shortened: `window_` is the span that the predictions cover.
    """

    def __init__(self, horizon: str = "12 months") -> None:
        self.horizon = horizon

    def fit(self, sales: pd.DataFrame, y: None = None, *, as_of: date | str | None = None) -> Self:
        horizon = Settings.parse(self.get_params()).horizon
        history = _history(sales, as_of).sample(SAMPLED_CUSTOMERS)
        window = Window.choose(history.start, history.end, horizon, Calendar(MONTH))
        samples = draw_samples(history, _no_attributes(history), window)
        self.model_ = TwoStageModel().fit(samples, window).learn_season(history)
        self.window_ = str(window.length)
        return self

    def predict(self, sales: pd.DataFrame, *, as_of: date | str | None = None) -> pd.DataFrame:
        check_is_fitted(self)
        batches = _history(sales, as_of).batches()
        scores = score_each(lambda batch: self.model_.score(batch, _no_attributes(batch)), batches)
        return pd.concat(scores).set_index("customer_id").sort_index()


class RFMSegments(ClusterMixin, BaseEstimator):
    """K-Means on log-scaled recency_days, frequency and monetary. Segments count from 1, by rising spend."""

    def __init__(self, segments: int | str = 6) -> None:
        self.segments = segments

    def fit(self, rfm: pd.DataFrame, y: None = None) -> Self:
        self.model_ = PeriodSegments(Settings.parse(self.get_params()).segments).partial_fit(_rfm(rfm))
        self.labels_ = self.predict(rfm)
        return self

    def predict(self, rfm: pd.DataFrame) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict(_rfm(rfm))


def _require(frame: pd.DataFrame, columns: list[str], complete: list[str]) -> None:
    if missing := [name for name in columns if name not in frame]:
        raise ClvError(
            f"The DataFrame needs the columns {', '.join(columns)}, and lacks {', '.join(missing)}."
        )
    if frame.empty:
        raise ClvError("The DataFrame has no rows.")
    if gaps := [name for name in complete if frame[name].isna().any()]:
        raise ClvError(f"The DataFrame has missing values in {', '.join(gaps)}.")


def _history(sales: pd.DataFrame, as_of: date | str | None) -> History:
    _require(
        sales,
        ["customer_id", "date", "amount"],
        complete=[name for name in ("date", "amount", "cost") if name in sales],
    )
    dates = (
        sales["date"].dt.to_timestamp() if isinstance(sales["date"].dtype, pd.PeriodDtype) else sales["date"]
    )
    try:
        days = pd.to_datetime(dates, format="ISO8601", cache=False).dt.tz_localize(None)
    except (TypeError, ValueError):
        raise ClvError("The date column must hold dates, or text such as 2024-12-31.") from None
    history = History.from_sales(
        sales.assign(date=days), None if as_of is None else pd.Timestamp(as_of).date()
    )
    if not len(history):
        raise ClvError(f"No customer has a purchase up to {history.end}.")
    return history


def _no_attributes(history: History) -> pd.DataFrame:
    return pd.DataFrame(index=range(len(history)))


def _rfm(frame: pd.DataFrame) -> np.ndarray:
    columns = ["recency_days", "frequency", "monetary"]
    _require(frame, columns, complete=columns)
    if (frame["frequency"] < 1).any():
        raise ClvError("Segments are for buyers: leave out the rows whose frequency is 0.")
    return frame[columns].to_numpy(float)
