"""What a scenario makes of the forecast, measured on a sample of customers."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from clv_pipeline.models.revenue.scenarios import Scenario
from clv_pipeline.report import facts
from clv_pipeline.steps.context import Context
from clv_pipeline.steps.forecast import sample, stored_model

SCENARIO_CUSTOMERS = 5_000
KEPT_SCENARIOS = 200


class Levers:
    def __init__(self, context: Context, days: int) -> None:
        model, drawn = stored_model(context), sample(context, context.as_of, SCENARIO_CUSTOMERS)
        customers = model.usable(context.described(drawn, model.covariates.attributes))
        horizon = context.settings.horizon.days_after(context.as_of)
        self._worth = facts.customer_totals(context.con)["worth"] or 0
        self._factors = lru_cache(KEPT_SCENARIOS)(
            lambda scenario: scenario.factors(model, customers, horizon, days)
        )
        self._lifetime = lru_cache(KEPT_SCENARIOS)(
            lambda scenario: scenario.on_lifetime_value(
                model, customers, horizon, context.settings.discount_rate
            )
        )

    def effect(self, scenario: Scenario) -> tuple[np.ndarray, float]:
        """The factors on each part's daily revenue, and the change in today's customers' lifetime value."""
        of_todays = replace(scenario, new_customers=0)
        return self._factors(scenario), self._worth * (
            self._lifetime(of_todays) - 1 if of_todays.changes else 0
        )
