"""A project stored in any released format opens whole, and can be continued."""

import json
import zipfile

import pandas as pd
import pytest

from clv_pipeline import open_project
from clv_pipeline.catalog import catalog
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import FORMAT_VERSION, connect
from tests.stored.make import FOLDER, comparable, kept
from tests.support import build, clv, query, refresh

LAYOUT = """select table_name, column_name, data_type, is_nullable from duckdb_columns()
            where schema_name = 'store' and not regexp_matches(table_name, '_[0-9]+$') order by all"""


def unpacked(version, folder):
    with zipfile.ZipFile(FOLDER / f"format-{version}.zip") as archive:
        archive.extractall(folder)
    return Project(folder)


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def project(request, tmp_path):
    return unpacked(request.param, tmp_path / "stored")


@pytest.fixture
def expected(project):
    stored = json.loads((project.folder / "expected.json").read_text())
    return stored | {"kept": comparable(stored["kept"])}


def test_the_store_changes_only_with_its_format_version(tmp_path):
    stored = unpacked(FORMAT_VERSION, tmp_path / "stored").warehouse
    with connect(stored, read_only=True) as old, connect(tmp_path / "new.duckdb", read_only=False) as new:
        assert new.execute(LAYOUT).fetchall() == old.execute(LAYOUT).fetchall()


def test_it_opens_whole_without_a_run(project, expected):
    result = open_project(project.folder)
    assert {name: len(result.query(f"from {name}")) for name in expected["rows"]} == expected["rows"]
    assert kept(project, expected["kept"]) == expected["kept"]
    assert (str(result.settings.horizon), result.settings.margin) == ("3 months", 0.4)
    assert "wrong.csv (taken back)" in clv("status", "--project", project.folder).stdout


def test_a_rebuild_keeps_all_that_cannot_be_rebuilt(project, expected):
    build(project.folder, tables=list(catalog()), force=True)
    assert kept(project, expected["kept"]) == expected["kept"]
    before, after = refresh(project.folder).revenue  # The file in the inbox is known.
    assert before == after


def test_a_cluster_project_opens_without_its_cluster_and_can_leave_it(tmp_path):
    project = unpacked("2-cluster", tmp_path / "stored")
    expected = comparable(json.loads((project.folder / "expected.json").read_text())["kept"])
    assert kept(project) == expected
    build(project.folder, dask="", tables=["customer_attributes"])
    names = ["invoices", "attributes", "links", "lines"]
    assert kept(project, names) == {name: expected[name] for name in names}


def test_it_can_be_continued(project, tmp_path):
    till = tmp_path / "till.csv"
    till.write_text("Karte;Tag;Summe\nnew;02.11.2022;1.000\nC100003;03.11.2022;7\n")
    clv("run", till, "--source", "till", "--project", project.folder)
    added = query(project, "from invoices where invoice_date >= '2022-11-01' order by invoice_date")
    assert added.revenue.tolist() == [1000, 7]  # read by the remembered options
    assert added.customer_id[0] == "new"
    assert pd.isna(added.customer_id[1])  # forgotten
    assert len(query(project, "from customer_value where customer_id = 'new' and as_of = '2022-11-03'")) == 1

    corrected = "from invoices where invoice_id in ('500001', '500002') and source = ''"
    assert query(project, corrected).revenue.tolist() == [999]
    restored = query(build(project.folder, unload="correction.csv"), corrected).revenue.tolist()
    assert len(restored) == 2
    assert 999 not in restored
