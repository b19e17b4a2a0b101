"""One job for each library: read a CSV file, fit one model, score every customer and write the scores.

Usage: python benchmarks/jobs.py LIBRARY SALES_FILE OUTPUT_FILE

Each imports only its own library, so a peer can live in an environment of its own.
"""

import sys

import numpy as np
import pandas as pd
import pyarrow.csv


def clv_pipeline(sales: pd.DataFrame) -> pd.DataFrame:
    from clv_pipeline import ValueForecast

    return ValueForecast().fit_predict(sales)


def lifetimes(sales: pd.DataFrame) -> pd.DataFrame:
    from lifetimes import BetaGeoFitter, GammaGammaFitter
    from lifetimes.utils import summary_data_from_transaction_data

    rfm = summary_data_from_transaction_data(sales, "customer_id", "date", "amount")
    history, repeaters = (
        (rfm.frequency, rfm.recency, rfm["T"]),
        rfm.query("frequency > 0 and monetary_value > 0"),
    )
    counts = BetaGeoFitter(0.001).fit(*history)
    amounts = GammaGammaFitter().fit(repeaters.frequency, repeaters.monetary_value)
    value = amounts.customer_lifetime_value(counts, *history, rfm.monetary_value)
    return rfm.assign(p_alive=counts.conditional_probability_alive(*history), lifetime_value=value)


def pymc_marketing(sales: pd.DataFrame) -> pd.DataFrame:
    """By MAP, its quickest way to fit."""
    from pymc_marketing.clv import BetaGeoModel, GammaGammaModel, rfm_summary

    rfm = rfm_summary(sales, "customer_id", "date", "amount")
    counts, amounts = BetaGeoModel(), GammaGammaModel()
    counts.fit(data=rfm, method="map", progressbar=False)
    amounts.fit(data=rfm.query("frequency > 0 and monetary_value > 0"), method="map", progressbar=False)
    value = amounts.expected_customer_lifetime_value(counts, rfm, future_t=12)
    alive = counts.expected_probability_alive(rfm)
    return rfm.set_index("customer_id").assign(p_alive=np.ravel(alive), lifetime_value=np.ravel(value))


if __name__ == "__main__":
    library, source, target = sys.argv[1:]
    job = {job.__name__: job for job in (clv_pipeline, lifetimes, pymc_marketing)}[library]
    job(pyarrow.csv.read_csv(source).to_pandas(date_as_object=False))[["p_alive", "lifetime_value"]].to_csv(
        target
    )
