"""`clv ui` in a real browser."""

import re
import shutil
from contextlib import contextmanager
from itertools import pairwise

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from clv_pipeline.catalog import catalog, stages
from clv_pipeline.defs.instance import project_instance
from clv_pipeline.models.simulate import Shop
from clv_pipeline.project import Project
from clv_pipeline.warehouse.publishing import working_copy
from tests.defs.serving import PATIENCE, graphql, serving, wait_until
from tests.support import clv, query, save

CHROMIUM = shutil.which("chromium")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
SALES = Shop(customers=200, months=11).sales().assign(status="paid")
BACKFILLS = "{ partitionBackfillsOrError { ... on PartitionBackfills { results { id status } } } }"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("ui") / "project")
    project.inbox.mkdir(parents=True)
    project.settings_file.write_text('period = "month"\nhorizon = "3 months"\n')
    return project


@pytest.fixture(scope="module")
def url(project):
    """The first file has been dropped into the inbox."""
    early = SALES[(SALES.date < "2022-10-01")]
    cancelled = early.head(20).assign(
        invoice_id=lambda rows: "X" + rows.invoice_id.astype(str), status="cancelled"
    )
    save(pd.concat([early, cancelled]), project.inbox / "first.csv")
    with serving(project) as url:
        assert finished(url, 1)["status"] == "SUCCESS"
        yield url


def finished(url, count):
    """The latest run, once there are this many and all have ended."""

    def ended():
        found = runs(url)
        return (
            len(found) >= count and all(run["status"] in ("SUCCESS", "FAILURE") for run in found) and found[0]
        )

    return wait_until(ended, "the run")


def runs(url):
    return graphql(url, "{ runsOrError { ... on Runs { results { id status } } } }")["runsOrError"]["results"]


@contextmanager
def one_more_run(url, status="SUCCESS"):
    count, run = len(runs(url)), {}
    yield run
    run |= finished(url, count + 1)
    assert run["status"] == status


def unsynced(url):
    nodes = graphql(url, "{ assetNodes { assetKey { path } staleStatus } }")["assetNodes"]
    return [node["assetKey"]["path"][0] for node in nodes if node["staleStatus"] != "FRESH"]


@pytest.fixture
def page(url):
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE) as browser,
    ):
        page = browser.new_page(base_url=url, viewport={"width": 1600, "height": 1000})
        page.set_default_timeout(PATIENCE * 1000)
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        yield page


def shown(within, text):
    """Dagster keeps hidden copies of names, to measure them."""
    return within.get_by_text(text, exact=True).filter(visible=True).first


def test_the_graph_reads_left_to_right_in_named_groups(page):
    page.goto("/asset-groups")
    graph = page.locator("foreignObject")
    for group in {table.group for table in catalog().values()}:
        expect(shown(graph, group)).to_be_visible()
    for method in ("bgbb", "two_stage", "segments"):
        boxes = [shown(graph, group).bounding_box() for group in ("sales", "customers", method)]
        assert all(left["x"] < right["x"] for left, right in pairwise(boxes))


def test_an_asset_shows_its_description_sql_columns_and_figures(page, project):
    table = catalog()["period_rfm"]
    page.goto("/assets/period_rfm")
    expect(page.get_by_text("One row per period")).to_be_visible()
    expect(page.locator("pre code")).to_contain_text(table.sql.strip().splitlines()[-1])
    expect(page.get_by_role("row", name="recency_days")).to_contain_text(
        table.columns["recency_days"].description
    )
    rows = query(project, "select count(*) from period_rfm group by period order by period").iloc[-1, 0]
    expect(page.get_by_role("row", name="row_count")).to_contain_text(re.compile(rf"\D{rows}$"))
    shown(page, "Plots").click()
    expect(page.locator("canvas")).to_have_count(len(table.figures) + 2)


def chart(page):
    page.get_by_role("row", name="charts").get_by_text("Show Markdown").click()
    image = page.get_by_role("dialog").locator("img").first
    return image.evaluate("image => image.decode().then(() => image.naturalWidth)")


@pytest.mark.parametrize("name", ["customer_value", "rf_matrix", "two_stage_scores"])
def test_an_asset_shows_a_chart_and_what_refreshes_it(page, name):
    page.goto(f"/assets/{name}")
    expect(shown(page, "clv_inbox")).to_be_visible()
    assert chart(page) > 400


def test_a_run_shows_its_steps_the_tables_times_and_the_loads_account(page, url):
    page.goto(f"/runs/{runs(url)[-1]['id']}")
    for stage in stages():
        expect(page.get_by_text(f"clv_{stage}", exact=True).first).to_be_attached()
    page.goto(f"/runs/{runs(url)[-1]['id']}?logs=aside")
    expect(page.get_by_text("Set aside: 20 ").first).to_be_visible()
    page.goto(f"/runs/{runs(url)[-1]['id']}?logs=Built")
    expect(page.get_by_text(re.compile(r"customer_days in \d+\.\d+ s")).first).to_be_visible()
    page.goto("/assets/customer_days")
    expect(page.get_by_role("row", name="duration_seconds")).to_be_visible()


