"""The forecast behind `customer_value`: a seasonal Pareto/NBD, corrected by what it got wrong before."""

from clv_pipeline.models.forecast.forecaster import Forecaster, sample_size

__all__ = ["Forecaster", "sample_size"]
