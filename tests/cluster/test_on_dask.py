"""Runs on a real cluster of worker processes give what one machine gives, or say plainly why they cannot."""

import gc
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from clv_pipeline.app.edition import Edition
from clv_pipeline.catalog import LOAD, catalog, stages
from clv_pipeline.engine.cluster import client as dask_client
from clv_pipeline.engine.cluster import tables
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.run import rehearse
from clv_pipeline.errors import ClvError
from clv_pipeline.models.simulate import Shop
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import published
from clv_pipeline.warehouse.shards import listed
from tests.support import assert_same_tables, build, clv, command, contents, notes, query, save

OPTIONS = {"period": "month", "horizon": "6 months"}
LOADED = stages()[LOAD]
TINY = pd.DataFrame(
    {"invoice_id": [1, 2], "customer_id": "only", "date": ["2024-01-05", "2024-02-20"], "amount": [10, 20]}
)


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(autouse=True)
def without_leftover_clients():
    """Dask's finalizers can block. Run them now, not inside a new client's thread while it has 10 s to start."""
    gc.collect()


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as workers, Client(workers, set_as_default=False) as client:
        yield client


@pytest.fixture
def address(client):
    client.wait_for_workers(2, timeout=60)
    return client.scheduler.address


@contextmanager
def on_workers(client, target, replacement):
    """Patch a name in the workers' processes only."""

    def patch(dask_worker):
        from unittest import mock

        dask_worker.test_patch = mock.patch(target, replacement)
        dask_worker.test_patch.start()

    def restore(dask_worker):
        if hasattr(dask_worker, "test_patch"):  # a restarted worker has none
            dask_worker.test_patch.stop()

    client.run(patch)
    try:
        yield
    finally:
        client.run(restore)


def assert_same(one, other):
    assert_same_tables(one, other)
    for sql in (
        "select table_name, period, stepped_aside, notes::text from store.builds order by all",
        "select * exclude (examples) from store.warnings order by all",
        "select invoice_id, sale_id, load_id from invoices order by all",
        "from customer_ids order by all",
        "select * exclude (file) from load_ledger order by all",
    ):
        pd.testing.assert_frame_equal(query(one, sql), query(other, sql))
    assert not one.scratch.exists()


def files_of(project):
    with published(project) as con:
        return {shard.file for shard in listed(con)}


@pytest.fixture(scope="module")
def sales():
    """With products, members, a closure that no shard can see alone, and people who have two ids."""
    shop = Shop(customers=300, months=17).sales().drop(columns="postcode")
    bills = pd.DataFrame(
        [
            (f"M{n}", day, 30)
            for n in range(40)
            for day in pd.date_range("2022-01-09", periods=17 - n % 5, freq="30D")
        ],
        columns=["customer_id", "date", "amount"],
    )
    rows = pd.concat(
        [shop, bills.assign(invoice_id=bills.index + 900_000, quantity=1, cost=10)], ignore_index=True
    )
    rows["date"] = pd.to_datetime(rows["date"])
    rows["product"] = np.resize(["Tea", "Coffee", "Cocoa"], len(rows))
    rows["email"] = rows["customer_id"].str.lower() + "@example.com"
    renamed = rows["customer_id"].str.endswith("7") & (rows["date"] > "2022-09-01")
    rows.loc[renamed, "customer_id"] += "-new"
    return rows[~rows["date"].between("2023-01-01", "2023-02-05")].sort_values("date")


