from concurrent.futures import Future

import pytest

from clv_pipeline.engine.cluster import client


class InlineClient:
    """Three workers that run each task in this process, as soon as it is sent."""

    status = "running"

    def __init__(self):
        self.keys = []

    def submit(self, function, *arguments, key):
        self.keys.append(key)
        future = Future()
        future.set_result(function(*arguments))
        return future

    def count(self, name):
        return sum(key.startswith(f"{name}-") for key in self.keys)

    def nthreads(self):
        return {"worker": 3}

    def run(self, function, *arguments):
        return function(*arguments)

    run_on_scheduler = run

    def wait_for_workers(self, *_, **__):
        pass

    def close(self):
        pass


@pytest.fixture
def inline(monkeypatch):
    """Makes any address that of a cluster without processes, which is quicker to start."""
    found = InlineClient()
    monkeypatch.setattr(client, "_connect", lambda address: found)
    return found
