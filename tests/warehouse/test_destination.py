"""Writing tables to the user's database, on SQLite and on a real PostgreSQL and MariaDB."""

import os
import shutil
import uuid
from datetime import date

import dagster as dg
import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa

from clv_pipeline.catalog import catalog
from clv_pipeline.defs.factory import build_definitions
from clv_pipeline.engine.planning import outcome_if_idle
from clv_pipeline.engine.request import Request
from clv_pipeline.errors import ClvError
from clv_pipeline.models.simulate import Shop
from clv_pipeline.project import Project
from clv_pipeline.warehouse.deliveries import Delivery
from clv_pipeline.warehouse.destination import write_table
from tests.support import build, clv, query, refresh

AWKWARD = 'o\'"x", \\N %s :y\\'
SALES = Shop(customers=60, months=3).sales().replace({"customer_id": {"C100002": AWKWARD}})
SERVERS = {"postgresql": "CLV_TEST_POSTGRES", "mariadb": "CLV_TEST_MARIADB"}


class Target:
    def __init__(self, url, project):
        self.url, self.project, self.prefix = url, project, f"t{uuid.uuid4().hex[:8]}_"
        self.engine = sa.create_engine(url.replace("mariadb:", "mariadb+pymysql:"), poolclass=sa.NullPool)
        self.settings = project.settings_file.read_text()
        self.choose("customer_value")

    def choose(self, *tables):
        section = f'\n[destination]\ntables = {list(tables)}\nprefix = "{self.prefix}"\n'
        self.project.settings_file.write_text(self.settings + section)

    def read(self, table="customer_value"):
        return pd.read_sql(f"select * from {self.prefix}{table}", self.engine)

    def execute(self, sql):
        with self.engine.begin() as connection:
            connection.exec_driver_sql(sql.format(self.prefix))

    def write(self, schema, batches):
        delivery = Delivery("scores", None, f"{self.prefix}scores", None, "", 0)
        return write_table(
            "CLV_DESTINATION_URL", delivery, "me", pa.RecordBatchReader.from_batches(schema, batches)
        )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("built"), SALES, period="month")


@pytest.fixture
def target(request, built, tmp_path, monkeypatch):
    kind = getattr(request, "param", "postgresql")
    url = os.environ.get(SERVERS[kind]) if kind in SERVERS else f"sqlite:///{tmp_path}/theirs.db"
    if not url:
        pytest.skip(f"set {SERVERS[kind]} to a throwaway server's URL")
    monkeypatch.setenv("CLV_DESTINATION_URL", url)
    return Target(url, Project(shutil.copytree(built.folder, tmp_path / "project")))


everywhere = pytest.mark.parametrize("target", ["sqlite", *SERVERS], indirect=True)


@everywhere
def test_a_table_arrives_as_it_is_and_follows_each_run(target):
    folder = target.project.folder
    assert refresh(folder).delivered == {f"{target.prefix}customer_value": 60}
    theirs, ours = target.read().set_index("customer_id"), query(target.project, "from customer_value")
    assert AWKWARD in theirs.index
    assert theirs.lifetime_value[ours.customer_id].tolist() == pytest.approx(ours.lifetime_value.tolist())
    assert outcome_if_idle(target.project, Request())

    target.execute("create index {0}mine on {0}customer_value (p_alive)")
    build(folder, SALES.tail(1).assign(invoice_id="new", customer_id="new"))
    assert "new" in set(target.read().customer_id)
    assert sa.inspect(target.engine).get_indexes(f"{target.prefix}customer_value")


def test_every_table_can_be_written(target):
    target.choose(*catalog())
    delivered = refresh(target.project.folder).delivered
    for name in catalog():
        assert (
            delivered[target.prefix + name]
            == len(target.read(name))
            == len(query(target.project, f"from {name}"))
        )


@everywhere
@pytest.mark.parametrize("column", ["old", "new"])
def test_readers_see_the_old_table_until_the_new_one_is_whole(target, column):
    old, new = pa.record_batch({"old": ["", None]}), pa.record_batch({column: ["a", "b", "c"]})
    target.write(old.schema, [old])

    def batches(fail):
        yield new
        assert target.read("scores").old.fillna("null").tolist() == ["", "null"]
        if fail:
            raise KeyError("cut off")
        yield new

    with pytest.raises(Exception, match="cut off"):
        target.write(new.schema, batches(fail=True))
    assert target.write(new.schema, batches(fail=False)) == len(target.read("scores")[column]) == 6
    assert not [name for name in sa.inspect(target.engine).get_table_names() if name.startswith("clv_draft")]


@everywhere
def test_a_table_that_it_did_not_make_is_left_alone(target):
    target.execute("create table {}customer_value as select 7 as mine")
    with pytest.raises(ClvError, match="did not make"):
        build(target.project.folder)
    assert target.read().mine.tolist() == [7]


def test_another_project_cannot_take_the_table_over(target, tmp_path):
    build(target.project.folder)
    (tmp_path / "other").mkdir()
    shutil.copy(target.project.settings_file, tmp_path / "other")
    with pytest.raises(ClvError, match="did not make"):
        build(tmp_path / "other", SALES.head(5))
    assert len(target.read()) == 60


def test_a_failure_hides_the_url_and_is_made_good_by_the_next_run(target):
    folder, url = target.project.folder, sa.make_url(target.url)
    wrong = os.environ | {"CLV_DESTINATION_URL": url.set(password="wrong-hunter2").render_as_string(False)}
    failed = clv("run", "--discount-rate", "0.2", "--project", folder, env=wrong, check=False)
    assert failed.returncode == 1
    assert "The destination cannot be written" in failed.stderr
    kept = (
        b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()) + failed.stderr.encode()
    )
    assert b"hunter2" not in kept
    assert url.username.encode() not in kept
    assert "Not yet in the destination" in clv("status", "--project", folder).stdout

    assert "Wrote 60 rows" in clv("run", "--project", folder).stdout
    assert not target.project.failures_file.exists()


def test_a_deletion_request_reaches_every_table_ever_written(target):
    target.choose("customer_value", "invoices")
    build(target.project.folder)
    assert "C100001" in set(target.read("invoices").customer_id)
    target.choose("customer_value")
    clv("forget", "C100001", "--project", target.project.folder)
    assert "C100001" not in {*target.read().customer_id, *target.read("invoices").customer_id}
    assert len(target.read()) == 59


@pytest.mark.parametrize("target", ["sqlite"], indirect=True)
def test_a_look_at_the_past_is_not_delivered_and_the_asset_writes_again(target):
    assert not refresh(target.project.folder, as_of=date(2022, 2, 1)).delivered
    build(target.project.folder)
    target.execute("drop table {}customer_value")
    job = build_definitions(target.project.folder).resolve_implicit_global_asset_job_def()
    assert job.execute_in_process(asset_selection=[dg.AssetKey("destination")]).success
    assert len(target.read()) == 60


@pytest.mark.parametrize("target", ["sqlite"], indirect=True)
def test_an_unknown_table_is_named(target):
    target.choose("customer_values")
    with pytest.raises(ClvError, match="'customer_values', which is not a table"):
        build(target.project.folder)
