"""The attributes that tell customers apart, as columns of numbers that every part of the forecast takes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from clv_pipeline.models.history import History
from clv_pipeline.models.tuning import Tuning
from clv_pipeline.models.two_stage.features import as_numbers
from clv_pipeline.models.two_stage.screening import FEWEST_VALUES, kind_of, screen_attributes
from clv_pipeline.periods import DAY, EPOCH, day_number


@dataclass(frozen=True)
class Covariate:
    """Having one `value` of a text attribute, or the rank of a number among its `deciles`. Its mean is 0."""

    attribute: str
    value: str | None = None
    share: float = 0.0
    deciles: list[float] = field(default_factory=list)

    def __str__(self) -> str:
        return (
            f"{self.attribute} from lowest to highest"
            if self.value is None
            else f"{self.attribute} = {self.value}"
        )

    def column(self, values: pd.Series) -> np.ndarray:
        if self.value is not None:
            return (values.astype("string") == self.value).to_numpy(bool, na_value=False) - self.share
        return _ranks(_numbers(values), np.array(self.deciles))


@dataclass(frozen=True)
class Covariates:
    used: list[Covariate] = field(default_factory=list)

    @classmethod
    def fit(cls, history: History, tuning: Tuning) -> Self:
        """Those that pass the two-stage model's guard, and go with how often or how much customers have bought."""
        if history.attributes is None or len(history) < 2 * FEWEST_VALUES:
            return cls()
        columns = {str(name): values for name, values in history.attributes.items()}
        texts = {name: values for name, values in columns.items() if kind_of(values) == "text"}
        numbers = {name: values for name, values in columns.items() if name not in texts}
        age = pd.Series(history.day[history.first_row]).rank(pct=True) // 0.1
        outcomes = pd.DataFrame(
            np.log([history.purchases, history.total(history.revenue.clip(0)) / history.purchases]).T
        )
        residuals = (outcomes - outcomes.groupby(age).transform("mean")).to_numpy().T
        residuals = residuals / residuals.std(axis=1, keepdims=True).clip(1e-6)
        found = [
            *_texts(texts, residuals, tuning.significance),
            *_numeric(numbers, residuals, tuning.significance),
        ]
        found.sort(key=lambda pair: -round(pair[0], 6))
        if not found:
            return cls()
        # The guard compares the attributes with the sales of an earlier day, by which half of the customers had come.
        middle = np.median(history.day[history.first_row])
        earlier = EPOCH + int(max(middle, (day_number(history.start) + day_number(history.end)) / 2)) * DAY
        known = history.known_by(earlier)
        names = {one.attribute for _, one in found} | {
            name for name, values in numbers.items() if kind_of(values) == "date" and values.notna().any()
        }
        attributes, history = history.attributes.loc[known, sorted(names)], history.knowing(())
        verdicts = screen_attributes(attributes, history.select(known), history.until(earlier))
        allowed = set(verdicts["attribute"][verdicts["is_used"]])
        return cls([one for _, one in found if one.attribute in allowed][: tuning.covariates])

    @property
    def attributes(self) -> list[str]:
        return list(dict.fromkeys(one.attribute for one in self.used))

    def columns(self, history: History) -> np.ndarray:
        """A row per covariate and a column per customer. One whose attribute is not given counts as average."""
        columns = np.zeros((len(self.used), len(history)))
        for row, one in enumerate(self.used):
            if history.attributes is not None and one.attribute in history.attributes:
                columns[row] = one.column(history.attributes[one.attribute])
        return columns


def _ranks(numbers: np.ndarray, deciles: np.ndarray) -> np.ndarray:
    """From -0.5 to 0.5, with 0 for a gap. Both arrays may have a row for each of several attributes."""
    signs = np.zeros(numbers.shape, np.int8)
    for decile in deciles.T[..., None]:
        signs += (numbers > decile).view(np.int8) - (numbers < decile).view(np.int8)
    return signs / 2 / deciles.shape[-1]


def _numeric(
    columns: dict[str, pd.Series], residuals: np.ndarray, least: float
) -> Iterator[tuple[float, Covariate]]:
    """Those that go with one of the standardised `residuals` by over `least` standard errors, with that number."""
    numbers = np.array([as_numbers(values) for values in columns.values()]).reshape(-1, residuals.shape[1])
    places = np.outer((~np.isnan(numbers)).sum(axis=1), np.arange(0.05, 1, 0.1)).astype(np.intp)
    deciles = np.take_along_axis(np.sort(numbers), places, axis=1)
    ranks = _ranks(numbers, deciles)
    strengths = np.abs(ranks @ residuals.T).max(axis=1) / np.linalg.norm(ranks, axis=1).clip(1e-9)
    for name, strength, own in zip(columns, strengths.tolist(), deciles.tolist(), strict=True):
        if strength > least:
            yield strength, Covariate(name, deciles=own)


def _texts(
    columns: dict[str, pd.Series], residuals: np.ndarray, least: float
) -> Iterator[tuple[float, Covariate]]:
    """The same for each value that enough customers have."""
    for name, values in columns.items():
        codes, distinct = values.array.factorize()
        counts, *sums = (np.bincount(codes + 1, row)[1:] for row in (None, *residuals))
        shares = counts / len(codes)
        strengths = np.abs(sums).max(axis=0) / np.sqrt(counts * (1 - shares)).clip(1)
        strong = np.flatnonzero((counts >= FEWEST_VALUES) & (strengths > least)).tolist()
        # Of two values that cover everyone, the second says nothing new.
        is_pair = len(counts) == 2 and counts.sum() == len(codes)
        for text, at in sorted((str(distinct[at]), at) for at in strong)[: 1 if is_pair else None]:
            yield float(strengths[at]), Covariate(name, text, float(shares[at]))


def _numbers(values: pd.Series) -> np.ndarray:
    is_text = kind_of(values) == "text"
    return as_numbers(pd.to_numeric(values.astype(object), errors="coerce") if is_text else values)
