"""The forecast's accuracy on later sales, beside a naive baseline and `lifetimes`, on businesses left out of tuning.

Usage: python benchmarks/accuracy.py DATA_FOLDER      (needs: pip install lifetimes setuptools)

Errors are given relative to the best of three `lifetimes` models, picked in hindsight for each task and each
measure. Every variant of the forecast's settings is scored on every business. The row `left_out` gives each
business the variant that did best on all the others.
"""

import argparse
import contextlib
import io
import warnings
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

import lifetimes
import numpy as np
import pandas as pd
from lifetimes.utils import ConvergenceError

from clv_pipeline.models.backtest import coverage, errors, later_revenue, next_purchase, timing
from clv_pipeline.models.forecaster import Forecaster
from clv_pipeline.models.history import History
from clv_pipeline.models.rivals import SameAsLastTime
from clv_pipeline.models.simulate import Shop
from clv_pipeline.models.tuning import Tuning
from clv_pipeline.periods import MONTH, Span, day_number

BUSINESSES = (
    "online_retail_two_years", "cdnow", "grocer", "charity", "donations", "dmef_donors", "oftw_donations",
    "online_grocery", "iowa_liquor", "iowa_cedar_ridge", "oxford_suppliers", "home_goods_shop", "gym_payments",
    "life_premiums",
)  # fmt: skip
SHOPS = {"seasonal_shop": Shop(seed=201), "steady_shop": Shop(seed=202, season=0)}
USUAL = Tuning()
LEVELS = ("revenue", "arrivals", "pace", "prices")
VARIANTS = {
    "forecast": USUAL,
    "no_recurring": replace(USUAL, recurring=False),
    "no_correction": replace(USUAL, replays=0),
    "no_reconciling": replace(USUAL, reconcile=False),
    "no_year_end": replace(
        USUAL, **{name: replace(getattr(USUAL, name), year_end=(0, 1), usual_peak=0) for name in LEVELS}
    ),
    "no_launch": replace(USUAL, **{name: replace(getattr(USUAL, name), launch=(0, 1)) for name in LEVELS}),
    "no_least_leaving": replace(USUAL, least_leaving=0),
    "stronger_priors": replace(USUAL, evidence=250),
    "freer_pace": replace(USUAL, pace=USUAL.revenue),
    "tighter_correction": replace(USUAL, spread=0.2),
}
PEERS = [lifetimes.BetaGeoFitter, lifetimes.ModifiedBetaGeoFitter, lifetimes.ParetoNBDFitter]


def tasks(whole: History) -> Iterator[tuple[date, Span]]:
    """The 14th of the month at 40%, 60% and 80% of a history, each with up to a year that follows."""
    for share in (0.4, 0.6, 0.8):
        as_of = (whole.start + share * (whole.end - whole.start)).replace(day=14)
        yield as_of, Span(min(12, int((whole.end - as_of).days / MONTH.days)), "month")


def read_sales(name: str, folder: Path) -> pd.DataFrame:
    if name in SHOPS:
        return SHOPS[name].sales()
    if name == "online_retail":
        return read_retail(folder / "online_retail.csv.gz")
    if name == "online_retail_two_years":
        earlier, later = (
            read_retail(folder / "online_retail_2009_2010.csv.gz"),
            read_sales("online_retail", folder),
        )
        return pd.concat([earlier[earlier["date"] < later["date"].min()], later], ignore_index=True)
    return pd.read_csv(folder / f"{name}.csv.gz", dtype={"customer_id": str}).rename(
        columns={"pledge_frequency": "plan"}
    )


def read_retail(path: Path) -> pd.DataFrame:
    """The two files name their columns differently, but order them alike."""
    lines = pd.read_csv(path, usecols=[3, 4, 5, 6]).set_axis(
        ["quantity", "date", "price", "customer_id"], axis=1
    )
    return lines.assign(date=pd.to_datetime(lines["date"]), amount=lines["quantity"] * lines["price"])


