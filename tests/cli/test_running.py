import os
import runpy
import signal
import subprocess
import sys
import time
from unittest import mock

import pytest

from clv_pipeline.cli import serving
from clv_pipeline.project import Project
from tests.support import clv, command, query, save


def test_a_run_with_nothing_to_do_changes_nothing_and_gives_the_tables_own_figures(shop_copy):
    project, before = shop_copy, shop_copy.warehouse.stat().st_mtime_ns
    printed = clv("run", env=os.environ | {"CLV_PROJECT": str(project.folder)}).stdout
    assert "Nothing is new" in printed
    assert project.warehouse.stat().st_mtime_ns == before
    value = query(
        project, "select count(*) n, sum(p_purchase) buyers, sum(expected_revenue) spend from customer_value"
    )
    assert f"{value.buyers[0]:,.0f} of {value.n[0]:,} customers" in printed
    assert f"{value.spend[0]:,.0f}" in printed
    assert "same as last time" in printed.lower()
    for name in query(
        project, "from segment_profiles where period = (select max(period) from segment_profiles)"
    ).name:
        assert name in printed


def test_the_demo_keeps_out_of_a_real_project(shop):
    done = clv("demo", "--project", shop.folder, check=False)
    assert done.returncode == 1
    assert "other data" in done.stderr


def test_settings_are_saved_with_the_users_comments_kept(shop_copy):
    shop_copy.settings_file.write_text("# ours\n" + shop_copy.settings_file.read_text())
    printed = clv(
        "run", "--project", shop_copy.folder, "--horizon", "13 weeks", "--as-of", "2023-06-10"
    ).stdout
    saved = shop_copy.settings_file.read_text()
    assert saved.startswith("# ours\n")
    assert 'horizon = "13 weeks"' in saved
    assert "2023" not in saved
    assert "still open" in printed


def test_backfill_builds_the_models_of_earlier_periods(shop_copy):
    clv("backfill", "--from", "2023-10-15", "--to", "2023-12-01", "--project", shop_copy.folder)
    for table in ("bgbb_scores", "two_stage_scores"):
        periods = query(shop_copy, f"select distinct period::text as p from {table} order by p").p.tolist()
        assert periods == ["2023-11-01", "2023-12-01", "2024-02-01"]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["run", "--period", "fortnight"], "--period"),
        (["run", "--horizon", "soon"], "--horizon"),
        (["run", "--margin", "40"], "--margin"),
        (["run", "--discount-rate", "nan"], "--discount-rate"),
        (["run", "--year-start", "April"], "--year-start cannot be 'April'"),
        (["load", "--currency", "pounds sterling", "sales.csv"], "--currency"),
        (["run", "--as-of", "31/12/2023"], "2024-12-31"),
        (["run", "--as-of", "2001-01-01"], "no sales"),
        (["run", "--as-of", "9999-12-31"], "9999-12-31"),
        (["run", "--column", "buyer=x"], "ROLE=HEADER"),
        (["run", "missing.csv"], "missing.csv"),
        (["load"], "FILE"),
        (["backfill", "--from", "2030-01-01", "--to", "2031-01-01"], "No closed period"),
    ],
)
def test_a_bad_option_is_named_and_changes_nothing(shop_copy, words, named):
    before = shop_copy.warehouse.stat().st_mtime_ns, shop_copy.settings_file.read_text()
    done = clv(*words, "--project", shop_copy.folder, check=False)
    assert done.returncode
    assert named in done.stderr
    assert (shop_copy.warehouse.stat().st_mtime_ns, shop_copy.settings_file.read_text()) == before


def test_the_help_gives_each_setting_with_its_default():
    said = " ".join(clv("run", "--help").stdout.split())
    assert (
        "--horizon SPAN How far ahead to forecast, in weeks, months or years. Saved. [default: 12 months]"
        in said
    )
    assert "Saved. [default: from the data]" in said


def test_a_mistake_in_the_settings_file_is_named(shop_copy):
    shop_copy.settings_file.write_text("horizen = '3 months'\n")
    assert (
        "clv.toml: horizen is not a setting" in clv("run", "--project", shop_copy.folder, check=False).stderr
    )


def test_a_refused_first_file_leaves_no_warehouse(tmp_path, shop_sales):
    path = save(shop_sales.drop(columns="date"), tmp_path / "sales.csv")
    done = clv("run", path, "--project", tmp_path / "project", check=False)
    assert done.returncode == 1
    assert "--column date=" in done.stderr
    assert not Project(tmp_path / "project").warehouse.exists()


def test_the_ui_starts_without_telemetry_whatever_the_instance_says(tmp_path, monkeypatch):
    (tmp_path / "dagster").mkdir()
    (tmp_path / "dagster" / "dagster.yaml").write_text("retention: {}\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DAGSTER_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setattr(sys, "argv", [])
    started = []
    monkeypatch.setattr(runpy, "run_module", lambda name, **_: started.append((name, dict(os.environ))))
    with mock.patch.dict(os.environ), mock.patch("signal.signal"):
        serving.ui(port=0, project=tmp_path)
    ((name, environment),) = started
    assert name == "dagster"
    assert environment["DAGSTER_DISABLE_TELEMETRY"]


def test_ctrl_c_stops_a_run_quietly_and_publishes_nothing(shop_copy):
    before, words = (
        shop_copy.warehouse.read_bytes(),
        command("run", "--margin", 0.5, "--project", shop_copy.folder),
    )
    with subprocess.Popen(
        words,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not shop_copy.scratch.exists() and run.poll() is None:
            time.sleep(0.01)
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.communicate()[1]
    assert run.returncode == 130
    assert shop_copy.warehouse.read_bytes() == before
