"""Times the commands and the Python API, beside the peers in the same run.

Usage: python benchmarks/speed.py DATA_FOLDER [--customers N] [--scale] [--pymc PYTHON]

It needs `pip install lifetimes setuptools` and idle cores. `--pymc` names a Python that has pymc-marketing.
`--scale` adds a shop ten times the size, which takes ten minutes and 30 GB of disk.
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
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd

from clv_pipeline import BGBB, Shop, analyze

CLV = [sys.executable, "-m", "clv_pipeline"]
JOBS = Path(__file__).with_name("jobs.py")
SMALL_SHOP = 20_000
ANALYZE = "import sys, clv_pipeline; clv_pipeline.analyze(sys.argv[1])"
WRITE_SHOP = "import sys, speed; speed.write_shop(sys.argv[1], *map(int, sys.argv[2:]))"
RUN, LIFETIMES, PYMC, FORECAST = "`clv run`", "`lifetimes`", "`pymc-marketing`", "`ValueForecast`"
ANOTHER_DAY = "`clv run` with one more day"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} CPU s, {self.gigabytes:.1f} GB"


def write_shop(path: str, customers: int, copies: int = 1) -> None:
    """Three years of sales, with two lines to an invoice. Each copy has customers and invoices of its own."""
    with duckdb.connect() as con:
        con.register("sales", Shop(customers).sales())
        con.execute(
            f"""copy (select invoice_id * 100 + copy as invoice_id, customer_id[2:]::int * 100 + copy as customer_id,
                             date::date as date, unnest([amount * 0.4, amount * 0.6])::decimal(12, 2) as amount
                      from (select *, unnest(range({copies})) as copy from sales)) to '{path}'"""
        )


def timed(*command: object, **environment: str) -> Cost:
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([str(word) for word in command], env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6)


def show(work: str, measured: object, target: str = "", met: bool | None = None) -> None:
    verdict = "" if met is None else "met" if met else "missed"
    print(f"| {work} | {measured} | {target} | {verdict} |", flush=True)


def online_retail(data: Path, folder: Path) -> None:
    path, project = data / "online_retail.csv.gz", folder / "retail"
    cost = timed(*CLV, "run", path, "--project", project)
    show("Online Retail, `clv run`", cost, "6 s", cost.seconds < 6)
    cost = timed(sys.executable, "-c", ANALYZE, path)
    show("Online Retail, `analyze` in a new process", cost, "5 s", cost.seconds < 5)
    for words in (["--help"], ["query", "select 1"], ["status"]):
        seconds = min(timed(*CLV, *words, CLV_PROJECT=str(project)).seconds for _ in range(3))
        show(f"`clv {words[0]}`", f"{seconds:.2f} s", "1 s", seconds < 1)


def wide_customer_file(folder: Path) -> None:
    """300 columns of numbers, words and dates, for 2,000 customers."""
    sales, rng = Shop(2000).sales(), np.random.default_rng(0)
    ids = sales["customer_id"].dropna().unique()
    kinds = [
        lambda: rng.normal(50, 10, len(ids)).round(2),
        lambda: rng.integers(0, 9, len(ids)),
        lambda: rng.choice(["red", "green", "blue", ""], len(ids)),
        lambda: rng.choice(["yes", "no"], len(ids)),
    ]
    columns = {f"field_{n}": kinds[n % len(kinds)]() for n in range(290)}
    columns |= {f"day_{n}": np.datetime64("2015-01-01") + rng.integers(0, 2000, len(ids)) for n in range(10)}
    pd.DataFrame({"customer_id": ids, **columns}).to_csv(folder / "wide.csv", index=False)
    sales.to_csv(folder / "few.csv", index=False)
    plain = timed(*CLV, "run", folder / "few.csv", "--project", folder / "plain")
    wide = timed(
        *CLV, "run", folder / "few.csv", "--customers", folder / "wide.csv", "--project", folder / "wide"
    )
    show("A customer file of 300 columns", f"{wide}; without it {plain}", "2 s more", wide[0] - plain[0] <= 2)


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


def shop_file(folder: Path, customers: int, copies: int = 1) -> Path:
    """Written by another process, as a child's peak memory starts from its parent's."""
    path = folder / f"shop-{customers * copies}.csv"
    places = os.pathsep.join([str(JOBS.parent), *sys.path])
    timed(sys.executable, "-c", WRITE_SHOP, path, customers, copies, PYTHONPATH=places)
    return path


def every_command(path: Path, pymc: str | None) -> dict[str, Cost]:
    """Each piece of work on this file, in a new process."""
    scores, day = path.with_name("scores.csv"), path.with_name("day.csv")
    shifted = "-invoice_id as invoice_id, date + 1 as date"
    duckdb.sql(f"select * replace ({shifted}) from '{path}' where date = '2024-12-31'").to_csv(str(day))
    ((customer,),) = duckdb.sql(f"select customer_id from '{day}' where customer_id > 0 limit 1").fetchall()
    commands = {
        LIFETIMES: [sys.executable, JOBS, "lifetimes", path, scores],
        PYMC: [pymc, JOBS, "pymc_marketing", path, scores],
        FORECAST: [sys.executable, JOBS, "clv_pipeline", path, scores],
        RUN: [*CLV, "run", path, "--period", "month"],
        "`clv run` with nothing new": [*CLV, "run"],
        ANOTHER_DAY: [*CLV, "run", day],
        "`clv backfill` of one period": [*CLV, "backfill", "--from", "2024-06-01", "--to", "2024-06-01"],
        "`clv explain`": [*CLV, "explain", customer],
        "`clv budget`": [*CLV, "budget"],
        "`clv audience` of everyone": [*CLV, "audience", "--output", scores],
        "`clv export customer_value` to CSV": [*CLV, "export", "customer_value", "--output", scores],
    }
    project = path.with_suffix("")
    costs = {
        work: timed(*command, CLV_PROJECT=str(project)) for work, command in commands.items() if command[0]
    }
    with (project / "clv.toml").open("a") as settings:
        settings.write("\n[destination]\n")
    url = f"sqlite:///{path.with_suffix('.db')}"
    costs["`customer_value` written to SQLite"] = timed(
        *CLV, "run", "--project", project, CLV_DESTINATION_URL=url
    )
    return costs


def compare(work: str, ours: float, theirs: float, at_most: float) -> None:
    show(work, f"{ours / theirs:.2f}x", f"{at_most:.2f}x", ours <= at_most * theirs)


def large_shop(folder: Path, customers: int, pymc: str | None, scale: bool) -> None:
    small, large = (every_command(shop_file(folder, size), pymc) for size in (SMALL_SHOP, customers))
    compare(f"{RUN} against {LIFETIMES}", large[RUN].seconds, large[LIFETIMES].seconds, 1 / 2)
    compare("Its memory", large[RUN].gigabytes, large[LIFETIMES].gigabytes, 1)
    compare("One more day against the whole run", large[ANOTHER_DAY].seconds, large[RUN].seconds, 1 / 5)
    if pymc:
        compare(f"{FORECAST} against {PYMC}", large[FORECAST].seconds, large[PYMC].seconds, 1 / 2)
    compare(f"{FORECAST} against {LIFETIMES}", large[FORECAST].seconds, large[LIFETIMES].seconds, 1 / 3)
    compare("The same on the small shop", small[FORECAST].seconds, small[LIFETIMES].seconds, 1)
    if scale:
        path = shop_file(folder, customers, copies=10)
        huge = timed(*CLV, "run", path, "--project", path.with_suffix(""), "--period", "month")
        is_met = huge.seconds <= 12 * large[RUN].seconds and huge.gigabytes <= 8
        show("Ten times the customers", huge, "12x, 8 GB", is_met)

    print(f"\n| Work | {SMALL_SHOP:,} customers | {customers:,} customers |\n|---|---|---|")
    for work in large:
        print(f"| {work} | {small[work]} | {large[work]} |")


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
        wide_customer_file(Path(folder))
        large_shop(Path(folder), options.customers, options.pymc, options.scale)
        print()
        bgbb(options.data)


if __name__ == "__main__":
    main()