@pytest.fixture(scope="module")
def twins(client, sales, tmp_path_factory):
    """One shop on the cluster and on one machine. A worker is killed midway, having written half of a file."""
    folder = tmp_path_factory.mktemp("twins")
    killed, write_file = folder / "killed", tables.write_file

    def die_once(con, sql, shards, relation):
        name = write_file(con, sql, shards, relation)
        if relation == "keyed.two_stage_scores":
            try:
                killed.touch(exist_ok=False)
            except FileExistsError:
                return name
            os.truncate(shards / name, 100)
            os._exit(1)
        return name

    early = sales[sales["date"] < "2023-04-10"]
    files = [
        save(rows, folder / f"{key}.csv") for key, rows in early.groupby(early["date"].dt.to_period("Y"))
    ]
    ids = sales["customer_id"].dropna().unique()
    people = save(pd.DataFrame({"customer_id": ids, "share": range(len(ids))}), folder / "people.csv")
    client.wait_for_workers(2, timeout=60)
    with on_workers(client, "clv_pipeline.engine.cluster.tables.write_file", die_once):
        spread = build(
            folder / "it's [a]=1", *files, customers=people, dask=client.scheduler.address, **OPTIONS
        )
    assert killed.exists()
    return spread, build(folder / "alone", *files, customers=people, **OPTIONS)


@pytest.fixture
def copies(twins, tmp_path):
    return [Project(shutil.copytree(one.folder, tmp_path / one.folder.name)) for one in twins]


def test_a_cluster_builds_what_one_machine_builds_and_keeps_the_customers_in_shards(twins):
    spread, alone = twins
    assert_same(spread, alone)
    assert "a closure" in notes(spread, "revenue_model")[0]
    assert all(
        len(query(spread, f"from {name}")) for name in ("customer_links", "recurring_revenue", "win_back")
    )
    held = query(spread, "select schema_name || '.' || table_name as name from duckdb_tables()").name
    assert not {"store.sales", *(table.stored_as for table in catalog().values() if table.is_sharded)} & set(
        held
    )
    with duckdb.connect(spread.warehouse, read_only=True) as other_program:
        assert len(other_program.sql("from customer_value")) == len(query(alone, "from customer_value"))


def test_a_later_export_that_overlaps_and_a_backfill(copies, sales, tmp_path):
    later = save(sales[sales["date"] > "2023-04-01"], tmp_path / "later.csv")
    replaced = files_of(copies[0])
    for project in copies:
        build(project.folder, later)
        build(project.folder, tables=["bgbb_scores"], periods=(date(2022, 11, 1), date(2022, 12, 1)))
    assert_same(*copies)
    assert query(copies[0], "select distinct period from bgbb_scores").shape == (4, 1)
    gone = replaced - files_of(copies[0])
    assert gone
    assert not any((copies[0].shards / file).exists() for file in gone)

    for project in copies:
        build(project.folder, tables=["bgbb_scores"], as_of=date(2023, 2, 28))
    for name in ("period_rfm", "period_clusters", "bgbb_scores"):
        pd.testing.assert_frame_equal(*(contents(project, [name])[name] for project in copies))


def test_a_copied_project_answers_from_its_own_files(twins, copies, tmp_path):
    def answers(project):
        where = ("--project", project.folder)
        clv("export", "customer_value", "--output", tmp_path / "all.csv", *where)
        clv("audience", "--where", "share < 50", "--output", tmp_path / "some.csv", *where)
        with published(project) as con:
            assert Edition(con, project.settings()).has_products
        return [
            clv("query", "select count(*), sum(revenue) from invoice_lines", *where).stdout,
            clv("explain", "m3@example.com", *where).stdout,
            pd.read_csv(tmp_path / "all.csv").round(4).to_csv(),
            pd.read_csv(tmp_path / "some.csv").customer_id.tolist(),
        ]

    aside = twins[0].shards.rename(tmp_path / "aside")
    try:
        assert answers(copies[0]) == answers(copies[1])
    finally:
        aside.rename(twins[0].shards)
    target = copies[0].shards / min(files_of(copies[0]))
    overwrite = f"copy (select 1) to $${target}$$"
    assert (
        "only queries that read" in clv("query", overwrite, "--project", copies[0].folder, check=False).stderr
    )


