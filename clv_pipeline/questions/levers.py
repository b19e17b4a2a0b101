"""What a scenario makes of the forecast, measured on a sample of customers."""

from collections.abc import Callable
from dataclasses import fields
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from clv_pipeline.models.forecast.customers import CustomerModel
from clv_pipeline.models.history import History
from clv_pipeline.models.revenue.scenarios import Scenario
from clv_pipeline.report import facts
from clv_pipeline.steps.context import Context
from clv_pipeline.steps.forecast import sample, stored_model

SCENARIO_CUSTOMERS = 5_000
KEPT_MODELS = 20


class Levers:
    def __init__(self, context: Context, days: int) -> None:
        model, drawn = stored_model(context), sample(context, context.as_of, SCENARIO_CUSTOMERS)
        self._model = _MemoizedModel(**{field.name: getattr(model, field.name) for field in fields(model)})
        self._customers = model.usable(context.described(drawn, model.covariates.attributes))
        self._horizon, self._days = context.settings.horizon.days_after(context.as_of), days
        self._rate = context.settings.discount_rate
        self._worth = facts.customer_totals(context.con)["worth"] or 0

    def effect(self, scenario: Scenario) -> tuple[np.ndarray, float]:
        """The factors on each part's daily revenue, and the change in today's customers' lifetime value."""
        factors = scenario.factors(self._model, self._customers, self._horizon, self._days)
        lifetime = scenario.on_lifetime_value(self._model, self._customers, self._horizon, self._rate)
        return factors, self._worth * (lifetime - 1)


class _MemoizedModel(CustomerModel):
    """Every lever asks the same of the same sample, and only retention changes the model that is asked."""

    def with_leaving(self, factor: float) -> Self:
        return self if factor == 1 else self._changed(factor)

    def predict(self, history: History, *given: Any) -> Any:
        return self._once(super().predict, history, given)

    def by_day(self, history: History, *given: Any) -> Any:
        return self._once(super().by_day, history, given)

    @cached_property
    def _changed(self) -> Callable[[float], Self]:
        return lru_cache(KEPT_MODELS)(super().with_leaving)

    @cached_property
    def _answers(self) -> dict[tuple[str, int, str], tuple[History, Any]]:
        return {}

    def _once(self, method: Callable[..., Any], history: History, given: tuple[Any, ...]) -> Any:
        key = method.__name__, id(history), repr(given)
        if key not in self._answers:  # the history is kept too, so that no other can take its id
            self._answers[key] = history, method(history, *given)
        return self._answers[key][1]
