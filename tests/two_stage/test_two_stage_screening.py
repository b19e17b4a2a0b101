"""Attributes that give the target away or identify people are kept out, and the rest are used."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from clv_pipeline.models.history import History
from clv_pipeline.models.simulate import Shop
from clv_pipeline.models.two_stage.screening import screen_attributes
from clv_pipeline.periods import YEAR

TODAY, YEARS_AGO = date(2025, 12, 31), date(2023, 6, 30)
rng = np.random.default_rng(0)


@pytest.fixture(scope="module")
def whole():
    return History.from_sales(Shop(customers=4000, months=48).sales())


@pytest.fixture(scope="module")
def export(whole):
    """Today's totals, one row per customer."""
    return pd.DataFrame(
        {
            "spent": whole.total(whole.revenue),
            "orders": whole.purchases,
            "first": whole.day[whole.first_row].astype("datetime64[D]"),
            "last": whole.day[whole.last_row].astype("datetime64[D]"),
        }
    )


def verdict(whole, values, name="x", end=TODAY, **others):
    reference = YEAR.as_of_before(end)
    known = whole.known_by(reference)
    history = whole.select(known).until(end)
    attributes = pd.DataFrame({name: values, **others})[known]
    return screen_attributes(attributes, history, history.until(reference)).iloc[0]


def days(count):
    return pd.to_timedelta(count, "D")


COPIES = {
    "spending": lambda e: e.spent,
    "points": lambda e: (10 * e.spent).round(),
    "orders": lambda e: e.orders,
    "with gaps": lambda e: e.spent.where(e.index % 3 > 0),
    "last order": lambda e: e["last"],
    "last login": lambda e: e["last"] + days(e.index % 40),
    "days away": lambda e: (pd.Timestamp(TODAY) - e["last"]).dt.days,
}
LIKENESSES = {
    "noisy spending": lambda e: e.spent * rng.lognormal(0, 0.3, len(e)),
    "mean order": lambda e: e.spent / e.orders,
    "tier": lambda e: pd.qcut(e.spent, 3, ["silver", "gold", "amber"]).astype(str),
    "top tenth": lambda e: e.spent > e.spent.quantile(0.9),
    "gone quiet": lambda e: e["last"] < "2025-06-01",
}
INNOCENT = {
    "age": lambda e: rng.integers(18, 90, len(e)),
    "household_size": lambda e: rng.integers(1, 5, len(e)),
    "income": lambda e: e.spent * rng.lognormal(0, 1.5, len(e)),
    "signup_date": lambda e: e["first"] - days(e.index % 9),
    "birth_date": lambda e: pd.Timestamp("1960-01-01") + days(e.index),
    "has_email": lambda e: e.index % 2 == 0,
    "loyalty_status": lambda e: rng.choice(["member", "none"], len(e)),
    "sales_region": lambda e: rng.choice(list("NESW"), len(e)),
    "store_name": lambda e: rng.choice(list("ABC"), len(e)),
    "postcode": lambda e: e.index.astype(str),
}


@pytest.mark.parametrize("end", [TODAY, YEARS_AGO])
@pytest.mark.parametrize("leak", COPIES)
def test_a_total_under_any_name_is_found_even_from_an_old_period(whole, export, leak, end):
    assert not verdict(whole, COPIES[leak](export), end=end).is_used


@pytest.mark.parametrize("leak", LIKENESSES)
def test_what_is_derived_from_a_total_is_found(whole, export, leak):
    assert "mirrors" in verdict(whole, LIKENESSES[leak](export)).reason


@pytest.mark.parametrize("end", [TODAY, YEARS_AGO])
@pytest.mark.parametrize("name", INNOCENT)
def test_ordinary_attributes_are_used(whole, export, name, end):
    assert verdict(whole, INNOCENT[name](export), name, end).is_used


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        ("total_spent orders_count number_of_orders lifetime_value loyalty_points orders", "running total"),
        ("last_order_date updated_at days_since_last_visit status is_active", "today's state"),
        ("name first_name last_name surname email phone_number address1 default_address_phone", "contact"),
    ],
)
def test_names_alone_keep_attributes_out(whole, export, names, reason):
    for name in names.split():
        assert reason in verdict(whole, export.index % 7, name).reason, name


def test_contact_details_under_any_name_are_kept_out(whole, export):
    assert "contact" in verdict(whole, (export.index % 9).astype(str) + "@example.com").reason
    assert "identifier" in verdict(whole, "Person " + export.index.astype(str)).reason


def test_a_flag_gives_way_to_its_date(whole, export):
    since = export["first"].where(export.index % 3 == 0)
    assert "member_since" in verdict(whole, since.notna(), "is_member", member_since=since).reason
