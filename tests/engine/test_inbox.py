import os

import pytest

from clv_pipeline.project import Project
from clv_pipeline.warehouse import inbox
from clv_pipeline.warehouse.connection import published
from tests.support import build, collect, query, refresh


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "SETTLE_SECONDS", 0)
    return Project(tmp_path)


def drop(project, name, *lines, modified=None, header="invoice_id,customer_id,date,amount"):
    path = project.inbox / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([header, *lines]))
    if modified:
        os.utime(path, (modified, modified))
    return path


def revenue(project):
    return query(project, "select sum(revenue) as total from invoices").total[0]


def test_files_load_oldest_first_and_once(project):
    drop(project, "a-newer.csv", "1,ana,2024-01-05,90", modified=2000)
    older = drop(project, "b-older.csv", "1,ana,2024-01-05,100", modified=1000)
    assert len(collect(project.folder).loaded) == 2
    older.touch()
    assert not collect(project.folder).loaded
    assert revenue(project) == 90


def test_a_refused_file_is_reported_once_and_holds_up_no_other(project):
    drop(project, "bad.csv", "1,ana,2024-01-05,abc")
    (refusal,) = refresh(project.folder).refusals
    assert "bad.csv" in refusal
    assert "abc" in refusal
    drop(project, "worse.csv", "1,ana,never,5", modified=1000)
    drop(project, "good.csv", "2,ben,2024-01-06,50", modified=2000)
    assert len(refresh(project.folder).refusals) == 1
    assert len(query(project, "from customer_value")) == 1

    drop(project, "bad.csv", "1,ana,2024-01-05,7")
    assert not collect(project.folder).refusals
    assert revenue(project) == 57
    with published(project) as con:
        assert ["worse.csv" in text for text in inbox.standing_refusals(project, con)] == [True]


def test_a_file_that_is_still_being_written_is_not_ready(project, monkeypatch):
    monkeypatch.setattr(inbox, "SETTLE_SECONDS", 3600)
    for name in ("sales.csv", "sales.csv.part", ".hidden.csv", "~$open.xlsx"):
        drop(project, name, "1,ana,2024-01-05,90", modified=1000)
    assert [(found.name, found.is_settled) for found in inbox.arrivals(project, None)] == [
        ("inbox/sales.csv", False)
    ]


def test_a_copy_that_stalled_mid_row_is_replaced_by_the_whole_file(project):
    drop(project, "log.csv", "ana,2024-01-05,12", header="customer_id,date,amount")
    collect(project.folder)
    drop(project, "log.csv", "ana,2024-01-05,1250", "ben,2024-01-06,50", header="customer_id,date,amount")
    collect(project.folder)
    assert revenue(project) == 1300


def test_an_unloaded_file_stays_out(project):
    drop(project, "right.csv", "1,ana,2024-01-05,100", modified=1000)
    wrong = drop(project, "wrong.csv", "1,ana,2024-01-05,9999", modified=2000)
    collect(project.folder)
    collect(project.folder, unload="wrong.csv")
    wrong.touch()
    assert revenue(build(project.folder)) == 100


def test_subfolders_name_sources_and_hold_customer_files(project):
    drop(project, "web.csv", "1,ana,2024-01-05,100")
    drop(project, "stall/week.csv", "1,ben,2024-02-05,20")
    drop(project, "customers/members.csv", "ben,gold", header="customer_id,tier")
    build(project.folder)
    rows = query(project, "select source, tier from invoices join customers using (customer_id) order by all")
    assert rows.fillna("").values.tolist() == [["", ""], ["stall", "gold"]]
