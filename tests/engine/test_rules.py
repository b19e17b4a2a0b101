"""No look-ahead, and no dependence on how a project got where it is."""

from datetime import date

import pandas as pd
import pytest

from clv_pipeline.catalog import Scope, catalog
from tests.support import assert_same_tables, build, query

SETTINGS = {"period": "month", "horizon": "6 months"}
LOADED = [table.name for table in catalog().values() if table.scope is Scope.LOADS]


@pytest.mark.parametrize("as_of", [date(2023, 8, 17), date(2022, 1, 20)])
def test_as_of_gives_the_tables_of_a_file_cut_there(shop_copy, shop_sales, tmp_path, as_of):
    cut = build(tmp_path / "cut", shop_sales[shop_sales.date <= pd.Timestamp(as_of)], as_of=as_of, **SETTINGS)
    build(shop_copy.folder, as_of=as_of)
    assert_same_tables(shop_copy, cut, skip=LOADED)
    assert query(shop_copy, "select count(*) as n from invoices").n[0] == len(shop_sales)
    assert query(shop_copy, f"from bgbb_parameters where period > '{as_of}'").empty


def test_as_of_is_not_saved(shop, shop_copy):
    build(shop_copy.folder, as_of=date(2023, 1, 31))
    build(shop_copy.folder)
    assert_same_tables(shop_copy, shop)


def test_row_order_is_irrelevant(shop, shop_sales, tmp_path):
    assert_same_tables(build(tmp_path, shop_sales.sample(frac=1, random_state=1), **SETTINGS), shop)


def test_a_partition_is_the_same_whenever_it_is_built(shop_copy, tmp_path, shop_sales):
    start, end = date(2023, 9, 1), date(2023, 9, 30)
    partitioned = [table.name for table in catalog().values() if table.partitioned]
    then = build(tmp_path / "then", shop_sales, as_of=end, tables=partitioned, **SETTINGS)
    build(shop_copy.folder, tables=partitioned, periods=(start, start), force=True)
    for name in partitioned:
        sql = f"from {name} where period = '{start}' order by all"
        pd.testing.assert_frame_equal(query(shop_copy, sql), query(then, sql), rtol=1e-7, obj=name)


def test_changing_the_period_leaves_nothing_of_the_old_one(shop_copy, shop_sales, tmp_path):
    changed = {"period": "quarter", "year_start": 2}
    build(shop_copy.folder, **changed)
    assert_same_tables(shop_copy, build(tmp_path / "fresh", shop_sales, **SETTINGS | changed))


def test_batch_sizes_change_nothing(shop, shop_sales, tmp_path, monkeypatch):
    monkeypatch.setattr("clv_pipeline.steps.segments.LABELLED_ROWS", 500)
    monkeypatch.setattr("clv_pipeline.steps.context.BATCH_CUSTOMERS", 400)
    assert_same_tables(build(tmp_path, shop_sales, memory_limit="2 GB", **SETTINGS), shop)
