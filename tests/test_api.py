import inspect
import subprocess
import sys
from datetime import date

import dagster as dg
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import clv_pipeline
from clv_pipeline import BGBB, ClvError, RFMSegments, TwoStageProfit, ValueForecast, analyze, open_project
from clv_pipeline.catalog import MAIN_TABLES, catalog
from clv_pipeline.cli import building
from clv_pipeline.common.frames import as_pandas
from clv_pipeline.engine.request import Request
from clv_pipeline.settings import Settings
from tests.support import LOAD_HISTORY, clv, save

TINY = pd.DataFrame(
    {"customer_id": [7, 8, 7], "date": ["2024-01-05", "2024-01-31", "2024-02-20"], "amount": [5.5, 6, 7]}
)


@pytest.fixture(scope="module")
def result(shop_sales):
    return analyze(shop_sales, period="month", horizon="6 months")


@pytest.fixture
def only_loading(monkeypatch):
    """Have `analyze` stop after the load, which saves seconds."""
    monkeypatch.setattr(Request, "table_names", ["invoices"])


def test_a_frame_gives_the_numbers_of_the_command(result, shop_sales, tmp_path):
    path = save(shop_sales, tmp_path / "sales.csv")
    clv("run", path, "--project", tmp_path, "--period", "month", "--horizon", "6 months")
    opened = open_project(tmp_path)
    assert sorted(opened.tables) == sorted(result.tables) == sorted(catalog())
    for name in set(result.tables) - {"report", "forecast_log", *LOAD_HISTORY}:
        pd.testing.assert_frame_equal(getattr(result, name), getattr(opened, name), rtol=1e-7, obj=name)


