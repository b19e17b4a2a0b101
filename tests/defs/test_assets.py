import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

from clv_pipeline.catalog import PACKAGE, Check, catalog
from clv_pipeline.defs.factory import build_definitions
from clv_pipeline.defs.instance import project_instance, run_in_dagster
from clv_pipeline.defs.site import Site
from clv_pipeline.engine.request import Request
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project
from tests.support import query, save


def dagster(*words, project):
    home = project.prepare_dagster_home()
    environment = os.environ | {"CLV_PROJECT": str(project.folder), "DAGSTER_HOME": str(home)}
    command = [sys.executable, "-m", "dagster", *words]
    done = subprocess.run(
        command, env=environment, cwd=PACKAGE.parent, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr[-3000:]


def latest_check(instance, table, check):
    key = dg.AssetCheckKey(dg.AssetKey(table), check)
    return instance.event_log_storage.get_asset_check_execution_history(key, limit=1)[0].evaluation


def test_the_graph_is_the_reviewed_one(tmp_path):
    graph = build_definitions(tmp_path).resolve_asset_graph()
    lines = [
        f"{node.group_name}: {node.key.path[0]} <- {', '.join(sorted(key.path[0] for key in node.parent_keys))}".strip()
        for node in graph.asset_nodes
    ]
    snapshot = Path(__file__).with_name("graph.txt")
    if os.environ.get("CLV_UPDATE_SNAPSHOTS"):
        snapshot.write_text("\n".join(sorted(lines)) + "\n")
    assert sorted(lines) == snapshot.read_text().splitlines()
    assert all(node.description for node in graph.asset_nodes)


def test_the_workspace_loads_before_any_data(tmp_path):
    dagster("job", "list", "-w", "workspace.yaml", project=Project(tmp_path))


@pytest.fixture(scope="module")
def project(tmp_path_factory, shop_sales):
    folder = tmp_path_factory.mktemp("dagster")
    project = Project(folder / "project")
    run_in_dagster(
        project, Request(files=[save(shop_sales, folder / "sales.csv")], settings={"period": "quarter"})
    )
    return project


QUARTERS = [f"{year}-{month:02}-01" for year in (2022, 2023) for month in (1, 4, 7, 10)]


def materialized(project, table):
    with project_instance(project) as instance:
        return sorted(instance.get_materialized_partitions(dg.AssetKey(table)))


def test_a_run_reports_every_table_partition_and_check(project):
    assert materialized(project, "period_rfm") == materialized(project, "segment_forecast") == QUARTERS
    assert QUARTERS[-1] in materialized(project, "bgbb_scores")
    with project_instance(project) as instance:
        assert instance.get_dynamic_partitions("clv_periods") == QUARTERS
        assert not instance.telemetry_enabled
        for name, table in catalog().items():
            assert instance.get_latest_materialization_event(dg.AssetKey(name)), name
            for check, declared in table.own_checks.items():
                assert latest_check(instance, name, check).passed or declared.severity != "block", check
        event = instance.get_latest_materialization_event(dg.AssetKey("customer_value"))
    assert event.asset_materialization.metadata["duration_seconds"].value > 0
    rows = event.asset_materialization.metadata["dagster/row_count"].value
    assert rows == len(query(project, "from customer_value"))


def test_materializing_a_range_builds_what_it_reads_too(project):
    selection = ["--select", "bgbb_scores", "--partition-range", "2023-01-01...2023-04-01"]
    dagster("asset", "materialize", "-m", "clv_pipeline.definitions", *selection, project=project)
    expected = ["2023-01-01", "2023-04-01", "2023-10-01"]
    assert materialized(project, "bgbb_scores") == materialized(project, "bgbb_parameters") == expected
    assert (
        query(project, "select distinct period::text as p from bgbb_scores order by p").p.tolist() == expected
    )


def test_a_failed_blocking_check_shows_its_rows_and_holds_back_what_reads_them(
    project, monkeypatch, tmp_path
):
    project = Project(shutil.copytree(project.folder, tmp_path / "copy"))
    failing = Check(description="Nobody is C100001.", offenders="from written where customer_id = 'C100001'")
    monkeypatch.setitem(catalog()["customers"].checks, "revenue_reconciles", failing)
    before = project.warehouse.read_bytes()
    with pytest.raises(ClvError, match=r"customers\.revenue_reconciles.*C100001(.|\n)*not built.*forecast"):
        run_in_dagster(project, Request(settings={"margin": 0.5})).raise_failures()
    assert project.warehouse.read_bytes() == before
    with project_instance(project) as instance:
        result = latest_check(instance, "customers", "revenue_reconciles")
        assert instance.get_runs(limit=1)[0].is_failure
    assert not result.passed
    assert "C100001" in result.metadata["examples"].value


@pytest.mark.parametrize("keys", ["abcd", "bc", "b", "cd", ""])
def test_partition_keys_stay_sorted_whatever_was_there(keys, tmp_path):
    with dg.DagsterInstance.ephemeral() as instance:
        Site(Project(tmp_path)).register_periods(instance, list("bc"))
        Site(Project(tmp_path)).register_periods(instance, list(keys))
        assert instance.get_dynamic_partitions("clv_periods") == list(keys)


def test_a_new_instance_learns_the_periods_of_an_old_project(shop):
    with dg.DagsterInstance.ephemeral() as instance:
        assert isinstance(
            build_definitions(shop.folder).resolve_sensor_def("clv_inbox")(
                dg.build_sensor_context(instance=instance)
            ),
            dg.SkipReason,
        )
        assert len(instance.get_dynamic_partitions("clv_periods")) == 26


def test_the_definitions_merge_into_another_deployment(shop_copy):
    seen = []

    @dg.asset(deps=[dg.AssetKey(["clv", "customer_value"])])
    def customers():
        seen.append(len(query(shop_copy, "from customer_value")))

    merged = dg.Definitions.merge(
        dg.Definitions([customers]), build_definitions(shop_copy.folder, key_prefix="clv")
    )
    dg.Definitions.validate_loadable(merged)
    selection = [dg.AssetKey(["clv", "customer_value"]), customers.key]
    result = merged.resolve_implicit_global_asset_job_def().execute_in_process(asset_selection=selection)
    assert [event.asset_key for event in result.get_asset_materialization_events()] == selection
    assert seen == [1500]


def test_two_projects_share_a_deployment(shop_copy, project):
    merged = dg.Definitions.merge(
        build_definitions(shop_copy.folder, key_prefix="north"),
        build_definitions(project.folder, key_prefix="south"),
    )
    dg.Definitions.validate_loadable(merged)
    with dg.DagsterInstance.ephemeral() as instance:
        for name in ("north", "south"):
            assert merged.resolve_job_def(f"{name}_refresh").execute_in_process(instance=instance).success
        assert len(instance.get_dynamic_partitions("north_periods")) == 26
        assert instance.get_dynamic_partitions("south_periods") == QUARTERS
        assert instance.get_materialized_partitions(dg.AssetKey(["south", "period_rfm"])) == set(QUARTERS)


def test_only_dagsters_top_level_names_are_imported():
    lines = [line for path in PACKAGE.rglob("*.py") for line in path.read_text(encoding="utf-8").splitlines()]
    imports = {line.strip() for line in lines if re.match(r" *(from|import) dagster", line)}
    assert imports == {"import dagster as dg"}
