"""A SQL database as a source, on SQLite and on a real PostgreSQL and MariaDB."""

import os
import uuid
from datetime import datetime

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import mssql, mysql, oracle, postgresql

from clv_pipeline.engine.planning import outcome_if_idle
from clv_pipeline.engine.request import Request
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.database import Query
from clv_pipeline.project import Project
from tests.support import clv, collect, query, refresh


class Shop:
    """A table of orders, and a project that reads it."""

    def __init__(self, url, folder):
        self.url, self.project = url, Project(folder)
        self.table = f"orders_{uuid.uuid4().hex}"
        self.execute(
            'create table {} (invoice_id int, customer_id text, "Sold On" date, amount numeric(9, 2), status text)'
        )
        self.add((1, "ana", "2024-01-05", 100.25), (2, "ben", "2024-03-01", 50), (3, "ana", "2024-03-10", 7))
        self.read_with(
            f"select * from {self.table} where status not like 'void%' and status <> ':x' -- paid\n;"
        )

    def read_with(self, sql):
        self.project.settings_file.write_text(
            f'[database]\nurl_variable = "SHOP_URL"\nlook_back_days = 14\nquery = """{self.in_dialect(sql)} """\n'
            'columns = { date = "Sold On" }\n'
        )

    def execute(self, sql):
        with sa.create_engine(
            self.url.replace("mariadb:", "mariadb+pymysql:"), poolclass=sa.NullPool
        ).begin() as connection:
            connection.exec_driver_sql(self.in_dialect(sql.format(self.table)))

    def in_dialect(self, sql):
        return sql.replace('"', "`") if self.url.startswith("mariadb") else sql

    def add(self, *rows):
        self.execute("insert into {} values " + ", ".join(str((*row, "paid")) for row in rows))

    def is_idle(self):
        return outcome_if_idle(self.project, Request(tables=["invoices"], collect=True))

    def sync(self):
        """The number of rows read, and then each invoice's revenue."""
        outcome = collect(self.project.folder)
        assert not outcome.refusals
        invoices = query(
            self.project, "select invoice_id::int as id, sum(revenue) as total from invoices group by id"
        )
        return sum(load.reading.rows for load in outcome.loaded), dict(
            zip(invoices.id, invoices.total, strict=True)
        )


@pytest.fixture
def postgres():
    if not os.environ.get("CLV_TEST_POSTGRES"):
        pytest.skip("set CLV_TEST_POSTGRES to the URL of a PostgreSQL database that the tests may write to")
    return os.environ["CLV_TEST_POSTGRES"]


@pytest.fixture
def mariadb():
    if not os.environ.get("CLV_TEST_MARIADB"):
        pytest.skip("set CLV_TEST_MARIADB to the URL of a MariaDB database that the tests may write to")
    return os.environ["CLV_TEST_MARIADB"]


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path}/shop.db"


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def shop(request, tmp_path, monkeypatch):
    url = request.getfixturevalue(request.param)
    monkeypatch.setenv("SHOP_URL", url)
    shop = Shop(url, tmp_path)
    assert shop.sync() == (3, {1: 100.25, 2: 50, 3: 7})
    yield shop
    shop.execute("drop table {}")


def test_a_whole_run_reads_the_database_and_scores_its_customers(shop):
    shop.add((9, "newcomer", "2024-03-20", 5))
    assert refresh(shop.project.folder).loaded
    assert "newcomer" in query(shop.project, "from customer_value").customer_id.tolist()
    assert outcome_if_idle(shop.project, Request())


def test_later_reads_cover_the_look_back_and_store_only_changes(shop):
    assert shop.is_idle()
    assert shop.sync()[0] == 0
    shop.add((4, "cleo", "2024-03-12", 30))
    shop.execute("update {} set amount = 55 where invoice_id = 2")
    assert not shop.is_idle()
    assert shop.sync() == (3, {1: 100.25, 2: 55, 3: 7, 4: 30})
    assert query(shop.project, "from store.sales where load_id = 2 and invoice_id = '3'").empty
    shop.execute("update {} set amount = 50 where invoice_id = 2")
    assert shop.sync()[1][2] == 50


def test_an_order_that_leaves_the_result_is_removed(shop):
    shop.execute("update {} set status = 'voided' where invoice_id = 2")
    assert shop.sync()[1] == {1: 100.25, 3: 7}
    assert shop.sync()[0] == 0


