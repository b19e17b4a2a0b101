"""The table that the model learns from: features at the reference date, outcomes in the window after it."""

import numpy as np
import pandas as pd

from clv_pipeline.models.history import History
from clv_pipeline.models.two_stage.features import (
    POSTCODE,
    PostcodeUsage,
    customer_features,
    in_units,
)
from clv_pipeline.models.two_stage.sampling import assign_roles
from clv_pipeline.models.two_stage.window import Window

SAMPLED_CUSTOMERS = 60_000
"""The most customers that samples are drawn from."""


def draw_samples(history: History, attributes: pd.DataFrame, window: Window) -> pd.DataFrame:
    """One row per customer known by the reference date, with their role.

    `attributes` has one row per customer of the history, in its order.
    """
    reference = window.reference
    known, base = history.known_by(reference), history.until(reference)
    features = customer_features(base, attributes[known], window)
    purchased = history.total(history.is_purchase, after=reference)[known] > 0

    spending = features["spending_last_window"].to_numpy()
    order = np.argsort(in_units(spending, np.abs(spending).sum() / max(len(base), 1) or 1), kind="stable")
    role, stage_2_role = (roles[np.argsort(order)] for roles in assign_roles(purchased[order]))

    outcomes = pd.DataFrame(
        {
            "reference_date": reference,
            "window_length": str(window.length),
            "customer_id": base.customer_id,
            "role": role,
            "stage_2_role": stage_2_role,
            "purchased": purchased,
            "profit": history.total(window.adjustments.amounts(history).profit, after=reference)[known],
        }
    )
    samples = outcomes.join(features)
    if POSTCODE in samples:
        return samples.join(PostcodeUsage.learn(samples[role != "test"]).features(samples[POSTCODE]))
    return samples
