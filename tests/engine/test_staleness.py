"""Only what is stale is rebuilt, and all that is stale."""

import shutil
from datetime import date
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from clv_pipeline.catalog import PACKAGE, Scope, catalog, upstream
from clv_pipeline.engine import recipes
from clv_pipeline.engine.planning import plan
from clv_pipeline.engine.request import Request
from clv_pipeline.errors import ClvError
from clv_pipeline.models.simulate import Shop
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import published
from tests.support import assert_same_tables, build, query, refresh, save

PARTITIONED = [table.name for table in catalog().values() if table.partitioned]
LOADED = [table.name for table in catalog().values() if table.scope is Scope.LOADS]


def sale(day):
    return pd.DataFrame([{"invoice_id": "late", "customer_id": "C100001", "date": day, "amount": 99}])


def rebuilt(outcome):
    return {built.table.name: [str(key) for key in built.figures if key] for built in outcome.built}


def test_nothing_new_builds_nothing(shop_copy):
    assert not refresh(shop_copy.folder).built


def test_another_day_rescores_from_the_stored_models(shop_copy):
    built = rebuilt(refresh(shop_copy.folder, sale("2024-03-02")))
    assert "customer_value" in built
    assert not {"forecast_model", "forecast_backtest", "retention", "cohorts", *PARTITIONED} & built.keys()


def test_a_closed_period_is_added_and_its_models_fitted(shop_copy):
    built = rebuilt(refresh(shop_copy.folder, sale("2024-03-31"), complete_through=date(2024, 3, 31)))
    assert {"forecast_model", "retention", "cohorts"} <= built.keys()
    assert all(built[name] == ["2024-03-01"] for name in PARTITIONED)


def test_a_late_invoice_rebuilds_from_its_period_on_with_what_was_backfilled(shop_copy):
    for start in (date(2023, 10, 1), date(2024, 1, 1)):
        build(shop_copy.folder, tables=PARTITIONED, periods=(start, start))
    built = rebuilt(refresh(shop_copy.folder, sale("2023-12-24")))
    assert built["period_rfm"] == built["transition_matrix"] == ["2023-12-01", "2024-01-01", "2024-02-01"]
    assert built["bgbb_scores"] == built["two_stage_scores"] == ["2024-01-01", "2024-02-01"]


def test_older_history_and_changed_settings_rebuild_every_period(shop_copy):
    wanted = {"tables": ["period_clusters"]}
    assert len(rebuilt(refresh(shop_copy.folder, sale("2021-11-03"), **wanted))["period_clusters"]) == 28
    assert len(rebuilt(refresh(shop_copy.folder, margin=0.5, **wanted))["period_clusters"]) == 28


def test_a_changed_attribute_file_rebuilds_what_reads_it(shop_copy, tmp_path, monkeypatch):
    monkeypatch.setattr("clv_pipeline.warehouse.inbox.SETTLE_SECONDS", 0)
    path = save(pd.DataFrame({"customer_id": ["C100001"], "tier": "gold"}), tmp_path / "members.csv")
    build(shop_copy.folder, customers=path)
    path.write_text("customer_id,tier\nC100001,silver\n")
    built = rebuilt(refresh(shop_copy.folder))
    assert "two_stage_models" in built
    assert not {"invoices", "period_rfm", "bgbb_parameters"} & built.keys()
    assert query(shop_copy, "select max(tier) as tier from customers").tier[0] == "silver"


SALES = Shop(customers=150, months=8, return_rate=0).sales()
MONTHS = st.integers(1, 8)
ACTIONS = st.one_of(
    st.tuples(st.just("load"), MONTHS),
    st.tuples(st.sampled_from(["amount", "customer_id", "date", "status"]), st.integers(0, 10_000)),
    st.tuples(st.sampled_from(["run", "run as of", "backfill", "change a setting", "unload"]), MONTHS),
)


FIRST_FILE = SALES[SALES.date.dt.month.isin([3, 4])].assign(status="paid")
FIRST_OPTIONS = {"period": "month", "horizon": "2 months"}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    return build(tmp_path_factory.mktemp("first"), FIRST_FILE, **FIRST_OPTIONS)


