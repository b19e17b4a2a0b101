"""A whole run: load, build each stage that is stale, and deliver."""

import os
import shutil
import tempfile
from pathlib import Path

from clv_pipeline.engine.delivering import deliver
from clv_pipeline.engine.loading import load
from clv_pipeline.engine.outcome import Outcome
from clv_pipeline.engine.planning import goes_beyond_loading
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.staging import build_stages
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import is_sharded, published
from clv_pipeline.warehouse.publishing import turn


def run(project: Project, request: Request) -> Outcome:
    """A failed load changes nothing. After that, stages fail alone, and the error comes at the end."""
    with turn(project):
        outcome = load(project, request)
        if goes_beyond_loading(project, request):
            outcome.add(build_stages(project, request))
        outcome.add(deliver(project, request))
    outcome.raise_failures()
    return outcome


def rehearse(project: Project, request: Request) -> Outcome:
    """What the request would load, found by doing it to a throwaway copy."""
    is_spread = project.shards.exists() and project.warehouse.exists() and _is_sharded(project)
    # A cluster's workers must reach the copy.
    with tempfile.TemporaryDirectory(dir=project.folder if is_spread else None, prefix=".") as folder:
        stand_in = Project(Path(folder))
        if project.warehouse.exists():
            shutil.copyfile(project.warehouse, stand_in.warehouse)
        if is_spread:
            shutil.copytree(project.shards, stand_in.shards, copy_function=os.link)
        if project.settings_file.exists():
            shutil.copyfile(project.settings_file, stand_in.settings_file)
        return load(stand_in, request)


def _is_sharded(project: Project) -> bool:
    with published(project) as con:
        return is_sharded(con)
