"""The as-of date is the last day of ordinary trading."""

import random
from collections import Counter
from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clv_pipeline.errors import ClvError
from clv_pipeline.warehouse.stragglers import last_ordinary_day
from tests.support import build, clv, query, save

END = date(2024, 6, 28)


def trading(pace, seed=0, days=400, end=END):
    rng = random.Random(seed)
    return Counter([end, *(end - timedelta(rng.randrange(days)) for _ in range(int(pace * days)))])


def later(*days):
    return Counter(END + timedelta(day) for day in days)


@pytest.mark.parametrize(
    ("pace", "late"),
    [
        (3, later(12, 20, 33)),
        (20, later(4, 5, 9)),
        (20, later(365)),
        (20, later(*[365] * 20)),
        (500, later(*range(2, 60))),
    ],
)
def test_pre_orders_and_mistyped_years_do_not_move_the_end(pace, late):
    assert last_ordinary_day(trading(pace) + late) == END


@given(st.sampled_from([0.1, 0.3, 1, 5, 50]), st.integers(0, 10**6))
def test_steady_trade_has_no_stragglers(pace, seed):
    assert last_ordinary_day(trading(pace, seed)) == END


ORDINARY = {
    "weekdays, and Monday morning": Counter({d: n for d, n in trading(20).items() if d.weekday() < 5})
    + later(*[3] * 6),
    "dated by the year": Counter({date(year, 12, 31): 900 - year % 100 * 30 for year in range(2000, 2012)}),
    "a week after a closure": trading(20) + trading(20, days=7, end=END + timedelta(60)),
    "a month of a tenth of the trade": trading(20) + trading(2, days=30, end=END + timedelta(30)),
    "a third summer begins": sum(
        (trading(9, days=60, end=END - timedelta(365 * n)) for n in (0, 1)), later(306)
    ),
}


@pytest.mark.parametrize("sales", ORDINARY.values(), ids=ORDINARY)
def test_these_are_no_stragglers(sales):
    assert last_ordinary_day(sales) == max(sales)


def test_stragglers_are_kept_and_named_and_count_once_sales_reach_them(tmp_path, shop_sales):
    def as_of():
        return str(
            query(build(tmp_path, tables=["calendar"]), "select max(day)::text as day from calendar").day[0]
        )

    def one_sale(day):
        return save(
            pd.DataFrame([{"invoice_id": "X1", "customer_id": "ana", "date": day, "amount": 7}]),
            tmp_path / f"{day}.csv",
        )

    build(tmp_path, shop_sales[shop_sales.date <= "2023-06-30"], tables=["invoices"])
    assert "'X1' on 2023-08-15" in clv("load", one_sale("2023-08-15"), "--project", tmp_path).stdout
    assert as_of() == "2023-06-30"
    with pytest.raises(ClvError, match="ten years"):
        build(tmp_path, one_sale("2043-07-01"))
    project = build(
        tmp_path, shop_sales[shop_sales.date.between("2023-07-01", "2023-08-31")], tables=["customers"]
    )
    assert as_of() == "2023-08-31"
    assert query(project, "select revenue from customers where customer_id = 'ana'").revenue.tolist() == [7]
