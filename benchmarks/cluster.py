"""How much of a run's CPU time stays on the coordinator when a Dask cluster does the per-customer work.

Usage: python benchmarks/cluster.py SALES_FILE... [--workers N]

Each file is run twice into a new project, alone and with a local cluster. CPU time is counted rather than
wall time, so the result holds when the processes compete for a few cores. Files of several sizes tell the
fixed cost from the cost per customer.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from distributed import Client, LocalCluster

from clv_pipeline.catalog import catalog
from clv_pipeline.engine.scheduling import import_steps
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import published, scalar


def run(sales: Path, address: str) -> tuple[float, float, int]:
    """The CPU seconds and peak GB of `clv run`, and the number of customers."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--project", folder, "--period", "month", "--dask", address]
        command = [sys.executable, "-m", "clv_pipeline", "run", str(sales), *options]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            sys.exit("clv run failed")
        with published(Project.at(folder)) as con:
            customers = scalar(con, "select count(*) from customers")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6, customers


def worker_seconds(client: Client) -> float:
    return sum(client.run(time.process_time).values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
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
        for sales in options.files:
            alone, alone_gb, customers = run(sales, "")
            before = worker_seconds(client)
            coordinator, coordinator_gb, _ = run(sales, cluster.scheduler_address)
            workers = worker_seconds(client) - before
            print(
                f"{customers:,} customers: alone {alone:.1f} s, {alone_gb:.1f} GB; "
                f"coordinator {coordinator:.1f} s, {coordinator_gb:.1f} GB; workers {workers:.1f} s; "
                f"{coordinator / (coordinator + workers):.0%} stays; "
                f"speed-up at most {alone / coordinator:.2f}x"
            )


if __name__ == "__main__":
    main()
