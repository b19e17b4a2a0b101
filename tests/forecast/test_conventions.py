import subprocess
import sys

import pytest
from sklearn.base import clone, is_clusterer

from clv_pipeline import BGBB, RFMSegments, ValueForecast


def test_scikit_learn_can_clone_and_set_an_estimator():
    model = ValueForecast("6 months")
    other = clone(model).set_params(discount_rate=0.2)
    assert repr(other) == "ValueForecast(horizon='6 months', discount_rate=0.2)"
    assert model.discount_rate == 0.1 and BGBB().get_params() == {}
    assert is_clusterer(RFMSegments()) and not is_clusterer(model)
    with pytest.raises(ValueError, match="horizons"):
        model.set_params(horizons="1 year")


def test_the_forecast_does_not_wait_for_the_other_methods_libraries():
    code = (
        "import sys; from clv_pipeline import ValueForecast; print({'sklearn', 'xgboost'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
