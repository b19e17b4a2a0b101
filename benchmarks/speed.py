"""Times each feature through the CLI, the Python API and Dagster, beside the peers in the same run.

Usage: python benchmarks/speed.py DATA_FOLDER [--customers N] [--scale] [--pymc PYTHON]

It needs `pip install lifetimes setuptools` and idle cores. `--pymc` names a Python that has pymc-marketing.
`--scale` adds a shop ten times the size, which takes five minutes and 30 GB of disk.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from clv_pipeline import BGBB, Shop, analyze
from clv_pipeline.engine.request import Request
from clv_pipeline.engine.run import run
from clv_pipeline.project import Project

CLV = [sys.executable, "-m", "clv_pipeline"]
DAGSTER = [sys.executable, "-m", "dagster"]
JOBS = Path(__file__).with_name("jobs.py")
SMALL_SHOP = 20_000
ANALYZE = "import sys, clv_pipeline; clv_pipeline.analyze(sys.argv[1], period=sys.argv[2] or None)"
WRITE_SHOP = "import sys, speed; speed.write_shop(sys.argv[1], int(sys.argv[2]))"


def write_shop(path: str, customers: int) -> None:
    """Three years of sales, with two lines to an invoice, made a million customers at a time."""
    with duckdb.connect() as con, tempfile.TemporaryDirectory() as parts:
        for seed, start in enumerate(range(0, customers, 1_000_000)):
            con.register("sales", Shop(min(1_000_000, customers - start), seed=seed).sales())
            con.execute(f"copy (select {seed} as shop, * from sales) to '{parts}/{seed}.parquet'")
        con.execute(
            f"""copy (select invoice_id * 100 + shop as invoice_id, customer_id[2:]::int * 100 + shop as customer_id,
                             date::date as date, unnest([amount * 0.4, amount * 0.6])::decimal(12, 2) as amount
                      from '{parts}/*.parquet') to '{path}'"""
        )


def timed(*command: object, **environment: str) -> tuple[float, float]:
    """Wall seconds, and peak memory in GB."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([str(word) for word in command], env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def show(work: str, measured: str, target: str = "", met: bool | None = None) -> None:
    verdict = "" if met is None else "met" if met else "missed"
    print(f"| {work} | {measured} | {target} | {verdict} |", flush=True)


def online_retail(data: Path, folder: Path) -> None:
    path, project = data / "online_retail.csv.gz", folder / "retail"
    seconds, _ = timed(*CLV, "run", path, "--project", project)
    show("Online Retail, `clv run`", f"{seconds:.1f} s", "12 s", seconds < 12)
    seconds, _ = timed(sys.executable, "-c", ANALYZE, path, "")
    show("Online Retail, `analyze` in a new process", f"{seconds:.1f} s", "5 s", seconds < 5)
    for words in (["--help"], ["query", "select 1"], ["status"]):
        seconds = min(timed(*CLV, *words, CLV_PROJECT=str(project))[0] for _ in range(3))
        show(f"`clv {words[0]}`", f"{seconds:.2f} s", "1 s", seconds < 1)


def bgbb(data: Path) -> None:
    from lifetimes import BetaGeoBetaBinomFitter

    cells = analyze(data / "donations.csv.gz", period="year", as_of="2001-12-31").rf_matrix
    columns = [cells[name] for name in ("x", "t_x", "n", "customers")]
    ours = min(timeit.repeat(lambda: BGBB().fit(cells), number=1, repeat=20))
    peer = min(timeit.repeat(lambda: BetaGeoBetaBinomFitter().fit(*columns), number=1, repeat=20))
    show(
        "BG/BB on the donations",
        f"{ours * 1e3:.1f} ms against {peer * 1e3:.0f} ms",
        "10x faster",
        peer > 10 * ours,
    )

    rng, people = np.random.default_rng(0), 1_000_000
    n, p = rng.integers(0, 156, people), rng.beta(0.8, 6, people)
    gone, x, t_x = (
        rng.geometric(rng.beta(0.9, 60, people).clip(1e-9)),
        np.zeros(people, int),
        np.zeros(people, int),
    )
    for week in range(1, 156):
        bought = (week <= n) & (week < gone) & (rng.random(people) < p)
        x, t_x = x + bought, np.where(bought, week, t_x)
    start = time.perf_counter()
    model = BGBB().fit(
        pd.DataFrame({"x": x, "t_x": t_x, "n": n}).value_counts().rename("customers").reset_index()
    )
    model.p_alive(x, t_x, n), model.dert(x, t_x, n, 0.0018)
    seconds = time.perf_counter() - start
    show("BG/BB fit and scores: 156 weeks, a million customers", f"{seconds:.1f} s", "3 s", seconds < 3)


