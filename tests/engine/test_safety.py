"""Whatever happens to a run, the published warehouse holds whole stages only."""

import errno
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import threading
import time

import duckdb
import pandas as pd
import pytest

from clv_pipeline.catalog import Check, catalog
from clv_pipeline.defs.instance import project_instance
from clv_pipeline.engine import scheduling
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.publishing import working_copy
from tests.support import assert_same_tables, build, clv, command, query, refresh, save


def late_sale(folder, name="late"):
    sale = {"invoice_id": name, "customer_id": name, "date": "2023-06-05", "amount": 99}
    return save(pd.DataFrame([sale]), folder / f"{name}.csv")


def test_a_run_killed_at_any_moment_leaves_the_last_good_warehouse(shop_copy, tmp_path):
    path, before, rng = late_sale(tmp_path), shop_copy.warehouse.read_bytes(), random.Random(0)
    expected = build(shutil.copytree(shop_copy.folder, tmp_path / "undisturbed"), path)
    interrupted = 0
    for longest_delay in (0, 0.3, 1, 2, 4):
        shutil.rmtree(shop_copy.scratch / "marker", ignore_errors=True)
        (shop_copy.scratch / "marker").mkdir(parents=True)
        with subprocess.Popen(command("run", path, "--project", shop_copy.folder)) as process:
            while (
                shop_copy.scratch / "marker"
            ).exists() and process.poll() is None:  # until it holds the lock
                time.sleep(0.01)
            time.sleep(rng.uniform(0, longest_delay))
            process.kill()
        if shop_copy.warehouse.read_bytes() != before:
            break
        interrupted += 1
    assert interrupted

    clv("run", path, "--project", shop_copy.folder)
    assert_same_tables(shop_copy, expected)
    with project_instance(shop_copy) as instance:
        assert all(run.is_finished for run in instance.get_runs())