def test_a_backfill_from_the_dialog_builds_its_periods(page, project, url):
    def built():
        return query(project, "select distinct period::text as key from bgbb_cells order by key").key.tolist()

    before = built()
    wanted = query(project, "select distinct period::text as key from calendar order by key").key.tolist()[
        3:6
    ]
    assert not set(wanted) & set(before)

    page.goto("/assets/bgbb_cells")
    page.get_by_role("button", name="Materialize").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("Select a partition or create one").click()
    for key in wanted:
        page.get_by_role("menuitem", name=key).click()
    dialog.get_by_text("Launch runs to materialize").click()  # closes the menu
    with one_more_run(url):
        dialog.get_by_role("button", name="Launch").click()

    assert built() == wanted + before
    page.goto("/assets/bgbb_cells")
    expect(page.get_by_text(wanted[-1]).first).to_be_visible()
    assert chart(page) > 400
    assert not unsynced(url)

    # Each period is reported when it is published, before the next is begun.
    with project_instance(project) as instance:
        log = instance.all_logs(runs(url)[0]["id"])
    said = [
        entry.asset_materialization.partition if entry.asset_materialization else entry.user_message
        for entry in log
    ]
    assert said[said.index(wanted[0]) :].count("Building bgbb_cells") == len(wanted) - 1


def test_the_lineage_agrees_with_the_status(page, project, url):
    def agree():
        assert not unsynced(url)
        assert "Stale\n  Nothing." in clv("status", "--project", project.folder).stdout

    agree()
    with one_more_run(url):
        save(SALES[SALES.date.between("2022-10-01", "2022-10-12")], project.inbox / "mid-month.csv")
    agree()
    for name in ("forecast_model", "report"):
        page.goto(f"/assets/{name}")
        expect(shown(page, "Row count")).to_be_visible()
        expect(page.get_by_text("Unsynced")).to_have_count(0)


def test_executing_checks_rebuilds_nothing(page, project, url):
    before = project.warehouse.stat().st_mtime_ns
    page.goto("/assets/customer_value?view=checks")
    with one_more_run(url):
        page.get_by_role("button", name="Execute all").click()
    page.reload()
    expect(shown(page, "Passed")).to_be_visible()
    assert project.warehouse.stat().st_mtime_ns == before
    assert not unsynced(url)


def test_a_warning_stands_when_a_later_period_passes(page, project, url):
    with working_copy(project) as copy:
        copy.con.execute(
            "insert into store.warnings values ('segment_profiles', '2022-03-01', 'centroids_are_steady', 1, ['odd'])"
        )
        copy.publish()
    with one_more_run(url):
        save(SALES[SALES.date.between("2022-10-13", "2022-11-05")], project.inbox / "next-month.csv")
    page.goto("/assets/segment_profiles?view=checks&checkDetail=centroids_are_steady")
    shown(page, "centroids_are_steady").click()
    expect(page.get_by_text("centroids_are_steady for 2022-03-01").first).to_be_visible()


def test_a_refused_file_fails_its_run_again_and_a_check(page, project, url):
    with one_more_run(url, "FAILURE") as run:
        (project.inbox / "broken.csv").write_text("customer_id,date,amount\nana,2022-02-01,abc\n")
    page.goto(f"/runs/{run['id']}")
    with one_more_run(url, "FAILURE"):
        page.get_by_role("button", name="Re-execute all").click()
    page.goto("/assets/invoices?view=checks")
    shown(page, "nothing_is_refused").click()
    expect(page.get_by_text("broken.csv").first).to_be_visible()


def test_an_asset_shows_its_checks(page):
    page.goto("/assets/rf_matrix")
    page.get_by_role("tab", name="Checks").click()
    shown(page, "histories_are_possible").click()
    expect(
        page.get_by_text(catalog()["rf_matrix"].checks["histories_are_possible"].description)
    ).to_be_visible()
    expect(shown(page, "Passed")).to_be_visible()


def test_the_backfill_is_shown_as_complete(page, url):
    """The daemon looks at backfills twice a minute, so this comes last rather than wait for it."""

    def ended():
        backfills = graphql(url, BACKFILLS)["partitionBackfillsOrError"]["results"]
        return next(
            (backfill for backfill in backfills if backfill["status"] not in ("REQUESTED", "FAILING")), None
        )

    assert graphql(url, BACKFILLS)["partitionBackfillsOrError"]["results"], "no backfill was launched"
    backfill = wait_until(ended, "the backfill")
    assert backfill["status"] == "COMPLETED_SUCCESS"
    page.goto(f"/runs/b/{backfill['id']}")
    expect(shown(page, "100% completed")).to_be_visible()
