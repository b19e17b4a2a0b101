import pandas as pd
import pytest

from clv_pipeline.models.simulate import Shop


def test_the_seed_decides_the_shop():
    pd.testing.assert_frame_equal(Shop(200).sales(), Shop(200).sales())
    assert not Shop(200).sales().equals(Shop(200, seed=1).sales())


def test_the_shop_has_its_stated_traits():
    shop = Shop(8000)
    sales = shop.sales()
    orders = sales[(sales.amount > 0) & sales.customer_id.notna()]
    assert orders.customer_id.nunique() == shop.customers
    assert (sales.amount < 0).sum() / len(orders) == pytest.approx(shop.return_rate, rel=0.15)
    assert sales.customer_id.isna().sum() / len(orders) == pytest.approx(shop.walk_in_share, rel=0.15)
    assert 1 - sales.cost.sum() / sales.amount.sum() == pytest.approx(shop.margin, abs=0.01)
    by_channel, by_month = (
        orders.groupby("channel").amount.mean(),
        orders.date.dt.strftime("%Y-%m").value_counts(),
    )
    assert by_channel["referral"] > 1.5 * by_channel["social"]
    assert by_month["2023-12"] > 1.3 * by_month["2024-01"]