def test_changes_that_cross_the_start_of_the_look_back_lose_nothing(shop):
    shop.execute("""update {} set "Sold On" = '2024-01-20' where invoice_id = 2""")
    assert shop.sync()[1] == {1: 100.25, 2: 50, 3: 7}
    shop.add((1, "ana", "2024-03-11", 10), (3, "ana", "2024-03-12", -2))
    assert shop.sync()[1] == {1: 110.25, 2: 50, 3: 5}


@pytest.mark.parametrize(("change", "first"), [("amount = 90", {1: 90}), ("status = 'failed'", {})])
def test_a_change_older_than_the_look_back_is_noticed(shop, change, first):
    shop.execute(f"update {{}} set {change} where invoice_id = 1")
    assert not shop.is_idle()
    assert shop.sync()[1] == first | {2: 50, 3: 7}
    assert shop.is_idle()


@pytest.mark.parametrize("ending", ['where "Sold On" >= :since', "order by coalesce(invoice_id, 0) desc"])
def test_a_query_may_place_the_day_itself_or_be_ordered(shop, ending):
    shop.read_with(f"select * from {shop.table} {ending}")
    shop.sync()
    shop.add((4, "cleo", "2024-03-12", 30))
    assert shop.sync() == (3, {1: 100.25, 2: 50, 3: 7, 4: 30})


@pytest.mark.parametrize("shop", ["mariadb"], indirect=True)
def test_mysqls_zero_dates_and_bits_are_not_set(shop):
    shop.execute("alter table {} add cancelled_at datetime default '0000-00-00', add is_test bit default 0")
    shop.execute("update {} set is_test = 1 where invoice_id = 3")
    assert shop.sync()[1] == {1: 100.25, 2: 50}


@pytest.mark.parametrize("dialect", [mssql, oracle, mysql, postgresql])
def test_each_dialect_gets_a_wrapper_that_it_accepts(dialect):
    query = Query("select created_at from orders order by created_at;", "URL")
    compiled = query.rows_since("created_at", datetime(2024, 1, 5)).compile(dialect=dialect.dialect())
    assert "order by" not in str(compiled).lower()
    assert "WHERE created_at >=" in str(compiled)  # unquoted, as Oracle and Snowflake fold its case
    assert {type(bind.type) for bind in compiled.binds.values()} == {sa.DateTime}


def test_a_missing_driver_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("URL", "nosuchbase://reader@localhost/shop")
    with pytest.raises(ClvError, match="no driver for nosuchbase"):
        Query("select 1", "URL").save(tmp_path / "rows")


def test_a_changed_query_is_read_in_full(shop):
    shop.read_with(f'select invoice_id, customer_id, "Sold On", 2 * amount as amount from {shop.table}')
    assert shop.sync() == (3, {1: 200.5, 2: 100, 3: 14})


def test_an_emptied_table_or_a_broken_query_changes_nothing(shop):
    shop.execute("delete from {}")
    assert "no rows" in collect(shop.project.folder).refusals[0]
    shop.read_with("select * from nowhere")
    assert "nowhere" in collect(shop.project.folder).refusals[0]
    assert len(query(shop.project, "from invoices")) == 3
    assert "nowhere" in clv("status", "--project", shop.project.folder).stdout


@pytest.mark.parametrize("spoil", ["nothing", "the password", "the scheme"])
def test_the_url_reaches_no_output_and_no_file(postgres, tmp_path, spoil):
    shop, url = Shop(postgres, tmp_path), sa.make_url(postgres)
    url = url.set(password="not-the-secret") if spoil == "the password" else url
    text = url.render_as_string(hide_password=False)
    text = text.replace("://", ":") if spoil == "the scheme" else text
    done = clv("run", "--project", tmp_path, check=False, env=os.environ | {"SHOP_URL": text})
    shop.execute("drop table {}")
    assert done.returncode == (spoil != "nothing")
    assert ("database cannot be read" in done.stderr) == (spoil != "nothing")
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    for secret in (url.password, url.username):
        assert secret.encode() not in written + (done.stdout + done.stderr).encode()


@pytest.mark.parametrize("shop", ["postgres"], indirect=True)
def test_the_query_cannot_write_to_postgres(shop):
    shop.read_with(f"select * from {shop.table} for update")
    assert "read-only" in collect(shop.project.folder).refusals[0]


@pytest.mark.parametrize("shop", ["sqlite"], indirect=True)
def test_a_mistyped_sqlite_path_makes_no_file(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_URL", f"sqlite:///{tmp_path}/typo.db")
    assert "no file" in collect(shop.project.folder).refusals[0]
    assert not (tmp_path / "typo.db").exists()
