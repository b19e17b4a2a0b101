import csv
import io
import json
import zipfile

import duckdb
import pandas as pd
import pytest

from clv_pipeline.catalog import MAIN_TABLES
from tests.support import build, clv, query

IDS = ["=1+1", "@sum(a1)", "{=a1}", "[bold]x[/]", "o'neil; drop table invoices", "007", "-5"]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    sales = pd.DataFrame({"customer_id": IDS, "date": "2024-01-05", "amount": 10.25})
    return build(tmp_path_factory.mktemp("it's"), sales, tables=["customers"])


def test_query_prints_only_the_result(hostile):
    sql = "select customer_id, revenue, first_purchase_date as day from customers where customer_id = '007'"

    def printed(format):
        return clv("query", sql, "--project", hostile.folder, "--format", format).stdout

    assert printed("csv") == "customer_id,revenue,day\n007,10.250000,2024-01-05\n"
    assert json.loads(printed("json")) == [{"customer_id": "007", "revenue": 10.25, "day": "2024-01-05"}]
    assert printed("table").split() == ["customer_id", "revenue", "day", "007", "10.25", "2024-01-05"]


def test_ids_are_only_text_in_the_terminal(hostile):
    printed = clv(
        "query", "select customer_id, chr(27) || '[2J' from customers", "--project", hostile.folder
    ).stdout
    assert "[bold]x[/]" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    "sql", ["delete from invoices", "copy invoices to 'out.csv'", "attach 'out.db'", "selec", ""]
)
def test_a_query_can_change_nothing(hostile, tmp_path, sql):
    done = clv("query", sql, "--project", hostile.folder, check=False, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert not list(tmp_path.iterdir())
    assert len(query(hostile, "from invoices")) == len(IDS)


def test_exports_keep_ids_as_text(hostile, tmp_path):
    for suffix in ("csv", "parquet", "xlsx"):
        clv("export", "customers", "--output", tmp_path / f"out.{suffix}", "--project", hostile.folder)
    assert [row[0] for row in duckdb.read_parquet(str(tmp_path / "out.parquet")).fetchall()] == sorted(IDS)
    in_csv = {row["customer_id"] for row in csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text()))}
    assert in_csv == {"'=1+1", "'@sum(a1)", *IDS[2:]}
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "<t>=1+1</t>" in sheet
    assert "<t>007</t>" in sheet
    assert "<f" not in sheet


@pytest.mark.parametrize(
    ("table", "output", "word"),
    [
        ("nope", "a.csv", "The main tables"),
        ("customers", "a.doc", ".parquet"),
        ("customers", "no/a.csv", "folder"),
    ],
)
def test_a_bad_export_says_why_and_writes_nothing(hostile, tmp_path, table, output, word):
    done = clv("export", table, "--output", tmp_path / output, "--project", hostile.folder, check=False)
    assert done.returncode == 1
    assert word in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["query"], "Give a query"),
        (["query", "from customer_values"], "no table 'customer_values'. Did you mean customer_value?"),
        (["query", "--help"], "The main tables are"),
        (["export", "--help"], "The main tables are"),
    ],
)
def test_the_main_tables_are_named_to_whoever_looks_for_one(hostile, words, said):
    done = clv(*words, "--project", hostile.folder, check=False)
    assert all(text in done.stdout + done.stderr for text in (said, *MAIN_TABLES))


def test_a_table_that_is_not_built_is_not_called_unknown(hostile):
    assert "not built yet" in clv("query", "from watchlist", "--project", hostile.folder, check=False).stderr


def test_an_empty_project_says_how_to_start(tmp_path):
    done = clv("query", "select 1", "--project", tmp_path / "none", check=False)
    assert "clv run FILE" in done.stderr
    assert not (tmp_path / "none").exists()
