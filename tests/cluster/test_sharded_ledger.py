"""A cluster enters files at once and apart, and still ends with the store that one machine would have."""

from contextlib import contextmanager
from dataclasses import replace
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clv_pipeline.engine.cluster import entering
from clv_pipeline.engine.placing import placed, rearrange
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.project import Project
from clv_pipeline.settings import Settings
from clv_pipeline.steps.context import Context
from clv_pipeline.warehouse import inbox
from clv_pipeline.warehouse.loads import Upload, all_loads, find_load
from clv_pipeline.warehouse.publishing import working_copy
from clv_pipeline.warehouse.reading import user_query
from clv_pipeline.warehouse.storing import unload
from tests.ledger.books import WAYS, Books
from tests.support import build
from tests.warehouse.test_database import Shop

HEADER = "invoice,customer,date,amount"
STORE = {
    "sales": "select columns(* exclude (buyer))::varchar from store.sales left join store.buyers using (buyer, source)",
    "lines": "from store.lines",
    "repeats": "from store.repeats",
    "statements": "from store.statements",
}


@contextmanager
def ledger_at(folder, dask):
    project = Project(folder)
    with working_copy(project) as copy:
        context = Context(copy.con, Settings.parse({"dask": dask}))
        rearrange(project, context)
        with placed(project, context) as (_, ledger):
            yield ledger


def stored(ledger):
    ledger.settle()
    found = {"loads": [replace(load, loaded_at=None) for load in all_loads(ledger.con)]}
    for name, sql in STORE.items():
        rows = ledger.con.sql(sql)
        found[name] = rows.select(*sorted(rows.columns)).order("all").fetchall()
    return found


def enter(ledger, uploads):
    """As from the inbox, where a refusal holds up no other file. Returns the refusals."""
    refusals = []
    ledger.expect(uploads)
    for upload in uploads:
        try:
            ledger.store(upload)
        except ClvError as error:
            refusals.append(str(error))
    return refusals


def uploads_of(folder, files):
    paths = [folder / f"{number}.csv" for number in range(len(files))]
    for path, lines in zip(paths, files, strict=True):
        path.write_text("\n".join(lines) + "\n")
    return [Upload("sales", path, ReadOptions({"amount": "amount"})) for path in paths]


def assert_alike(folder, files, then=None):
    uploads = uploads_of(folder, files)
    with ledger_at(folder / "alone", "") as alone, ledger_at(folder / "cluster", "inline") as cluster:
        refusals = enter(alone, uploads)
        assert enter(cluster, uploads) == refusals
        assert stored(cluster) == stored(alone)
        for ledger in (alone, cluster) if then else ():
            then(ledger, uploads)
        assert stored(cluster) == stored(alone)
    return refusals


@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10**6), st.sampled_from(WAYS))
def test_random_exports_and_a_load_taken_back(inline, tmp_path_factory, seed, way):
    def take_back_the_first(ledger, _):
        ledger.change(unload, find_load(ledger.con, "1"))

    assert_alike(tmp_path_factory.mktemp("books"), Books(seed).exports(way), take_back_the_first)


def test_files_that_do_not_meet_are_read_once_and_never_beside_others(inline, tmp_path):
    months = [
        [HEADER, f"{n}1,A,2024-0{n}-13,10", f"{n}1,A,2024-0{n}-13,5", f",,2024-0{n}-20,7"]
        for n in range(1, 6)
    ]
    assert_alike(tmp_path, months)
    assert (inline.count("draft"), inline.count("store")) == (5, 0)


FIRST = [HEADER, "1,ann,2024-01-13,10", "2,bob,2024-01-20,20"]
SECOND = [HEADER, "3,cy,2024-02-13,30"]


@pytest.mark.parametrize(
    ("later", "refusal"),
    [
        pytest.param([[HEADER, "4,CY,2024-03-13,5"]], None, id="an id in other letters"),
        pytest.param([[HEADER, "3,cy,2024-03-01,30"]], "two ways", id="a sale moved to another day"),
        pytest.param([SECOND], None, id="one file twice"),
        pytest.param([[HEADER, "4,cy,2042-03-13,5"]], "more than ten years", id="another decade"),
        pytest.param([[HEADER, "4,cy,soon,5"], [HEADER, "5,cy,2024-04-13,5"]], "soon", id="a bad file"),
        pytest.param(
            [[HEADER, "4,cy,13/03/2024,5"], [HEADER, "5,cy,01/04/2024,5"]],
            None,
            id="a date order that was learnt",
        ),
        pytest.param(
            [[HEADER, "4,cy,2024-03-13,€5"], [HEADER, "5,cy,2024-04-13,£5"]],
            "one currency",
            id="two currencies",
        ),
    ],
)
def test_a_file_is_read_in_the_light_of_those_before_it(inline, tmp_path, later, refusal):
    refusals = assert_alike(tmp_path, [FIRST, SECOND, *later])
    assert [refusal in text for text in refusals] == [True] * bool(refusal)


def test_a_file_is_read_again_with_other_options_and_one_that_workers_cannot_see_is_copied(
    inline, tmp_path, monkeypatch
):
    def as_another_source(ledger, uploads):
        ledger.store(replace(uploads[0], source="till"))

    monkeypatch.setattr(entering, "stamp", never_the_same)
    assert_alike(tmp_path, [FIRST, SECOND], as_another_source)


def never_the_same(path):
    return uuid4()


def test_a_database_and_the_inbox_feed_a_cluster_project(inline, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_URL", url := f"sqlite:///{tmp_path}/shop.db")
    monkeypatch.setattr(inbox, "SETTLE_SECONDS", 0)
    (tmp_path / "project/inbox/till").mkdir(parents=True)
    shop = Shop(url, tmp_path / "project")
    shop.project.settings_file.write_text(f'dask = "inline"\n{shop.project.settings_file.read_text()}')
    (shop.project.inbox / "till/a.csv").write_text(f"{HEADER}\n7,cy,2024-02-13,30\n")
    assert shop.sync()[1] == {1: 100.25, 2: 50, 3: 7, 7: 30}
    assert shop.is_idle()
    shop.execute("update {} set amount = 9 where invoice_id = 3")
    assert shop.sync()[1] == {1: 100.25, 2: 50, 3: 9, 7: 30}
    assert shop.project.shards.exists()


def test_a_folder_of_the_users_that_is_called_shards_is_left_alone(tmp_path):
    own = tmp_path / "shards/sales-2024.parquet"
    own.parent.mkdir()
    own.write_text("theirs")
    build(tmp_path, uploads_of(tmp_path, [FIRST])[0].path, tables=["invoices"])
    with (
        pytest.raises(ClvError, match="disabled"),
        user_query(Project(tmp_path), f"copy (select 1) to '{own}'"),
    ):
        pass
    assert own.read_text() == "theirs"
