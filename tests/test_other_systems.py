"""What differs on Windows and macOS, acted out on whichever system runs the tests."""

import errno
import gc
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pandas as pd
import psutil
import pytest

from clv_pipeline import ClvError, analyze
from clv_pipeline.cli.answer import shell_word
from clv_pipeline.cli.upkeep import forget
from clv_pipeline.defs.instance import run_in_dagster
from clv_pipeline.engine.request import Request
from clv_pipeline.models.simulate import Shop
from clv_pipeline.project import Project
from clv_pipeline.warehouse import inbox, publishing
from tests.support import build, clv, command, notes, query, save


def sale(customer):
    return pd.DataFrame({"customer_id": [customer], "date": "2024-01-05", "amount": 10})


def load(project, customer):
    return build(project.folder, sale(customer), tables=["invoices"])


def buyers(project):
    return sorted(query(project, "from invoices").customer_id.dropna())


def warehouses(project):
    return sorted(path.relative_to(project.folder).as_posix() for path in project.folder.rglob("*.duckdb"))


class Windows:
    """Renames and deletes by the rules of Windows, for files that DuckDB opens from version 1.5 on."""

    def __init__(self, monkeypatch):
        self.is_held = lambda path: False
        """Whether a program that allows neither has the file open."""
        self.after_rename = lambda: None
        self._replace, self._unlink = os.replace, os.unlink
        monkeypatch.setattr(os, "replace", self.replace)
        monkeypatch.setattr(os, "unlink", self.unlink)
        monkeypatch.setattr(publishing, "PATIENCE_SECONDS", 0.5)

    def replace(self, source, target):
        is_open = os.path.realpath(target) in [file.path for file in psutil.Process().open_files()]
        if is_open or self._is_read_only(target) or self.is_held(Path(source)) or self.is_held(Path(target)):
            raise PermissionError(errno.EACCES, "Access is denied", str(source))
        self._replace(source, target)
        self.after_rename()

    def unlink(self, path, *, dir_fd=None):
        if self._is_read_only(path, dir_fd) or self.is_held(Path(path)):
            raise PermissionError(errno.EACCES, "Access is denied", str(path))
        self._unlink(path, dir_fd=dir_fd)

    @staticmethod
    def _is_read_only(path, dir_fd=None):
        try:
            return not os.stat(path, dir_fd=dir_fd).st_mode & 0o200
        except FileNotFoundError:
            return False


@pytest.fixture
def windows(monkeypatch):
    return Windows(monkeypatch)


@pytest.fixture
def project(tmp_path):
    return load(Project(tmp_path / "project"), "ana")


def test_runs_publish_while_readers_keep_their_snapshots(windows, tmp_path):
    project = Project(tmp_path)
    first = analyze(sale("ana"), project=tmp_path)
    second = analyze(sale("ben"), project=tmp_path)
    with duckdb.connect(project.warehouse, read_only=True) as notebook:
        load(project, "cy")
        assert len(notebook.execute("from invoices").fetchall()) == 2
    assert (len(first.invoices), len(second.invoices), buyers(project)) == (1, 2, ["ana", "ben", "cy"])
    assert warehouses(project) == ["warehouse.duckdb"]
    assert not project.warehouse.stat().st_mode & 0o222


def test_a_crash_after_any_rename_leaves_a_whole_warehouse_and_the_next_run_tidies_up(
    windows, project, tmp_path
):
    crashed = []

    def crash():
        folder = tmp_path / f"crash-{len(crashed)}"
        crashed.append(Project(shutil.copytree(project.folder, folder, ignore=lambda *_: [".lock"])))

    windows.after_rename = crash
    load(project, "ben")
    windows.after_rename = lambda: None
    assert not all(left.warehouse_file.exists() for left in crashed)
    for left in crashed:
        before = buyers(left)
        assert before in (["ana"], ["ana", "ben"])
        build(left.folder, tables=["invoices"])
        assert warehouses(left) == ["warehouse.duckdb"]
        assert buyers(left) == before


def test_an_empty_database_made_after_a_crash_does_not_displace_the_warehouse(project):
    before = project.warehouse_file.rename(project.outgoing_warehouse).read_bytes()
    duckdb.connect(project.warehouse_file).close()
    with pytest.raises(ClvError, match="cannot be opened as a warehouse"):
        load(project, "ben")
    assert project.outgoing_warehouse.read_bytes() == before


@pytest.mark.parametrize("held", ["warehouse.duckdb", ".work/warehouse.duckdb"])
def test_a_file_that_another_program_holds_gets_a_message_and_loses_nothing(windows, project, held):
    before = project.warehouse.read_bytes()
    windows.is_held = lambda path: path == project.folder / held and path.exists()
    with pytest.raises(ClvError, match=r"warehouse\.duckdb cannot be replaced.*close it there"):
        load(project, "ben")
    assert project.warehouse_file.read_bytes() == before
    windows.is_held = lambda path: False
    assert buyers(load(project, "ben")) == ["ana", "ben"]