def shop_file(folder: Path, customers: int) -> Path:
    path = folder / f"shop-{customers}.csv"
    timed(sys.executable, "-c", WRITE_SHOP, path, customers, PYTHONPATH=str(JOBS.parent))
    return path


def every_interface(path: Path, pymc: str | None) -> dict[str, tuple[float, float]]:
    """The seconds and GB of each piece of work on this file, each in a new process."""
    project, scores = Project(path.with_suffix("")), path.with_name("scores.csv")
    day, last = path.with_name("day.csv"), Shop().start.replace(2024, 12, 31)
    shifted = "-invoice_id as invoice_id, date + 1 as date"
    duckdb.sql(f"select * replace ({shifted}) from '{path}' where date = '{last}'").to_csv(str(day))
    ((customer,),) = duckdb.sql(f"select customer_id from '{day}' where customer_id > 0 limit 1").fetchall()
    materialize = ["asset", "materialize", "-m", "clv_pipeline.definitions", "--select", "*"]
    commands = {
        "`lifetimes`, one model": [sys.executable, JOBS, "lifetimes", path, scores],
        "`pymc-marketing`, one model": [pymc, JOBS, "pymc_marketing", path, scores],
        "`ValueForecast`, one model": [sys.executable, JOBS, "clv_pipeline", path, scores],
        "`analyze`": [sys.executable, "-c", ANALYZE, path, "month"],
        "`clv run`": [*CLV, "run", path, "--period", "month"],
        "`clv run` with nothing new": [*CLV, "run"],
        "`clv run` with one more day": [*CLV, "run", day],
        "`clv backfill` of one period": [*CLV, "backfill", "--from", "2024-06-01", "--to", "2024-06-01"],
        "`clv explain`": [*CLV, "explain", customer],
        "`clv export customer_value` to CSV": [*CLV, "export", "customer_value", "--output", scores],
        "`dagster asset materialize` of every asset": [*DAGSTER, *materialize, "--partition", "2024-12-01"],
    }
    environment = {"CLV_PROJECT": str(project.folder), "DAGSTER_HOME": str(project.dagster_home)}
    return {work: timed(*command, **environment) for work, command in commands.items() if command[0]}


def large_shop(folder: Path, customers: int, pymc: str | None, scale: bool) -> None:
    path = shop_file(folder, customers)
    small, large = (every_interface(file, pymc) for file in (shop_file(folder, SMALL_SHOP), path))
    (seconds, memory), (peer, peer_memory) = large["`clv run`"], large["`lifetimes`, one model"]
    more, _ = large["`clv run` with one more day"]
    show(
        f"`clv run`, {customers:,} customers", f"{seconds / peer:.2f}x the time", "0.5x", 2 * seconds <= peer
    )
    show("Its memory", f"{memory / peer_memory:.2f}x", "1x", memory <= peer_memory)
    show("One more day of its sales", f"{more / seconds:.2f}x the whole run", "0.5x", 2 * more <= seconds)
    if scale:
        huge = shop_file(folder, 10 * customers)
        longer, memory = timed(*CLV, "run", huge, "--project", huge.with_suffix(""), "--period", "month")
        measured = f"{longer:.0f} s ({longer / seconds:.1f}x), {memory:.1f} GB"
        show("Ten times the customers", measured, "12x, 8 GB", longer <= 12 * seconds and memory <= 8)
    summary(path)  # last, as a child process's peak memory starts from its parent's

    print(f"\n| Work | {SMALL_SHOP:,} customers | {customers:,} customers |\n|---|---|---|")
    for work in large:
        print(f"| {work} | {small[work][0]:.1f} s | {large[work][0]:.1f} s, {large[work][1]:.1f} GB |")


def summary(path: Path) -> None:
    from lifetimes.utils import summary_data_from_transaction_data as summarise

    request, sales = (
        Request(tables=["customer_days", "customers"], force=True),
        pd.read_csv(path, parse_dates=["date"]),
    )
    ours = timeit.timeit(lambda: run(Project(path.with_suffix("")), request), number=1)
    peer = timeit.timeit(lambda: summarise(sales, "customer_id", "date", "amount"), number=1)
    show(
        "Loaded sales to a per-customer summary",
        f"{ours:.1f} s against {peer:.1f} s",
        "5x faster",
        peer > 5 * ours,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--customers", type=int, default=1_000_000)
    parser.add_argument("--scale", action="store_true")
    parser.add_argument("--pymc", metavar="PYTHON")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Work | Measured | Target | |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        online_retail(options.data, Path(folder))
        bgbb(options.data)
        large_shop(Path(folder), options.customers, options.pymc, options.scale)


if __name__ == "__main__":
    main()
