"""The models on their own, with scikit-learn's conventions: they clone, and fitted attributes end in `_`.

`sales` is a tidy pandas, Polars, Arrow or DuckDB frame with the columns customer_id, date and amount, and
cost, quantity, plan, channel, country, product and category if known.
For anything less tidy, or for checks and backtests, use `analyze`.

scikit-learn and XGBoost are imported only by the methods that need them, so that `ValueForecast` starts quickly.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaln

from clv_pipeline.common.frames import Frame, as_pandas, period_ends
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.dimensions import ATTRIBUTES, OF_LINES
from clv_pipeline.models import bgbb
from clv_pipeline.models.adjustments import Adjustments
from clv_pipeline.models.batches import score_each
from clv_pipeline.models.conventions import Estimator
from clv_pipeline.models.forecaster import Forecaster, sample_size
from clv_pipeline.models.history import History
from clv_pipeline.models.level.business import Business
from clv_pipeline.models.sbg import churn, fit_sbg
from clv_pipeline.models.threads import one_thread
from clv_pipeline.models.two_stage.features import no_attributes
from clv_pipeline.models.two_stage.samples import SAMPLED_CUSTOMERS, draw_samples
from clv_pipeline.models.two_stage.window import Window
from clv_pipeline.periods import MONTH, Calendar
from clv_pipeline.settings import Settings


class BGBB(bgbb.BGBB, Estimator):
    __doc__ = bgbb.BGBB.__doc__

    def fit(self, rf_matrix: Frame, *, closed: Sequence[int] = ()) -> Self:
        return super().fit(as_pandas(rf_matrix), closed=closed)


class _OnSales(Estimator):
    """A customer's forecast must not depend on who else is in the frame, so the business's dates come from `fit`."""

    def _fitting(self, sales: Frame, as_of: date | str | None) -> History:
        history = _history(sales)
        self.first_day_, self.last_day_ = history.start, history.end
        return _until(history, as_of)

    def _scoring(self, sales: Frame, as_of: date | str | None) -> History:
        self._require_fit()
        history = _history(sales)
        return _until(
            replace(history, start=min(history.start, self.first_day_), end=max(history.end, self.last_day_)),
            as_of,
        )


class ValueForecast(_OnSales):
    """The forecast behind `customer_value`."""

    def __init__(self, horizon: str = "12 months", discount_rate: float = 0.1) -> None:
        self.horizon = horizon
        self.discount_rate = discount_rate

    def fit(self, sales: Frame, y: None = None, *, as_of: date | str | None = None) -> Self:
        return self._fit(self._fitting(sales, as_of))

    def predict(self, sales: Frame, *, as_of: date | str | None = None) -> pd.DataFrame:
        """A row per customer, for the horizon after `as_of`, which defaults to the last date seen here or by `fit`."""
        return _scores(self._scoring(sales, as_of), self.model_.predict).sort_index()

    def fit_predict(self, sales: Frame, y: None = None, *, as_of: date | str | None = None) -> pd.DataFrame:
        """The same as `fit` and then `predict`, but the sales are added up only once."""
        history = self._fitting(sales, as_of)
        with ThreadPoolExecutor(1) as pool:  # the fit leaves a core free to sort the ids
            order = pool.submit(history.customer_id.argsort)
            return _scores(history, self._fit(history).model_.predict).take(order.result())

    def _fit(self, history: History) -> Self:
        settings = Settings.parse(self.get_params())
        sample = history.sample(sample_size(len(history), len(history.day)))
        self.model_ = Forecaster(settings.discount_rate, business=Business.of(history)).fit(
            sample, settings.horizon
        )
        self.parameters_ = pd.DataFrame(self.model_.customers_.parameters()).set_index("name")
        return self


class ShiftedBetaGeometric(Estimator):
    """Fader and Hardie's (2007) model of subscribers, whose retention rises with their tenure.

    model = ShiftedBetaGeometric().fit([1000, 631, 468, 382, 326])
    model.survival(12)
    """

    def fit(self, survivors: ArrayLike, y: None = None) -> Self:
        """From how many of one cohort there were at the start, and after each renewal. Shares will do."""
        left = np.asarray(pd.to_numeric(pd.Series(survivors), errors="coerce"), float)
        if len(left) < 3 or not (
            (left >= 0).all() and (np.diff(left) <= 0).all() and np.inf > left[0] > left[-1]
        ):
            raise ClvError(
                "Give the cohort's size and what was left after at least two renewals, never rising, with some lost."
            )
        # So many subscribers, under so wide a prior, give the maximum of the likelihood.
        left = left * 1e8 / left[0]
        self.alpha_, self.beta_ = np.exp(
            fit_sbg(-np.diff(left), left[1:], np.array([(0, 10), (0, 10)])).values
        )
        return self

    def retention(self, renewals: ArrayLike) -> np.ndarray:
        """The share who go on at the first, second or later renewal, of those who get to it."""
        self._require_fit()
        return 1 - churn(np.array([self.alpha_, self.beta_]), np.asarray(renewals) - 1)

    def survival(self, renewals: ArrayLike) -> np.ndarray:
        """The share of a cohort that is left after so many renewals."""
        self._require_fit()
        return np.exp(
            betaln(self.alpha_, self.beta_ + np.asarray(renewals)) - betaln(self.alpha_, self.beta_)
        )


class TwoStageProfit(_OnSales):
    """The probability of a purchase times the profit given one, learned from the last `horizon` of the sales.

    On short histories the window is shortened: `window_` is the span that the predictions cover.
    """

    def __init__(self, horizon: str = "12 months") -> None:
        self.horizon = horizon

    def fit(self, sales: Frame, y: None = None, *, as_of: date | str | None = None) -> Self:
        from clv_pipeline.models.two_stage.model import TwoStageModel

        horizon = Settings.parse(self.get_params()).horizon
        everyone = self._fitting(sales, as_of)
        history = everyone.sample(SAMPLED_CUSTOMERS)
        adjustments = Adjustments.fit(history, Business.of(everyone).trading)
        window = Window.choose(history.start, history.end, horizon, Calendar(MONTH), adjustments)
        samples = draw_samples(history, no_attributes(history), window)
        self.model_ = TwoStageModel().fit(samples, window).learn_season(history)
        self.window_ = str(window.length)
        return self

    def predict(self, sales: Frame, *, as_of: date | str | None = None) -> pd.DataFrame:
        scores = _scores(
            self._scoring(sales, as_of), lambda batch: self.model_.score(batch, no_attributes(batch))
        )
        return scores.set_index("customer_id").sort_index()


class RFMSegments(Estimator):
    """K-Means on log-scaled recency_days, frequency and monetary. Segments count from 1, by rising spend."""

    def __init__(self, segments: int | str = 6) -> None:
        self.segments = segments

    def fit(self, rfm: Frame, y: None = None) -> Self:
        from clv_pipeline.models.segments.kmeans import PeriodSegments

        self.model_ = PeriodSegments(Settings.parse(self.get_params()).segments).partial_fit(_rfm(rfm))
        self.labels_ = self.predict(rfm)
        return self

    def predict(self, rfm: Frame) -> np.ndarray:
        self._require_fit()
        return self.model_.predict(_rfm(rfm))

    def fit_predict(self, rfm: Frame, y: None = None) -> np.ndarray:
        return self.fit(rfm).labels_

    def __sklearn_tags__(self) -> Any:
        return replace(super().__sklearn_tags__(), estimator_type="clusterer")


def _scores(history: History, score: Callable[[History], pd.DataFrame]) -> pd.DataFrame:
    with one_thread():  # the batches keep the cores busy
        return pd.concat(score_each(score, history.batches()))


def _require(frame: pd.DataFrame, columns: list[str], complete: list[str]) -> None:
    if missing := [name for name in columns if name not in frame]:
        raise ClvError(
            f"The DataFrame needs the columns {', '.join(columns)}, and lacks {', '.join(missing)}."
        )
    if frame.empty:
        raise ClvError("The DataFrame has no rows.")
    if gaps := [name for name in complete if frame[name].isna().any()]:
        raise ClvError(f"The DataFrame has missing values in {', '.join(gaps)}.")


def _history(sales: Frame) -> History:
    sales = as_pandas(sales)
    _require(
        sales,
        ["customer_id", "date", "amount"],
        complete=[name for name in ("date", "amount", "cost") if name in sales],
    )
    dates = period_ends(sales["date"])
    try:
        if dates.dtype.kind != "M" or not isinstance(dates.dtype, np.dtype):
            dates = pd.to_datetime(dates, format="ISO8601", cache=False).dt.tz_localize(None)
    except (TypeError, ValueError):
        raise ClvError("The date column must hold dates, or text such as 2024-12-31.") from None
    sales = sales.assign(date=dates)
    history = History.from_sales(sales)
    if not (known := [name for name in (*ATTRIBUTES, *OF_LINES) if name in sales]):
        return history
    bought = sales[sales["amount"] > 0].sort_values(
        ["date", "amount", *known], ascending=[True, False, *[True] * len(known)]
    )
    firsts = bought.drop_duplicates("customer_id")
    firsts = (
        firsts.set_index(firsts["customer_id"].astype(str))[known]
        .reindex(history.customer_id)
        .astype("string")
    )
    return replace(history, attributes=firsts.rename(columns={name: f"first_{name}" for name in OF_LINES}))


def _until(history: History, as_of: date | str | None) -> History:
    history = history if as_of is None else history.until(pd.Timestamp(as_of).date())
    if not len(history):
        raise ClvError(f"No customer has a purchase up to {history.end}.")
    return history


def _rfm(frame: Frame) -> np.ndarray:
    frame = as_pandas(frame)
    columns = ["recency_days", "frequency", "monetary"]
    _require(frame, columns, complete=columns)
    if (frame["frequency"] < 1).any():
        raise ClvError("Segments are for buyers: leave out the rows whose frequency is 0.")
    return frame[columns].to_numpy(float)
