"""Time the sales reader against DuckDB's plain `read_csv` into a table.

Usage: python benchmarks/loading.py [LINES]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

from clv_pipeline.common.quoting import literal
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.intake.sales import read_sales

REPEATS = 3
LINES_PER_CUSTOMER = 11
DAYS = 1095


def write_ledger(path: Path, lines: int, lines_per_invoice: int) -> None:
    invoices = lines // lines_per_invoice
    duckdb.execute(
        f"""copy (
            select line // {lines_per_invoice} as invoice_id,
                hash(invoice_id) % {lines // LINES_PER_CUSTOMER + 1} as customer_id,
                date '2021-01-01' + (invoice_id * {DAYS} // {invoices})::integer as date,
                1 + hash(line) % 30000 / 100 as amount
            from range({lines}) as numbers(line)
        ) to {literal(path)}"""
    )


def seconds(load: Callable[[duckdb.DuckDBPyConnection], object]) -> tuple[float, float]:
    """Processor and wall time, in a database of its own."""
    with duckdb.connect() as con:
        processor, wall = time.process_time(), time.perf_counter()
        load(con)
        return time.process_time() - processor, time.perf_counter() - wall


def compare(path: Path) -> str:
    plain, ours = [], []
    for _ in range(REPEATS):
        plain.append(
            seconds(lambda con: con.execute(f"create table sales as from read_csv({literal(path)})"))
        )
        ours.append(seconds(lambda con: read_sales(con, path, "sales", ReadOptions(), {})))
    results = []
    for index, clock in enumerate(("processor", "wall")):
        base, own = (min(run[index] for run in runs) for runs in (plain, ours))
        results.append(f"{clock} {own:.2f} s against {base:.2f} s ({own / base:.1f} times)")
    return ", ".join(results)


def main(lines: int = 10_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sales.csv")
        for lines_per_invoice in (1, 2, 20):
            write_ledger(path, lines, lines_per_invoice)
            print(f"{lines:,} lines, {lines_per_invoice} per invoice: {compare(path)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
