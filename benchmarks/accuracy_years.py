"""How the forecast does over several years, which is the nearest test of `p_alive` and `lifetime_value`.

Usage: python benchmarks/accuracy_years.py DATA_FOLDER      (needs what accuracy.py needs)
"""

import pandas as pd
from accuracy import data_folder, read_sales

from clv_pipeline.models.forecaster import Forecaster
from clv_pipeline.models.history import History
from clv_pipeline.models.simulate import Shop
from clv_pipeline.periods import DAY, Span

# The business, the months that the forecast may see, and the years that it must foretell.
TASKS = [
    ("online_retail_two_years", 9, 1),
    ("online_retail_two_years", 12, 1),
    ("charity", 24, 8),
    ("charity", 48, 6),
    ("charity", 72, 4),
    ("donations", 25, 9),
    ("donations", 49, 7),
    ("dmef_donors", 18, 3),
    ("oftw_donations", 60, 5),
    ("life_premiums", 48, 9),
    ("shop", 12, 7),
    ("shop", 24, 6),
]


def outcome(whole: History, months: int, years: int) -> dict[str, float]:
    history = whole.until(Span(months, "month").end_after(whole.start - DAY))
    window = Span(12 * years, "month")
    rows = Forecaster().fit(history, window).predict(history)
    actual = whole.total(whole.is_purchase, history.end, window.end_after(history.end))[
        whole.known_by(history.end)
    ]
    return {
        "p_alive": rows["p_alive"].mean(),
        "p_purchase": rows["p_purchase"].mean(),
        "bought": (actual > 0).mean(),
        "purchases_error": rows["expected_purchases"].sum() / actual.sum() - 1,
    }


def main() -> None:
    folder, rows = data_folder(__doc__), {}
    for name, months, years in TASKS:
        sales = (
            Shop(customers=8000, months=96, seed=7).sales() if name == "shop" else read_sales(name, folder)
        )
        whole = History.from_sales(sales)
        rows[name, months, years] = outcome(whole, months, years)
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main()
