"""How a first run's processor time is shared between the coordinator and a Dask cluster, as the shop grows.

Usage: python benchmarks/cluster.py [CUSTOMERS...] [--workers N]

Each shop is a folder of monthly files, run alone and on a local cluster of processes. Processor time is counted
rather than wall time, so the result holds when they compete for a few cores.
"""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
from distributed import Client, LocalCluster, get_task_stream
from speed import timed, write_shop

from clv_pipeline.catalog import catalog
from clv_pipeline.engine.scheduling import import_steps
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import published

TABLES = (
    "invoices",
    "customers",
    "period_clusters",
    "bgbb_scores",
    "two_stage_scores",
    "customer_value",
    "watchlist",
)


def write_months(folder: Path, customers: int) -> None:
    whole = folder.with_suffix(".csv")
    write_shop(str(whole), customers)
    folder.mkdir()
    with duckdb.connect() as con:
        con.read_csv(str(whole)).to_table("sales")
        for (month,) in con.execute("select distinct strftime(date, '%Y-%m') from sales").fetchall():
            con.sql(f"from sales where strftime(date, '%Y-%m') = '{month}'").to_csv(
                str(folder / f"{month}.csv")
            )
    whole.unlink()


def summary(folder: Path) -> list[object]:
    """Of each table, a digest of all but its floats, and their sums to nine figures."""
    found = []
    with published(Project(folder)) as con:
        for name in TABLES:
            rows = con.table(name)
            floats = [
                column for column, kind in zip(rows.columns, rows.types, strict=True) if kind == "DOUBLE"
            ]
            others = ", ".join(column for column in rows.columns if column not in floats)
            sums = "".join(f", format('{{:.9g}}', fsum({column}))" for column in floats)
            found.append(rows.aggregate(f"sum(hash({others})){sums}").fetchall())
    return found


def unshared(stream: list[dict]) -> float:
    """The share of the workers' time that goes to jobs of one task, which more workers cannot shorten."""
    jobs = defaultdict(list)
    for task in stream:
        spans = [span["stop"] - span["start"] for span in task["startstops"] if span["action"] == "compute"]
        jobs[task["key"].rsplit("-", 1)[0]].append(sum(spans))
    alone = [times[0] for job, times in jobs.items() if len(times) == 1 and not job.startswith("renumber")]
    return sum(alone) / sum(map(sum, jobs.values()))


def measure(client: Client, customers: int) -> list[float]:
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1) as apart:
        folder = Path(name)
        apart.submit(
            write_months, folder / "sales", customers
        ).result()  # or its memory would count as a run's
        run = [
            sys.executable,
            "-m",
            "clv_pipeline",
            "run",
            folder / "sales",
            "--period",
            "month",
            "--project",
        ]
        alone = timed(*run, folder / "alone")
        before = sum(client.run(time.process_time).values())
        with get_task_stream(client) as stream:
            coordinator = timed(*run, folder / "cluster", "--dask", client.scheduler.address)
        workers = sum(client.run(time.process_time).values()) - before
        one, other = apart.map(summary, [folder / "alone", folder / "cluster"])
    on_one = workers * unshared(stream.data)
    print(
        f"{customers:,} customers: alone {alone.cpu_seconds:.1f} s, {alone.gigabytes:.2f} GB; "
        f"coordinator {coordinator.cpu_seconds:.1f} s, {coordinator.gigabytes:.2f} GB; "
        f"workers {workers:.1f} s, of which {on_one:.1f} s on one; tables {'equal' if one == other else 'DIFFER'}",
        flush=True,
    )
    return [alone.cpu_seconds, coordinator.cpu_seconds, coordinator.gigabytes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("customers", nargs="*", type=int, default=[400_000, 1_600_000])
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    with (
        LocalCluster(
            n_workers=options.workers,
            threads_per_worker=1,
            host="127.0.0.1",
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(import_steps, list(catalog()))  # a standing cluster has done this already
        costs = [measure(client, customers) for customers in options.customers]
    if len(costs) > 1:
        alone, coordinator, memory = (last - first for first, last in zip(costs[0], costs[-1], strict=True))
        print(f"The coordinator's time grows by {coordinator / alone:.0%} of one machine's (target 10%).")
        print(f"Its memory grows by {memory:.2f} GB (target 0.2).")


if __name__ == "__main__":
    main()
