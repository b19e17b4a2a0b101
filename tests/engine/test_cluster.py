"""Runs on a real cluster of worker processes give what one machine gives, or say plainly why they cannot."""

import gc
import os
import socket
import sys
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from clv_pipeline.catalog import catalog
from clv_pipeline.engine import cluster, share
from clv_pipeline.errors import ClvError, NotEnoughData
from clv_pipeline.models.simulate import Shop
from clv_pipeline.project import Project
from tests.support import assert_same_tables, build, notes, query, refresh, save

OPTIONS = {"period": "month", "horizon": "6 months"}
SPLIT = [table for table in catalog().values() if table.split_inputs]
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
    builds = "select table_name, period, stepped_aside, notes::text from store.builds order by all"
    pd.testing.assert_frame_equal(query(one, builds), query(other, builds))
    assert query(one, "select customer_key from customers").customer_key.is_monotonic_increasing
    assert not one.scratch.exists()


def test_split_inputs_are_inputs_that_name_a_customer():
    for table in SPLIT:
        assert set(table.split_inputs) <= set(table.inputs)
        assert all("customer_id" in catalog()[name].columns for name in table.split_inputs)


def test_a_cluster_builds_what_one_machine_builds_at_first_and_later(client, address, tmp_path):
    sales = Shop(customers=600, months=20).sales()
    day = pd.to_datetime(sales["date"])
    sales = sales[~day.between("2023-03-01", "2023-04-05")]  # a closure, which no share can see alone
    is_early = pd.to_datetime(sales["date"]) < "2023-07-10"
    ids = sales["customer_id"].dropna().unique()
    people = pd.DataFrame({"customer_id": ids, "share": range(len(ids)), "Born on": date(1990, 1, 1)})
    folders = {address: tmp_path / "it's [a]=1", "": tmp_path / "alone"}

    def both(*files, **options):
        projects = [build(folder, *files, dask=dask, **options) for dask, folder in folders.items()]
        assert_same(*projects)
        return projects[0]

    project = both(sales[is_early], customers=save(people, tmp_path / "people.csv"), **OPTIONS)
    assert "a closure" in notes(project, "revenue_model")[0]
    ran = client.run(lambda dask_worker: [str(entry[0]) for entry in dask_worker.state.log])
    assert all(
        any(key.startswith(f"{table.name}-") for keys in ran.values() for key in keys) for table in SPLIT
    )
    assert all(ran.values())

    is_next = ~is_early & (pd.to_datetime(sales["date"]) < "2023-07-20")
    both(sales[is_next])  # days within the month, which are only added
    both(sales[~is_early])
    # Inputs that are fresh, and so come from the warehouse, and several periods of one table.
    both(tables=["customer_value", "two_stage_scores"], force=True)
    both(tables=["bgbb_scores"], periods=(date(2022, 12, 1), date(2023, 1, 1)))


def test_a_worker_killed_midway_changes_nothing(client, address, shop, shop_sales, tmp_path):
    killed, write_file = tmp_path / "killed", share.write_file

    def die_once_with_half_a_file(con, sql, file):
        write_file(con, sql, file)
        if sql == "from two_stage_scores":
            try:
                killed.touch(exist_ok=False)
            except FileExistsError:
                return
            os.truncate(file, file.stat().st_size // 2)
            os._exit(1)

    with on_workers(client, "clv_pipeline.engine.share.write_file", die_once_with_half_a_file):
        project = build(tmp_path / "project", shop_sales, dask=address, **OPTIONS)
    assert killed.exists()
    assert_same(project, shop)


def test_one_customer_leaves_a_share_empty_and_models_step_aside(address, tmp_path):
    project = build(tmp_path / "cluster", TINY, dask=address, **OPTIONS)
    assert len(query(project, "from store.builds where stepped_aside"))
    assert_same(project, build(tmp_path / "alone", TINY, **OPTIONS))


def test_a_step_can_step_aside_on_a_worker(client, address, shop_copy):
    def too_thin(context, period):
        raise NotEnoughData("Too thin.")

    with on_workers(client, "clv_pipeline.steps.two_stage.two_stage_scores", too_thin):
        refresh(shop_copy.folder, tables=["two_stage_scores"], force=True, dask=address)
    assert notes(shop_copy, "two_stage_scores") == ["Too thin."]
    assert query(shop_copy, "from two_stage_scores").empty


def assert_refused(folder, address, reason):
    with pytest.raises(ClvError, match=reason):
        build(folder, TINY, dask=address, **OPTIONS)
    project = Project.at(folder)
    assert not project.warehouse.exists()
    assert not project.scratch.exists()
    assert not project.settings().dask


def test_workers_with_other_code_are_refused(client, address, tmp_path):
    with on_workers(client, "clv_pipeline.engine.share.code_digest", lambda: "other"):
        assert_refused(tmp_path, address, "another version of clv-pipeline")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that differs between processes")
def test_workers_that_cannot_see_the_project_are_refused(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_refused(Path("/proc/self/cwd/project"), address, "same path")


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert_refused(tmp_path, address, f"No Dask scheduler answers at '{address}'")
        assert_refused(tmp_path, f"nonsense://{address}", "No Dask scheduler answers")


def test_a_cluster_without_workers_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 1)
    with local_cluster(0) as idle:
        assert_refused(tmp_path, idle.scheduler_address, "no worker")


def test_a_scheduler_lost_midway_is_named(tmp_path, monkeypatch):
    with local_cluster(1) as doomed:
        monkeypatch.setattr(cluster, "write", lambda *_: doomed.close())
        monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
        monkeypatch.setattr("clv_pipeline.engine.builder.run_checks", lambda *_: [])
        with pytest.raises(ClvError, match="went away"):
            build(tmp_path, TINY, dask=doomed.scheduler_address, **OPTIONS)
    project = Project.at(tmp_path)
    assert not query(project, "from invoices").empty  # the load is a stage of its own, and stays
    assert query(project, "from duckdb_tables() where table_name = 'customer_value'").empty
    assert not project.scratch.exists()


def test_without_dask_the_missing_package_is_named(address, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, cluster.__name__)
    assert_refused(tmp_path, address, "pip install distributed")