def test_a_run_outwaits_a_virus_scanner(windows, project):
    looks = iter([True] * 3)
    windows.is_held = lambda path: path == project.warehouse_file and next(looks, False)
    assert buyers(load(project, "ben")) == ["ana", "ben"]


def test_an_old_copy_that_cannot_be_deleted_is_listed_until_a_later_run_deletes_it(windows, project):
    windows.is_held = lambda path: path.name in [copy.name for copy in publishing.old_copies(project)]
    load(project, "ben")
    assert buyers(load(project, "cy")) == ["ana", "ben", "cy"]
    assert len(publishing.old_copies(project)) == 2
    windows.is_held = lambda path: False
    build(project.folder, tables=["invoices"])
    assert warehouses(project) == ["warehouse.duckdb"]


def test_forgetting_leaves_no_old_copy_while_a_reader_is_open(windows, tmp_path):
    sales = save(pd.concat([sale("qzxv"), sale("ana")]), tmp_path / "sales.csv")
    project = build(tmp_path / "project", sales, tables=["invoices"])

    def traces():
        return [path for path in project.folder.rglob("*") if path.is_file() and b"qzxv" in path.read_bytes()]

    assert traces()
    with duckdb.connect(project.warehouse, read_only=True):
        build(project.folder, forget="qzxv", tables=["invoices"])
    assert not traces()


def test_forgetting_names_an_old_copy_that_cannot_be_deleted(windows, project, capsys):
    windows.is_held = lambda path: path.name in [copy.name for copy in publishing.old_copies(project)]
    forget("ana", project.folder)
    (left,) = publishing.old_copies(project)
    assert left.name in capsys.readouterr().out


def test_a_temporary_project_goes_with_its_result(windows, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    result = analyze(sale("ana"))
    assert len(result.invoices) == 1
    (folder,) = tmp_path.glob("clv-*")
    del result
    gc.collect()
    assert not folder.exists()


@pytest.mark.parametrize(
    ("written_ago", "is_locked", "may_read", "is_settled"),
    [(1, False, True, False), (60, True, True, False), (60, False, True, True), (60, True, False, True)],
    ids=["being written", "being copied", "finished", "forbidden"],
)
def test_the_inbox_waits_for_a_file_created_long_ago(
    tmp_path, monkeypatch, written_ago, is_locked, may_read, is_settled
):
    def refuse(path, *_):
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    project, later = Project(tmp_path), time.time() + 3600
    project.inbox.mkdir()
    os.utime(save(sale("ana"), project.inbox / "sales.csv"), (later, later - written_ago))
    monkeypatch.setattr(inbox, "time", SimpleNamespace(time=lambda: later))
    monkeypatch.setattr(inbox, "os", SimpleNamespace(access=lambda *_: may_read, R_OK=os.R_OK))
    with monkeypatch.context() as patch:
        if is_locked:
            patch.setattr(Path, "open", refuse)
        (arrival,) = inbox.arrivals(project, None)
    assert arrival.is_settled == is_settled


def test_a_run_starts_no_process_that_only_a_console_could_stop(tmp_path, monkeypatch):
    started, request = [], Request(files=[save(sale("ana"), tmp_path / "sales.csv")], tables=["invoices"])
    monkeypatch.setattr(subprocess, "Popen", lambda words, **_: started.append(words))
    assert run_in_dagster(Project(tmp_path), request).loaded
    assert not started


@pytest.mark.parametrize("format", ["table", "csv"])
def test_piped_output_is_utf8_whatever_the_code_page(project, format):
    words = command("query", "select 'Łódź 東京' as city", "--format", format, "--project", project.folder)
    printed = subprocess.check_output(words, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert printed == "city\nŁódź 東京\n".encode()


@pytest.mark.parametrize(
    ("system", "folder", "word"),
    [("win32", r"R&D\shop", r'"R&D\shop"'), ("win32", "shop", "shop"), ("darwin", "my $hop", "'my $hop'")],
)
def test_a_suggested_command_is_quoted_for_the_systems_shell(monkeypatch, system, folder, word):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        quoted = shell_word(folder)
    assert quoted == word


def test_a_run_answers_when_xgboost_cannot_start(tmp_path):
    (tmp_path / "xgboost.py").write_text("raise ValueError('Library not loaded: @rpath/libomp.dylib')")
    project, sales = Project(tmp_path / "project"), Shop(customers=700, months=12).sales()
    words = "run", save(sales, tmp_path / "sales.csv"), "--project", project.folder
    path = os.pathsep.join([str(tmp_path), *sys.path])
    assert (
        "Python 3.12 or later" in clv(*words, from_nothing=True, env=os.environ | {"PYTHONPATH": path}).stdout
    )
    assert "OpenMP" in notes(project, "two_stage_scores")[0]
    assert len(query(project, "from customer_value")) == 700