@settings(max_examples=5, phases=[Phase.generate])
@given(st.lists(ACTIONS, min_size=6, max_size=10))
def test_any_sequence_of_loads_runs_and_backfills_agrees_with_a_rebuild(tmp_path_factory, first_run, actions):
    folder = shutil.copytree(first_run.folder, tmp_path_factory.mktemp("stepwise") / "project")
    project, files, options = Project.at(folder), [FIRST_FILE], dict(FIRST_OPTIONS)

    def truth():
        latest = pd.concat(files).drop_duplicates("invoice_id", keep="last")
        return latest[latest.status == "paid"]

    for step, (action, number) in enumerate(actions):
        start = date(2022, 3 + number % 2, 1)
        if action == "run":
            build(folder)
        elif action == "run as of":
            build(folder, as_of=start.replace(day=20))
        elif action == "backfill":
            build(folder, tables=PARTITIONED, periods=(date(2022, 1, 1), start))
        elif action == "change a setting":
            options["segments"] = 2 + number % 3
            build(folder, **options)
        elif action == "unload":
            if len(files) > 1:
                files.pop()
                last = query(project, "select max(load_id) as n from store.loads where not unloaded").n[0]
                build(folder, unload=str(last), tables=LOADED)
        else:
            if action == "load":
                rows = SALES[SALES.date.dt.month == number].assign(status="paid")
            else:
                known = truth()
                rows = known.iloc[[number % len(known), (number + 1) % len(known)]].copy()
                wrong = {
                    "amount": 777.0,
                    "customer_id": "C100002",
                    "date": pd.Timestamp(start),
                    "status": "cancelled",
                }
                rows.loc[rows.index[0], action] = wrong[action]
            files.append(rows)
            # A lone sale that moves by a week or more may be a number used again, so the user says which.
            answer = "replace" if action == "date" else None
            build(folder, rows.assign(export=step), tables=LOADED, doubtful=answer)

    build(folder)
    fresh = build(tmp_path_factory.mktemp("fresh"), truth(), **options)
    modelled = query(
        project,
        "select period from store.builds where table_name = 'bgbb_scores' and fingerprint is not null",
    )
    for start in modelled.period.dt.date:
        build(fresh.folder, tables=PARTITIONED, periods=(start, start))
    assert_same_tables(project, fresh)


@pytest.fixture
def edit(monkeypatch):
    """Make a file of the package read as if `old` had been replaced by `new`."""
    real, caches = recipes._text, (recipes.recipe, recipes._read, recipes._definitions, recipes._versions)

    def forget():
        for cached in caches:
            cached.cache_clear()

    def apply(name, old, new):
        assert old in real(PACKAGE / name)
        monkeypatch.setattr(
            recipes,
            "_text",
            lambda path: real(path).replace(old, new) if path == PACKAGE / name else real(path),
        )

    forget()
    yield apply
    forget()


def stale(project, **changes):
    with published(project) as con:
        return {task.table.name for task in plan(con, project.settings().with_changes(changes), Request())[2]}


def with_readers(*names):
    return {name for name in catalog() if {name, *upstream(name)} & set(names)}


@pytest.mark.parametrize(
    ("file", "old", "tables"),
    [
        ("report/templates/page.css", "{", ["report"]),
        ("steps/bgbb.py", "RATE_EDGES = ", ["bgbb_heterogeneity"]),
        ("steps/segments.py", "def state_rewards(", ["segment_value"]),
    ],
)
def test_an_edit_makes_stale_only_what_runs_that_code(shop, edit, file, old, tables):
    edit(file, old, f"{old} ")
    assert stale(shop) == with_readers(*tables)


def test_an_edit_to_a_model_reaches_the_tables_that_import_it(shop, edit):
    edit("models/bgbb/likelihood.py", "import ", "import  ")
    assert "bgbb_parameters" in stale(shop)
    assert not {"rf_matrix", "period_clusters"} & stale(shop)


def test_upgrading_a_library_makes_stale_what_uses_it(shop, edit, monkeypatch):
    real = recipes.distributions
    newer = [SimpleNamespace(version="99")]
    monkeypatch.setattr(
        recipes, "distributions", lambda name: newer if "xgboost" in name else real(name=name)
    )
    assert "two_stage_models" in stale(shop)
    assert not {"period_rfm", "period_clusters"} & stale(shop)


def test_a_setting_rebuilds_what_reads_it_and_gives_the_tables_of_a_rebuild(tmp_path):
    build(tmp_path / "changed", SALES, period="month")
    built = rebuilt(refresh(tmp_path / "changed", discount_rate=0.3))
    assert {"customer_value", "bgbb_scores", "segment_value"} <= built.keys()
    assert not {"period_rfm", "period_clusters", "two_stage_models", "rf_matrix"} & built.keys()
    changed = build(tmp_path / "changed", horizon="2 months", segments=3)
    fresh = build(
        tmp_path / "fresh", SALES, period="month", discount_rate=0.3, horizon="2 months", segments=3
    )
    assert_same_tables(changed, fresh)


def test_a_step_cannot_read_a_setting_that_its_fingerprint_lacks(shop_copy, monkeypatch):
    monkeypatch.setattr("clv_pipeline.steps.sales.calendar", lambda context: context.settings.discount_rate)
    with pytest.raises(ClvError, match="no attribute 'discount_rate'"):
        build(shop_copy.folder, tables=["calendar"], force=True)


def test_days_added_within_a_month_give_the_tables_of_a_rebuild(tmp_path):
    options, ends = (
        {"period": "month", "horizon": "2 months"},
        ["2022-07-31", "2022-08-10", "2022-08-11", "2022-08-25"],
    )
    for end in ends:
        project = build(tmp_path / "daily", SALES[SALES.date <= end], **options)
    assert not query(project, "select customer_key from customer_days").customer_key.is_monotonic_increasing
    assert_same_tables(project, build(tmp_path / "fresh", SALES[SALES.date <= end], **options))