def test_forgetting_leaves_no_file_with_the_name_and_the_project_can_leave_the_cluster(copies):
    def traces(project):
        return sum(
            "m13@example.com" in pd.read_parquet(path).to_csv() for path in project.shards.glob("store.*")
        )

    spread = copies[0]
    assert traces(spread)
    for project in copies:
        build(project.folder, forget="M13", unload="2023.csv", tables=LOADED)
    assert not traces(spread)
    assert {path.name for path in spread.shards.iterdir()} == files_of(spread)
    assert_same_tables(*copies)

    build(spread.folder, dask="", tables=LOADED)
    assert not spread.shards.exists()
    assert_same_tables(*copies)


def test_linked_sales_keep_their_shard_when_a_file_about_them_is_taken_back(copies):
    days = []
    for project in copies:
        build(project.folder, unload="people.csv", tables=["customer_days"], force=True)
        days.append(contents(project, ["customer_days"])["customer_days"])
    pd.testing.assert_frame_equal(*days)


def test_a_killed_coordinator_and_a_rehearsal_change_nothing(copies, sales, tmp_path):
    spread, later = copies[0], save(sales[sales["date"] >= "2023-04-10"], tmp_path / "later.csv")
    before, files = contents(spread, ["invoices", "customer_value"]), set(spread.shards.iterdir())
    with subprocess.Popen(command("load", later, "--project", spread.folder)) as coordinator:
        while coordinator.poll() is None and not set(spread.shards.iterdir()) - files:
            time.sleep(0.01)
        coordinator.kill()
    assert coordinator.returncode
    assert rehearse(spread, Request(files=[later], tables=LOADED)).loaded
    for name, rows in contents(spread, list(before)).items():
        pd.testing.assert_frame_equal(rows, before[name])


def test_one_customer_leaves_a_shard_empty_and_models_step_aside(address, tmp_path):
    build(tmp_path / "cluster", TINY, tables=LOADED)
    project = build(tmp_path / "cluster", dask=address, **OPTIONS)
    assert len(query(project, "from store.builds where stepped_aside"))
    assert_same(project, build(tmp_path / "alone", TINY, **OPTIONS))


def assert_refused(folder, address, reason):
    with pytest.raises(ClvError, match=reason):
        build(folder, TINY, dask=address, **OPTIONS)
    project = Project.at(folder)
    assert not project.warehouse.exists()
    assert not project.scratch.exists()
    assert not project.settings().dask


def test_workers_with_other_code_are_refused(client, address, tmp_path):
    with on_workers(client, "clv_pipeline.engine.cluster.worker.code_digest", lambda: "other"):
        assert_refused(tmp_path, address, "another version of clv-pipeline")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that differs between processes")
def test_workers_that_cannot_see_the_project_are_refused(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_refused(Path("/proc/self/cwd/project"), address, "same path")


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_client, "CONNECT_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert_refused(tmp_path, address, f"No Dask scheduler answers at '{address}'")
        assert_refused(tmp_path, f"nonsense://{address}", "No Dask scheduler answers")


def test_a_cluster_without_workers_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_client, "WORKER_SECONDS", 1)
    with local_cluster(0) as idle:
        assert_refused(tmp_path, idle.scheduler_address, "no worker")


def test_a_scheduler_lost_midway_is_named(tmp_path, monkeypatch):
    with local_cluster(1) as doomed:
        write = tables.Workers.write

        def write_and_lose(workers, context, table, *rest):
            write(workers, context, table, *rest)
            if table.name == "customer_days":
                doomed.close()

        monkeypatch.setattr(tables.Workers, "write", write_and_lose)
        monkeypatch.setattr(dask_client, "CONNECT_SECONDS", 2)
        with pytest.raises(ClvError, match="went away"):
            build(tmp_path, TINY, dask=doomed.scheduler_address, **OPTIONS)
    project = Project.at(tmp_path)
    assert not query(project, "from invoices").empty  # the load is a stage of its own, and stays
    assert query(project, "from duckdb_tables() where table_name = 'customer_value'").empty
    assert not project.scratch.exists()


def test_without_dask_the_missing_package_is_named(address, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, dask_client.__name__)
    assert_refused(tmp_path, address, "pip install distributed")
