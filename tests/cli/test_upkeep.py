from datetime import date, timedelta

import pandas as pd
import pytest

from clv_pipeline.catalog import Check, catalog
from clv_pipeline.defs.instance import run_in_dagster
from clv_pipeline.engine.freshness import freshness
from clv_pipeline.engine.request import Request
from clv_pipeline.project import Project
from clv_pipeline.settings import Schedule
from clv_pipeline.warehouse.connection import published
from tests.support import assert_same_tables, build, clv, query, save


def test_status_shows_a_load_and_what_it_made_stale_and_unload_takes_it_back(
    shop, shop_copy, shop_sales, tmp_path
):
    wrong = save(shop_sales[shop_sales.date >= "2024-01-01"].assign(amount=1), tmp_path / "wrong.csv")
    build(shop_copy.folder, wrong, tables=["invoices"])
    printed = clv("status", "--project", shop_copy.folder).stdout
    assert "The last sale was on 2024-02-29" in printed
    assert "wrong.csv" in printed
    assert "2 periods, 2024-01-01 to 2024-02-01: period_rfm" in printed

    build(shop_copy.folder)
    assert "wrong.csv" in clv("unload", "3", "--project", shop_copy.folder, check=False).stderr
    assert "count again" in clv("unload", "2", "--project", shop_copy.folder).stdout
    assert_same_tables(shop_copy, shop)
    assert "Stale\n  Nothing." in clv("status", "--project", shop_copy.folder).stdout


def test_unloading_the_only_load_leaves_no_answer_behind(shop_copy, shop_sales):
    clv("unload", "given-0.csv", "--project", shop_copy.folder)
    assert "customer_value" not in query(shop_copy, "show tables").name.tolist()
    assert "No sales are loaded" in clv("status", "--project", shop_copy.folder).stdout
    again = build(shop_copy.folder, shop_sales, tables=["customer_value"])
    assert len(query(again, "from customer_value")) == 1500


@pytest.mark.parametrize(
    ("gap", "ago", "setting", "fresh"),
    [(1, 2, None, True), (1, 12, None, False), (30, 12, None, True), (1, 12, 40, True)],
)
def test_sales_are_late_by_the_shops_own_rhythm(tmp_path, gap, ago, setting, fresh):
    days = [date.today() - timedelta(ago + gap * n) for n in range(5)]
    project = build(
        tmp_path, pd.DataFrame({"customer_id": "ana", "date": days, "amount": 5}), tables=["invoices"]
    )
    with published(project) as con:
        assert freshness(con, Schedule(warn_after_days=setting)).is_fresh == fresh


@pytest.mark.parametrize("numbered", [True, False])
def test_a_forgotten_customer_leaves_every_file_and_stays_out(tmp_path, shop_sales, monkeypatch, numbered):
    person, secrets = "qzxv.jkwy@example.com", [b"qzxv", b"ZQ99", b"xylophonist"]
    sales = shop_sales[shop_sales.date < "2022-09-01"].drop(columns=[] if numbered else "invoice_id")
    theirs = sales.customer_id == sales.customer_id.value_counts().index[0]
    sales.loc[theirs, ["customer_id", "postcode"]] = person, "ZQ99"
    members = pd.DataFrame({"customer_id": [person, "C100001"], "job": ["xylophonist", "baker"]})
    paths = save(sales, tmp_path / "sales.csv"), save(members, tmp_path / "members.csv")
    project = Project(tmp_path / "project")

    naming = Check(
        description="Names them.", severity="warn", offenders=f"from written where customer_id = '{person}'"
    )
    monkeypatch.setitem(catalog()["customers"].checks, "revenue_reconciles", naming)
    run_in_dagster(project, Request(files=paths[:1], customers=paths[1]))
    monkeypatch.undo()

    def traces():
        files = [path for path in project.folder.rglob("*") if path.is_file()]
        return {path.name for path in files if any(secret in path.read_bytes() for secret in secrets)}

    assert {"warehouse.duckdb", "index.db"} <= traces()
    totals = "select count(*), sum(revenue) from invoices"
    before = query(project, totals)
    printed = clv("forget", person.upper(), "--project", project.folder).stdout
    assert all(str(path) in printed for path in paths)
    assert not traces()

    # Saved again, so that they are not skipped as files already loaded.
    build(
        project.folder,
        save(sales[::-1], tmp_path / "old.csv"),
        customers=save(members[::-1], tmp_path / "m.csv"),
    )
    assert not traces()
    pd.testing.assert_frame_equal(query(project, totals), before)
    assert len(query(project, "from customer_value")) == sales.customer_id.nunique() - 1


def test_forgetting_a_stranger_changes_nothing(shop_copy):
    done = clv("forget", "nobody-1", "--project", shop_copy.folder, check=False)
    assert done.returncode == 1
    assert query(shop_copy, "from store.forgotten").empty


def test_status_can_raise_an_alarm(tmp_path):
    def alarms():
        return clv("status", "--check", "--project", tmp_path, check=False).returncode == 1

    sale = pd.DataFrame({"customer_id": ["ana"], "date": date.today(), "amount": 5})
    build(tmp_path, sale)
    assert not alarms()
    build(tmp_path, sale.assign(amount=6), tables=["invoices"])
    assert alarms()