def test_it_never_imports_dagster():
    code = (
        "import sys, clv_pipeline as c; r = c.analyze(c.Shop(100, months=5).sales()); print(r, *sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "of 100 customers" in printed
    assert "dagster" not in printed.split()


def test_the_result_shows_itself_and_offers_charts_reasons_and_files(result, tmp_path):
    best = result.customer_value.iloc[0]
    assert best.lifetime_value == result.customer_value.lifetime_value.max()
    assert result.as_of == date(2024, 2, 29)
    assert f"{result.customer_value.expected_revenue.sum():,.0f}" in result._repr_html_()
    assert result.charts["tracking"]._repr_svg_().startswith("<svg")
    assert result.explain(best.customer_id).customer_value["expected_revenue"] == best.expected_revenue
    assert len(result.query("from customers where customer_id = ?", best.customer_id)) == 1
    result.export("win_back", tmp_path / "list.csv", top=5)
    assert pd.read_csv(tmp_path / "list.csv").customer_id.tolist() == result.win_back.customer_id[:5].tolist()
    result.save_report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().lower().startswith("<!doctype html")


def test_the_main_tables_come_first_in_python_and_are_tagged_in_dagster(result, tmp_path):
    assert tuple(result.tables[: len(MAIN_TABLES)]) == MAIN_TABLES
    assert "customer_value" in dir(result)
    assert ".revenue_by_month" in repr(result)
    with pytest.raises(AttributeError, match=r"main tables are \.customer_value"):
        _ = result.no_such_table
    graph = clv_pipeline.build_definitions(tmp_path).resolve_asset_graph()
    tagged = dg.AssetSelection.tag("main_table", "").resolve(graph)
    assert {key.path[-1] for key in tagged} == set(MAIN_TABLES)


@pytest.mark.parametrize(
    "frame",
    [
        TINY.set_index("customer_id"),
        TINY.assign(customer_id=[7.0, 8.0, 7.0]),
        TINY.assign(customer_id=pd.Series([7, "8", "7"], dtype=object)),
        TINY.assign(customer_id=pd.Categorical([7, 8, 7]), date=pd.to_datetime(TINY.date).dt.date),
        TINY.assign(date=pd.to_datetime(TINY.date + " 23:30").dt.tz_localize("America/Los_Angeles")),
        pl.from_pandas(TINY),
        pl.from_pandas(TINY).lazy().with_columns(pl.col("date").str.to_date()),
        pa.Table.from_pandas(TINY),
        duckdb.sql("select customer_id, date::timestamp as date, amount::decimal(5, 2) as amount from TINY"),
    ],
)
def test_frames_as_analysts_have_them_read_alike(frame, only_loading):
    before = as_pandas(frame).copy()
    invoices = analyze(frame).query(
        "select customer_id, invoice_date::text, revenue from invoices order by 2"
    )
    assert invoices.values.tolist() == TINY.astype({"customer_id": str}).values.tolist()
    pd.testing.assert_frame_equal(as_pandas(frame), before)


def test_months_as_periods_close_with_their_sales():
    assert analyze(TINY.assign(date=pd.to_datetime(TINY.date).dt.to_period("M"))).as_of == date(2024, 2, 29)


def test_a_message_calls_a_frame_a_frame():
    with pytest.raises(ClvError, match=r"^Cannot read the sales frame: column 'amount': 'inf' in row 2"):
        analyze(TINY.assign(amount=[5, np.inf, 6]))


@pytest.mark.parametrize("model", [ValueForecast("3 months"), TwoStageProfit("3 months")])
def test_a_customers_forecast_does_not_depend_on_who_else_is_in_the_frame(model, shop_sales):
    everyone = model.fit(pl.from_pandas(shop_sales)).predict(shop_sales)
    lapsed = shop_sales.groupby("customer_id").date.max().loc["C100050":"C100900"].nsmallest(3).index
    few = model.predict(pa.Table.from_pandas(shop_sales[shop_sales.customer_id.isin(lapsed)]))
    pd.testing.assert_frame_equal(few, everyone.loc[few.index])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"horizon": "soon"}, "horizon"),
        ({"as_of": "someday"}, "as_of"),
        ({"columns": {"buyer": "x"}}, "buyer"),
    ],
)
def test_a_bad_argument_is_named_and_leaves_no_folder(options, named, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(ClvError, match=named):
        analyze(TINY, **options)
    assert not list(tmp_path.iterdir())


def test_a_project_can_be_continued_while_an_earlier_result_keeps_its_snapshot(tmp_path, only_loading):
    first = analyze(TINY, project=tmp_path, margin=0.5)
    second = analyze(TINY.assign(customer_id=9), project=tmp_path)
    assert (len(first.invoices), len(second.invoices)) == (3, 6)
    assert second.settings.margin == 0.5


def test_a_project_that_is_only_loaded_says_so(only_loading):
    opened = analyze(TINY)
    assert len(opened.invoices) == 3
    assert "not all built" in repr(opened)


def test_a_deleted_report_comes_back(shop_copy):
    page = shop_copy.report_file.read_bytes()
    shop_copy.report_file.unlink()
    analyze(project=shop_copy.folder)
    assert shop_copy.report_file.read_bytes() == page


def test_every_public_name_imports():
    assert all(getattr(clv_pipeline, name).__name__ == name for name in dir(clv_pipeline))


def test_the_estimators_agree_with_the_pipeline(result, shop_sales):
    fitted = clone(BGBB()).fit(result.rf_matrix)
    assert fitted.parameters_.alpha == pytest.approx(result.bgbb_parameters.alpha[0])
    # The pipeline's two-stage model also reads the customers' attributes, so single customers differ more.
    for estimator, table, column, apart in [
        (ValueForecast("6 months"), result.customer_value, "expected_revenue", 0.005),
        (TwoStageProfit("6 months"), result.two_stage_scores, "expected_profit", 0.2),
    ]:
        with pytest.raises(NotFittedError):
            estimator.predict(shop_sales)
        ours = clone(estimator).fit(shop_sales).predict(shop_sales)[column]
        theirs = table.set_index("customer_id")[column].sort_index()
        assert ours.sum() == pytest.approx(theirs.sum(), rel=0.03)
        assert np.abs(ours.to_numpy() - theirs.to_numpy()).sum() < apart * theirs.sum()


@pytest.mark.parametrize("estimator", [ValueForecast("6 months"), TwoStageProfit("6 months")])
def test_estimators_score_the_same_in_batches(estimator, shop_sales, monkeypatch):
    at_once = estimator.fit(shop_sales).predict(shop_sales)
    monkeypatch.setattr("clv_pipeline.models.history.BATCH_CUSTOMERS", 400)
    pd.testing.assert_frame_equal(estimator.predict(shop_sales), at_once)


def test_fitting_and_predicting_at_once_gives_the_same(shop_sales):
    model, day = ValueForecast("3 months"), "2023-06-30"
    at_once = model.fit_predict(shop_sales, as_of=day)
    pd.testing.assert_frame_equal(
        at_once, clone(model).fit(shop_sales, as_of=day).predict(shop_sales, as_of=day)
    )


@pytest.mark.parametrize("estimator", [ValueForecast(), TwoStageProfit()])
def test_estimators_name_an_as_of_date_before_the_first_sale(estimator, shop_sales):
    with pytest.raises(ClvError, match="No customer has a purchase up to 2020-01-01"):
        estimator.fit(shop_sales.assign(date=shop_sales.date.dt.to_period("D")), as_of="2020-01-01")


def test_segments_stand_alone(result):
    rfm = result.period_rfm.query("frequency > 0")
    spend = rfm.monetary.groupby(RFMSegments().set_params(segments=4).fit_predict(rfm)).median()
    assert spend.index.tolist() == [1, 2, 3, 4]
    assert spend[4] > 2 * spend[1]


@pytest.mark.parametrize(
    "bad", [TINY.drop(columns="date"), TINY.assign(date="01/02/2024"), TINY.assign(amount=np.nan)]
)
def test_an_estimator_refuses_untidy_sales(bad):
    with pytest.raises(ClvError, match=r"date|amount"):
        ValueForecast().fit(bad)


@pytest.mark.parametrize("interface", [analyze, building.run])
def test_every_setting_but_the_sections_is_an_option(interface):
    missing = Settings.model_fields.keys() - inspect.signature(interface).parameters.keys()
    assert missing == {"schedule", "database", "destination"}


@pytest.mark.parametrize("keyword", ["horizen", "schedule"])
def test_an_unknown_keyword_is_refused_with_the_settings(keyword):
    with pytest.raises(TypeError, match=f"'{keyword}'. The settings are period, .*horizon"):
        analyze(TINY, **{keyword: None})
