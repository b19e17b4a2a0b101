"""From features to a learner's inputs: the best transform of each, then tree imputation (section 3.2.1)."""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.special import chdtrc

from clv_pipeline.models.two_stage.features import ATTRIBUTE_PREFIXES, COUNTS, MONEY
from clv_pipeline.models.two_stage.learners import Examples, Trees

CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "none": lambda x: x,
    "log": np.log1p,
    "square root": np.sqrt,
    "inverse": lambda x: 1 / (1 + x),
    "square": np.square,
}
PRIOR_ROWS = 20
"""A group's effect is shrunk as if it also held this many average customers."""
FEWEST_ROWS = 10
PREDICTORS = [name for name in COUNTS + MONEY if name != "first_quantity"]
"""What the imputing trees split on: the features that never have gaps."""


class Curve(BaseModel):
    """A number, held within the range seen in training, measured from its low end and bent."""

    name: str
    low: float
    high: float
    unit: float

    def apply(self, values: pd.Series) -> np.ndarray:
        return CURVES[self.name](
            (np.clip(values.to_numpy(float), self.low, self.high) - self.low) / self.unit
        )


class Bins(BaseModel):
    """A number, replaced by its quartile's effect on the target."""

    name: Literal["bins"] = "bins"
    edges: list[float]
    effects: list[float]

    def apply(self, values: pd.Series) -> np.ndarray:
        numbers = values.to_numpy(float)
        return np.where(
            np.isnan(numbers), np.nan, np.array(self.effects)[np.searchsorted(self.edges, numbers)]
        )


class Levels(BaseModel):
    """A category, replaced by its effect on the target. Rare and new categories have none."""

    name: Literal["levels"] = "levels"
    levels: dict[str, float]

    def apply(self, values: pd.Series) -> np.ndarray:
        codes, distinct = pd.factorize(values)
        return np.array([*(self.levels.get(level, 0.0) for level in distinct.tolist()), np.nan])[codes]


Transform = Curve | Bins | Levels


def best_transform(values: pd.Series, target: np.ndarray) -> Transform:
    """The transform with the highest R² against the target. `values` vary and have no gaps."""
    if not pd.api.types.is_numeric_dtype(values):
        codes, names = pd.factorize(values, sort=True)
        effects, is_known = _effects(codes, len(names), target)
        return Levels(levels=dict(zip(names[is_known].tolist(), effects[is_known], strict=True)))
    numbers = values.to_numpy(float)
    low, high = numbers.min(), numbers.max()
    unit = np.median(numbers[numbers > low]) - low
    curves: list[Transform] = [Curve(name=name, low=low, high=high, unit=unit) for name in CURVES]
    if ((numbers == low) | (numbers == high)).all():
        return curves[0]
    edges = np.unique(np.quantile(numbers, [0.25, 0.5, 0.75]))
    effects, _ = _effects(np.searchsorted(edges, numbers), len(edges) + 1, target)
    bins = Bins(edges=edges.tolist(), effects=effects.tolist())
    return max([*curves, bins], key=lambda transform: _r_squared(transform.apply(values), target))


def _luck(transform: Transform, column: np.ndarray, target: np.ndarray) -> float:
    """The chance that noise would fit as well. Its n R² is chi-squared, and grows with its number of groups."""
    groups = len(transform.levels) if isinstance(transform, Levels) else min(len(np.unique(column)), 4)
    return float(chdtrc(max(groups - 1, 1), len(target) * _r_squared(column, target)))


def _effects(groups: np.ndarray, count: int, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group's effect, and whether it has enough rows to have one."""
    sizes, sums = np.bincount(groups, minlength=count), np.bincount(groups, target - target.mean(), count)
    is_known = sizes >= FEWEST_ROWS
    return np.where(is_known, sums / (sizes + PRIOR_ROWS), 0), is_known


def _r_squared(x: np.ndarray, y: np.ndarray) -> float:
    x, y = x - x.mean(), y - y.mean()
    return float((x @ y) ** 2 / ((x @ x) * (y @ y) or 1))


class Input(BaseModel):
    """One feature, transformed and standardised, with a tree to fill its gaps if it can have any."""

    feature: str
    transform: Transform
    mean: float
    deviation: float
    imputer: Trees | None

    @classmethod
    def learn(
        cls, feature: pd.Series, predictors: np.ndarray, target: np.ndarray, most_luck: float
    ) -> Self | None:
        """None if the feature says nothing about these customers, or fits no better than by `most_luck`."""
        name, known = str(feature.name), pd.notna(feature.array)
        values = feature if known.all() else feature[known]
        if len(values) < FEWEST_ROWS or values.nunique() < 2:
            return None
        transform = best_transform(values, target[known].astype(float))
        column = transform.apply(values)
        if np.ptp(column) == 0 or _luck(transform, column, target[known]) > most_luck:
            return None
        mean, deviation = column.mean(), column.std()
        imputer = None
        if name not in PREDICTORS:
            imputer = Trees.single(Examples(predictors[known], (column - mean) / deviation))
        return cls(feature=name, transform=transform, mean=mean, deviation=deviation, imputer=imputer)


def learn_inputs(features: pd.DataFrame, target: np.ndarray) -> list[Input]:
    """An attribute must fit better than noise does once in twenty times or, if there are more, once among them all."""
    predictors = _predictors(features)
    attributes = [name for name in features if name.startswith(ATTRIBUTE_PREFIXES)]
    most_luck = dict.fromkeys(attributes, 1 / max(len(attributes), 20))
    learnt = (
        Input.learn(values, predictors, target, most_luck.get(name, 1)) for name, values in features.items()
    )
    return [one for one in learnt if one]


def input_matrix(inputs: list[Input], features: pd.DataFrame) -> np.ndarray:
    """One column per input, with no gaps."""
    matrix = np.empty((len(inputs), len(features)), np.float32)
    predictors = _predictors(features)
    for column, one in zip(matrix, inputs, strict=True):
        column[:] = (one.transform.apply(features[one.feature]) - one.mean) / one.deviation
        gaps = np.isnan(column)
        if one.imputer and gaps.any():
            column[gaps] = one.imputer.predict(predictors[gaps])
    return np.ascontiguousarray(matrix.T)


def _predictors(features: pd.DataFrame) -> np.ndarray:
    return np.asarray(features[PREDICTORS].to_numpy(np.float32))
