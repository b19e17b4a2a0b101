"""scikit-learn's estimator protocol, without importing scikit-learn, which takes as long as a forecast's fit."""

from inspect import signature
from typing import Any, Self


class Estimator:
    """The arguments of `__init__` are the parameters, and are kept under their own names."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        if unknown := parameters.keys() - self.get_params().keys():
            raise ValueError(f"Invalid parameter {min(unknown)!r} for estimator {self!r}.")
        vars(self).update(parameters)
        return self

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({arguments})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator

        return BaseEstimator().__sklearn_tags__()

    def _require_fit(self) -> None:
        if not any(name.endswith("_") for name in vars(self)):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")
