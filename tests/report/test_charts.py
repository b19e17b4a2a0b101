import json
import subprocess
import sys
from datetime import date
from xml.etree import ElementTree

import dagster as dg
import pytest

from clv_pipeline.catalog import catalog, upstream
from clv_pipeline.defs.mirror import Mirror
from clv_pipeline.defs.pictures import add_pictures
from clv_pipeline.defs.site import Site
from clv_pipeline.engine.outcome import Built
from clv_pipeline.report import plots
from clv_pipeline.report.axes import Axis
from clv_pipeline.report.chart import Chart
from clv_pipeline.report.gallery import CHARTS, DRAW_VARIABLE, charts_of
from clv_pipeline.report.source import Source, against
from clv_pipeline.report.theme import CONFIG, shade
from clv_pipeline.warehouse.connection import connect, drop_tables, published, scalar, table_names
from tests.support import query


def latest(con, table):
    if catalog()[table].partitioned:
        return scalar(con, "select max(period) from calendar where is_closed")
    return None


def every_chart(con):
    return {
        name: chart
        for table in CHARTS
        for name, chart in charts_of(Source(con, latest(con, table)), table).items()
    }


def words(svg):
    """All the text that a reader sees."""
    return " ".join(" ".join(ElementTree.fromstring(svg).itertext()).split())


@pytest.fixture(scope="module")
def drawn(shop):
    with published(shop) as con:
        return every_chart(con)


@pytest.fixture
def editable(shop_copy):
    shop_copy.warehouse.chmod(0o600)
    with connect(shop_copy.warehouse, read_only=False) as con:
        yield con


# The shop has no recurring payers. The app's tests see those two charts drawn.
@pytest.mark.parametrize("table", sorted(CHARTS.keys() - {"recurring_revenue"}))
def test_a_chart_is_a_small_picture_with_its_title_and_tooltips(drawn, table):
    for chart in (drawn[draw.__name__] for draw in CHARTS[table]):
        svg = chart.svg()
        assert " ".join(chart.title.split()) in words(svg)
        assert "role-mark" in svg
        assert len(svg) < 200_000
        assert not any(word in svg for word in ("NaN", "None", "undefined", "<script", "href="))
        assert all(row["tip"] for row in chart.plot.layers[0]["data"]["values"])


@pytest.mark.parametrize(
    "name",
    [
        "tracking",
        "money_by_recency",
        "backtest_totals",
        "months_ahead",
        "value_by_source",
        "purchase_leaderboard",
        "bridge_from_last_year",
        "lifetime_values",
        "retention",
    ],
)
def test_each_kind_of_plot_is_a_valid_altair_chart(drawn, name):
    assert drawn[name].altair().to_dict(validate=False)["title"]["text"][0] in drawn[name].title


def test_a_notebook_gets_vega_lite(drawn):
    shown = drawn["tracking"]._repr_mimebundle_(include=None, exclude=None)
    assert json.loads(json.dumps(shown["application/vnd.vegalite.v5+json"]))["layer"]


def test_writing_the_report_imports_nothing_that_draws():
    code = "import sys, clv_pipeline.report.content, clv_pipeline.report.page; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"altair", "vl_convert"} & set(imported.split())


def test_titles_state_what_the_tables_hold(shop, drawn):
    alive, customers = query(shop, "select sum(p_alive), count(*) from bgbb_scores").iloc[0]
    assert (
        drawn["p_alive_histogram"].title
        == f"About {alive:,.0f} of {customers:,.0f} customers are still active"
    )
    tested = query(shop, "from two_stage_accuracy where target = 'purchase'").iloc[0]
    assert (
        f"{tested.predicted:.1%} to buy, and {tested.actual:.1%} did"
        in drawn["purchase_by_semi_decile"].title
    )
    error = query(shop, "from forecast_backtest where model = 'forecast'").total_error.abs().mean()
    assert f"forecast missed later revenue by {error:.1%}" in drawn["backtest_totals"].title
    total = query(shop, "from revenue_totals where span = 'horizon'").total[0]
    assert f"Revenue of {total:,.0f} " in drawn["months_ahead"].title
    value = query(shop, "from new_customer_value where channel is null").lifetime_value[0]
    assert f" {value:,.0f} in a lifetime" in drawn["value_by_source"].title


def test_titles_follow_the_data_when_it_turns_against_the_model(editable, drawn):
    assert drawn["frequency_paradox"].title.startswith("The frequency paradox")
    assert "profit" in drawn["profit_of_buyers"].title
    editable.execute(
        """update forecast_backtest set rmse = 1e9 where model = 'forecast';
           update bgbb_parameters set dropout_estimable = false;
           update bgbb_cells set dert = x;
           update keyed.customer_days set profit = revenue"""
    )
    changed = every_chart(editable)
    assert " at 0 of " in changed["backtest_errors"].title
    assert changed["p_alive_histogram"].title.startswith("Weak evidence")
    assert len({chart.title for chart in changed.values()}) == len(changed)
    assert changed["frequency_paradox"].title.startswith("No frequency paradox")
    assert "revenue" in changed["profit_of_buyers"].title