def peer_forecasts(history: History, window: Span) -> Iterator[np.ndarray]:
    """Each purchase model that can be fitted, times Gamma-Gamma."""
    first, n = history.day[history.first_row], history.purchases
    weeks = {
        "t_x": (history.day[history.last_row] - first) / 7,
        "T": (day_number(history.end) + 1 - first) / 7,
    }
    people = pd.DataFrame({"x": n - 1, **weeks})
    cells = people.value_counts().reset_index()
    ahead = window.days_after(history.end) / 7
    mean = history.total(history.revenue * history.is_purchase) / n
    spends = (
        model.conditional_expected_average_profit(n, mean)
        for model in fits(lifetimes.GammaGammaFitter, n, mean, q_constraint=True)
    )
    spend = next(filter(is_usable, spends), mean)
    for peer in PEERS:
        counts = (
            model.conditional_expected_number_of_purchases_up_to_time(ahead, *people.to_numpy().T)
            for model in fits(peer, cells["x"], cells["t_x"], cells["T"], weights=cells["count"])
        )
        if (count := next(filter(is_usable, counts), None)) is not None:
            yield np.asarray(count * spend)


def fits(model: type, *data: object, **options: object) -> Iterator[lifetimes.fitters.BaseFitter]:
    """The fits that converge, from the least penalised up."""
    for penalty in (0, 0.001, 0.01, 0.1, 1):
        np.random.seed(0)  # its Pareto/NBD starts from a random point
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                fitted = model(penalizer_coef=penalty).fit(*data, **options)
        except ConvergenceError:
            continue
        yield fitted


def is_usable(values: np.ndarray) -> bool:
    return bool(np.all(np.isfinite(values) & (values >= 0)))


def score(whole: History, as_of: date, window: Span) -> pd.DataFrame:
    """A row per model: its errors, and the best peer's."""
    history, actual = whole.until(as_of), later_revenue(whole, as_of, window)
    models = {name: Forecaster(tuning=tuning) for name, tuning in VARIANTS.items()} | {
        "same_as_last_time": SameAsLastTime()
    }
    predicted = {name: model.fit(history, window).predict(history) for name, model in models.items()}
    next_day = next_purchase(whole, as_of, window)
    ours = pd.DataFrame(
        {
            name: errors(actual, rows["expected_revenue"].to_numpy())
            | coverage(actual, rows)
            | timing(next_day, rows, 1)
            for name, rows in predicted.items()
        }
    ).T
    peers = pd.DataFrame([errors(actual, values) for values in peer_forecasts(history, window)])
    return pd.DataFrame(
        {
            "rmse_ratio": ours["rmse"] / peers["rmse"].min(),
            "gini_gain": ours["gini"] - peers["gini"].max(),
            # Double and half count alike.
            "total": np.log1p(ours["total_error"].clip(-0.9)),
            "peer_total": np.log1p(peers["total_error"]).abs().min(),
            "decile": ours["decile_error"].clip(upper=1),
            "peer_decile": min(peers["decile_error"].min(), 1),
            "buyers_off": (ours["expected_buyers"] - ours["buyers"]) / len(actual),
            "above_p90": ours["above_p90"],
            "days_off": ours["days_off"],
        }
    )


def summarise(tasks: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {
            "rmse": np.exp(np.log(tasks["rmse_ratio"]).mean()),
            "worst_rmse": tasks["rmse_ratio"].max(),
            "gini_gain": tasks["gini_gain"].mean(),
            "total_error": tasks["total"].abs().mean() / tasks["peer_total"].mean(),
            "decile_error": tasks["decile"].mean() / tasks["peer_decile"].mean(),
            "buyers_off": tasks["buyers_off"].abs().mean(),
            "above_p90": tasks["above_p90"].mean(),
        }
    )


def left_out(table: pd.DataFrame) -> pd.DataFrame:
    """Each business under the variant with the least error, per customer and in total, on the others."""
    loss = (
        (np.log(table["rmse_ratio"]) + table["total"].abs())
        .groupby(["business", "model"])
        .mean()
        .unstack()[list(VARIANTS)]
    )
    chosen = {name: loss.drop(index=name).mean().idxmin() for name in loss.index}
    return table[[chosen[name] == model for name, _, model in table.index]]


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder of public sales logs")
    return Path(parser.parse_args().folder)


def main() -> None:
    folder = data_folder(__doc__)
    warnings.filterwarnings("ignore", module="lifetimes|autograd|pandas")
    scores = {}
    for name in BUSINESSES:
        whole = History.from_sales(read_sales(name, folder))
        scores |= {(name, as_of): score(whole, as_of, window) for as_of, window in tasks(whole)}
    table = pd.concat(scores, names=["business", "as_of", "model"])
    print(left_out(table).round(3).to_string(), end="\n\n")
    print(left_out(table).groupby("business").apply(summarise).round(3).to_string(), end="\n\n")
    summary = table.groupby("model", sort=False).apply(summarise)
    summary.loc["left_out"] = summarise(left_out(table))
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main()