@pytest.mark.parametrize("room", [0.5, 1.02])
def test_a_full_disk_gets_a_message_and_loses_nothing(shop_copy, tmp_path, room):
    path, before = late_sale(tmp_path), query(shop_copy, "from customer_value")
    limit = int(shop_copy.warehouse.stat().st_size * room)
    done = clv(
        *("run", path, "--project", shop_copy.folder),
        check=False,
        from_nothing=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert done.returncode == 1
    assert "too large" in done.stderr
    pd.testing.assert_frame_equal(query(shop_copy, "from customer_value"), before)
    build(shop_copy.folder, path, tables=["customer_value"])
    assert len(query(shop_copy, "from customer_value where customer_id = 'late'")) == 1


def test_a_disk_error_while_a_stage_is_built_publishes_nothing(shop_copy, monkeypatch):
    """The system reports such an error once, here to the thread that flushes the copy early."""
    before, has_failed, real_build = shop_copy.warehouse.read_bytes(), threading.Event(), scheduling.build
    is_building = threading.Event()

    def fail_once(descriptor):
        if is_building.is_set() and not has_failed.is_set():
            has_failed.set()
            raise OSError(errno.EIO, "Input/output error")

    def build_meanwhile(context, task):
        is_building.set()
        assert has_failed.wait(60)
        return real_build(context, task)

    monkeypatch.setattr(os, "fsync", fail_once)
    monkeypatch.setattr(scheduling, "build", build_meanwhile)
    with pytest.raises(ClvError, match="Input/output error"):
        build(shop_copy.folder, tables=["cohorts"], force=True)
    assert shop_copy.warehouse.read_bytes() == before


def test_rows_that_fail_a_check_are_never_published_by_a_later_run(shop_copy, tmp_path, monkeypatch):
    check = Check(
        description="Nobody is late.",
        offenders="from written join customer_ids using (customer_key) where customer_id = 'late'",
    )
    monkeypatch.setitem(catalog()["period_rfm"].checks, "revenue_reconciles", check)
    build(shop_copy.folder, late_sale(tmp_path), tables=["invoices"])
    with pytest.raises(ClvError, match="late"):
        build(shop_copy.folder)
    build(shop_copy.folder, tables=["customers"])
    assert query(shop_copy, "from period_rfm where customer_id = 'late'").empty
    assert "period_rfm.revenue_reconciles" in clv("status", "--project", shop_copy.folder).stdout

    monkeypatch.undo()
    build(shop_copy.folder)
    assert not shop_copy.failures_file.exists()


def test_two_runs_at_once_take_turns(shop_copy, tmp_path):
    with working_copy(shop_copy):
        commands = [
            command("load", late_sale(tmp_path, name), "--project", shop_copy.folder) for name in "xy"
        ]
        runs = [subprocess.Popen(words, stderr=subprocess.PIPE, text=True) for words in commands]
        assert all("Waiting for another run" in run.stderr.readline() for run in runs)
    for run in runs:
        run.communicate()
        assert run.returncode == 0
    assert len(query(shop_copy, "from invoices where invoice_id in ('x', 'y')")) == 2


def test_an_open_notebook_neither_blocks_a_run_nor_sees_it(shop_copy, tmp_path):
    counts = "select (select count(*) from invoices), (select count(*) from customer_value)"
    with duckdb.connect(shop_copy.warehouse, read_only=True) as notebook:
        invoices = scalar(notebook, "select count(*) from invoices")
        clv("run", late_sale(tmp_path), "--project", shop_copy.folder)
        assert notebook.execute(counts).fetchall() == [(invoices, 1500)]
        assert query(shop_copy, counts).values.tolist() == [[invoices + 1, 1501]]


def test_a_log_left_by_a_writer_does_not_spoil_the_next_warehouse(shop_copy, tmp_path):
    assert not shop_copy.warehouse.stat().st_mode & 0o222
    shop_copy.warehouse.chmod(0o644)
    with duckdb.connect(shop_copy.warehouse) as con:
        con.execute(
            "pragma disable_checkpoint_on_shutdown; create table mine as select 1; delete from store.sales"
        )
    assert shop_copy.warehouse.with_suffix(".duckdb.wal").exists()
    build(shop_copy.folder, late_sale(tmp_path), tables=["invoices"])
    assert len(query(shop_copy, "from invoices")) > 1000


def test_a_moved_project_carries_on(shop_copy, tmp_path):
    clv("load", late_sale(tmp_path), "--project", shop_copy.folder)
    moved = Project(shop_copy.folder.rename(tmp_path / "elsewhere"))
    clv("run", "--project", moved.folder)
    assert not refresh(moved.folder).built
    assert not shop_copy.folder.exists()
    with project_instance(moved) as instance:
        assert [run.is_success for run in instance.get_runs()] == [True, True]


def test_a_newer_format_is_refused(shop_copy):
    with working_copy(shop_copy) as copy:
        copy.con.execute("update store.format set version = version + 1")
        copy.publish()
    for attempt in (lambda: build(shop_copy.folder), lambda: query(shop_copy, "select 1")):
        with pytest.raises(ClvError, match="newer clv-pipeline"):
            attempt()


def test_duckdb_1_reads_every_table(shop_copy, shop_sales, tmp_path):
    if not os.environ.get("CLV_TEST_DUCKDB_1"):
        pytest.skip("set CLV_TEST_DUCKDB_1 to a folder made by: pip install duckdb==1.0.0 --target FOLDER")
    members = save(pd.DataFrame({"customer_id": ["C100001"], "Segment": "gold"}), tmp_path / "members.csv")
    more = shop_sales.tail(3).assign(invoice_id="X1", product="Pen", region="North")
    build(shop_copy.folder, more, read=ReadOptions(keep=("region",)), customers=members)
    code = """import duckdb, json, sys
con = duckdb.connect(sys.argv[1], read_only=True)
print(json.dumps([duckdb.__version__, {name: len(con.execute(f"from {name}").fetchall()) for name in sys.argv[2:]}]))"""
    environment = os.environ | {"PYTHONPATH": os.environ["CLV_TEST_DUCKDB_1"]}
    printed = subprocess.check_output(
        [sys.executable, "-c", code, shop_copy.warehouse, *catalog()], env=environment
    )
    assert json.loads(printed) == [
        "1.0.0",
        {name: len(query(shop_copy, f"from {name}")) for name in catalog()},
    ]
