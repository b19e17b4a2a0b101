"""What a worker does: build one table for its share of the customers, from Parquet files to a Parquet file."""

from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from distributed import get_worker
from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import catalog
from clv_pipeline.common.offline import empty_database
from clv_pipeline.common.quoting import literal
from clv_pipeline.engine.builder import compute, create_table, set_building, set_variables
from clv_pipeline.engine.recipes import code_digest
from clv_pipeline.errors import ClvError
from clv_pipeline.periods import Period, Timeline
from clv_pipeline.settings import Settings
from clv_pipeline.steps.context import Context

# Of a worker's memory. The rest is for the models, and Dask restarts a worker that nears its limit.
DUCKDB_SHARE = 0.5


@dataclass(frozen=True)
class Share:
    table: str
    periods: list[Period]
    settings: Settings
    timeline: Timeline
    inputs: dict[str, list[Path]]
    output: Path
    code: str


def read_files(files: list[Path]) -> str:
    """The rows of the files, in order. A folder named like `year=2024` adds no column."""
    return f"from read_parquet([{', '.join(map(literal, files))}], hive_partitioning = false)"


def write_file(con: DuckDBPyConnection, sql: str, file: Path) -> Path:
    con.execute(f"copy ({sql}) to {literal(file)} (format parquet)")
    return file


def check_code(code: str) -> None:
    if code_digest() != code:
        raise ClvError(
            "The Dask cluster runs another version of clv-pipeline, or of its libraries. "
            "Install the same on the scheduler and every worker, and restart them."
        )


def check_worker(code: str, folder: Path) -> None:
    check_code(code)
    try:
        (folder / uuid4().hex).touch()
    except OSError as error:
        raise ClvError(
            f"A Dask worker cannot write to {folder}: {error.strerror}. "
            "Keep the project on storage that every worker has at the same path."
        ) from None


def build_share(share: Share) -> list[str]:
    """Returns the step's notes. The file appears whole or not at all, so the task can be run again."""
    check_worker(share.code, share.output.parent)  # this worker may have joined since the run began
    table, draft = catalog()[share.table], share.output.with_name(uuid4().hex)
    with _connect(spill=draft.with_suffix(".spill")) as con:
        for name, files in share.inputs.items():
            con.execute(f"create view {name} as {read_files(files)}")
        context = Context(con, share.settings, share.timeline)
        set_variables(context)
        set_building(con, share.periods)
        create_table(con, table.model_copy(update={"keyed": False, "columns": table.stored_columns}))
        compute(context, table, share.periods)
        write_file(con, f"from {table.name}", draft)
    draft.replace(share.output)
    return context.notes


def _connect(spill: Path) -> DuckDBPyConnection:
    """A database within what Dask allots to one task: a thread, and that thread's part of the memory."""
    con = empty_database()
    con.execute(f"set threads = 1; set temp_directory = {literal(spill)}")
    worker = get_worker()
    if limit := worker.memory_manager.memory_limit:
        con.execute(f"set memory_limit = '{int(DUCKDB_SHARE * limit / worker.state.nthreads)} bytes'")
    return con