@pytest.mark.parametrize(
    ("predicted", "actual", "said"),
    [
        (110, 100, "10% too high"),
        (75, 100, "25% too low"),
        (100.5, 100, "within 1%"),
        (2, 0, "2.00, against an actual 0"),
    ],
)
def test_a_miss_is_worded_with_its_direction(predicted, actual, said):
    assert against(predicted, actual) == said


def test_a_histogram_accounts_for_a_million_values_in_a_few_bins(shop):
    with published(shop) as con:
        distribution = Source(con, None).distribution(
            "select if(range = 0, 1e12, range)::double as value from range(1000000)"
        )
    shown = sum(count for *_, count in distribution.bins)
    assert len(distribution.bins) < 50
    assert shown > 970_000
    assert f"Not shown: {1_000_000 - shown:,} " in distribution.left_out


def test_an_empty_or_missing_table_has_no_charts(editable):
    assert charts_of(Source(editable, date(1990, 1, 1)), "bgbb_cells") == {}
    editable.execute("delete from forecast_backtest; drop table segment_elbow")
    assert charts_of(Source(editable, None), "forecast_backtest") == {}
    assert charts_of(Source(editable, latest(editable, "segment_elbow")), "segment_elbow") == {}


def test_charts_read_only_their_table_and_those_upstream(editable):
    for table, draws in CHARTS.items():
        period = latest(editable, table)
        editable.begin()
        drop_tables(editable, set(table_names(editable)) - upstream(table) - {table})
        assert len(charts_of(Source(editable, period), table)) == len(draws) * (table != "recurring_revenue")
        editable.rollback()


def test_text_stays_text():
    text = "<script>&\"a\"'b'\\${c}"
    plot = plots.bars({text: [(text, 1)], "other": [(text, 2)]}, Axis(text), Axis(text))
    chart = Chart(text, text, plot)
    assert "<script" not in chart.svg()
    assert words(chart.svg()).count(text) == 6  # the title, the note, two axes, a label and the legend


@pytest.fixture
def drawing(monkeypatch):
    monkeypatch.setenv(DRAW_VARIABLE, "1")


def reported(project, table):
    periods = query(project, f"select distinct period from {table} order by period").period.dt.date
    built = Built(catalog()[table], {period: {"rows": 1} for period in periods}, {}, [])
    with published(project) as con, dg.DagsterInstance.ephemeral() as instance:
        return [
            event.metadata
            for event in Mirror(Site(project), instance, con).materializations(built.table, [built])
        ]


def test_dagster_gets_charts_for_the_last_period_built(shop, drawing):
    *earlier, last = reported(shop, "transition_matrix")
    assert earlier
    assert not any("charts" in metadata for metadata in earlier)
    assert last["charts"].md_str.startswith("![transitions](data:image/svg+xml;base64,")


def test_a_run_from_the_terminal_leaves_its_charts_for_the_ui_to_add_once(shop, monkeypatch):
    assert "charts" not in reported(shop, "transition_matrix")[-1]
    monkeypatch.setenv(DRAW_VARIABLE, "1")
    version = {"dagster/data_version": "1"}
    with dg.DagsterInstance.ephemeral() as instance:
        instance.report_runless_asset_event(dg.AssetMaterialization("customer_value", tags=version))
        for _ in range(2):
            add_pictures(shop, instance)
        record, _ = instance.fetch_materializations(dg.AssetKey("customer_value"), 9).records
    assert record.asset_materialization.tags == version
    assert record.asset_materialization.metadata["charts"].md_str.startswith(
        "![lifetime values](data:image/svg"
    )


def test_a_broken_chart_is_reported_and_fails_nothing(shop, monkeypatch, drawing):
    monkeypatch.setitem(CHARTS, "transition_matrix", [lambda source: 1 / 0])
    last = reported(shop, "transition_matrix")[-1]
    assert "ZeroDivisionError" in last["charts"].text
    assert last["dagster/partition_row_count"].value == 1


@pytest.mark.parametrize("share", [step / 20 for step in range(21)])
def test_a_heat_maps_text_can_be_read_on_its_cell(share):
    assert contrast(*shade(share)) >= 4.5


def test_an_axis_can_be_read():
    assert contrast(CONFIG["axis"]["labelColor"], "#ffffff") >= 4.5


def contrast(*colours):
    def luminance(colour):
        parts = [part / 255 for part in bytes.fromhex(colour[1:])]
        red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    dark, light = sorted(map(luminance, colours))
    return (light + 0.05) / (dark + 0.05)
