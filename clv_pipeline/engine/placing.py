"""Where a stage's work is done: on this machine, or on the cluster that the settings name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from clv_pipeline.engine.builder import drop_derived
from clv_pipeline.engine.ledger import Ledger
from clv_pipeline.project import Project
from clv_pipeline.steps.context import Context
from clv_pipeline.warehouse.connection import is_sharded
from clv_pipeline.warehouse.sharded_store import move_into_files, move_into_warehouse


def rearrange(project: Project, context: Context) -> bool:
    """Move the store to where the settings want it. Returns whether it was elsewhere."""
    con = context.con
    if is_sharded(con) == bool(context.settings.dask):
        return False
    drop_derived(con)
    if context.settings.dask:
        move_into_files(con, project.shards)
    else:
        move_into_warehouse(con)
    return True


@contextmanager
def placed(project: Project, context: Context, *, check: bool = False) -> Iterator[tuple[Context, Ledger]]:
    """A cluster is contacted when it is first needed, or at once to `check` it."""
    if not context.settings.dask:
        yield context, Ledger(context.con)
        return
    from clv_pipeline.engine.cluster.client import Cluster  # not at the top: Dask is optional
    from clv_pipeline.engine.cluster.ledger import ShardedLedger
    from clv_pipeline.engine.cluster.tables import Workers

    with closing(Cluster(context.settings.dask, project)) as cluster:
        if check:
            cluster.threads()
        workers = Workers(cluster)
        con = workers.connection(context.con)
        yield replace(context, con=con, workers=workers), ShardedLedger(con, cluster)
