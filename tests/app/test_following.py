"""The app beside the runs that change its project."""

import shutil

import pandas as pd
import pytest

from clv_pipeline.app import customer, following
from clv_pipeline.app.following import Follower
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project
from tests.defs.serving import wait_until
from tests.support import refresh


@pytest.fixture
def copy(project, tmp_path):
    return Project.at(shutil.copytree(project.folder, tmp_path / "copy", ignore=shutil.ignore_patterns(".*")))


@pytest.fixture
def follower(copy, monkeypatch):
    monkeypatch.setattr(following, "LOOK_SECONDS", 0.1)
    follower = Follower(copy)
    follower.start()
    yield follower
    follower.stop()


def knows(edition, customer_id):
    return bool(customer.find(edition.context().con, customer_id))


def test_a_new_run_is_shown_once_it_is_whole(copy, follower):
    first = follower.edition()
    sale = pd.DataFrame({"customer_id": ["newcomer"], "date": ["2023-04-02"], "amount": [40]})
    refresh(copy.folder, sale, tables=["customers"])
    assert follower.is_behind
    assert follower.edition() is first

    halfway = Follower(copy).edition()
    assert not halfway.is_fresh
    assert not customer.page(halfway, halfway.context(), customer.find(halfway.context().con, "7"))["reasons"]
    with pytest.raises(ClvError, match="out of date"):
        halfway.budgeter.budget(None, None, None)

    refresh(copy.folder)
    wait_until(lambda: not follower.is_behind, "the new run")
    assert knows(follower.edition(), "newcomer")
    assert str(follower.edition().content["timeline"].as_of) == "2023-04-02"
    assert not knows(first, "newcomer")  # a request in flight keeps its snapshot


def test_somebody_who_was_forgotten_is_not_shown_while_the_next_run_is_awaited(copy, follower):
    assert knows(follower.edition(), "7")
    refresh(copy.folder, forget="7", tables=["daily_sales"])

    def is_gone():
        try:
            return not knows(follower.edition(), "7")
        except ClvError:
            return True

    assert wait_until(is_gone, "the customer to go")


def test_a_project_without_a_forecast_is_refused(tmp_path):
    with pytest.raises(ClvError, match="Start with: clv run FILE"):
        Follower(Project.at(tmp_path))
