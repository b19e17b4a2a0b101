"""Times the app's pages on a simulated shop with products, names and e-mail addresses. Each should take under 300 ms.

Usage: python benchmarks/app.py FOLDER [--customers N]

The project is built in FOLDER unless it is there already. Each page is asked for five times, each time with another
customer, filter or scenario where it has one, so that no answer comes from a cache. It needs `psutil`.
"""

import argparse
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import duckdb
import psutil

from clv_pipeline import Shop

CLV = [sys.executable, "-m", "clv_pipeline"]
TARGET_MS, TRIES = 300, 5


def build(folder: Path, customers: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    sales, people = folder / "sales.csv", folder / "people.csv"
    with duckdb.connect() as con:
        con.register("sales", Shop(customers).sales())
        con.execute(
            f"""copy (select invoice_id, customer_id, date::date as date, channel,
                             unnest([amount * 0.4, amount * 0.6])::decimal(12, 2) as amount,
                             'Product ' || unnest([hash(invoice_id) % 50, hash(-invoice_id) % 2000]) as product
                      from sales) to '{sales}';
                copy (select customer_id, 'Zoë Name' || hash(customer_id) % 50000 as name,
                             lower(customer_id) || '@example.com' as email
                      from (select distinct customer_id from sales where customer_id is not null)) to '{people}'"""
        )
    run = ["run", sales, "--customers", people, "--period", "month", "--project", folder / "project"]
    subprocess.run([*CLV, *run], check=True, stdout=subprocess.DEVNULL)


def pages(customers: int) -> dict[str, Callable[[int], str]]:
    """Each one's address, by the number of the try."""

    def somebody(n: int) -> int:
        return 100_001 + (2 * n + 1) * customers // (2 * TRIES)

    middle = customers // 100
    tabs = ("", "segments", "retention", "channels", "methods", "data")
    return {
        **{f"/{tab}": lambda _, tab=tab: f"/{tab}" for tab in tabs},
        "A customer": lambda n: f"/customers/C{somebody(n)}",
        "Search by id": lambda n: f"/search?q=c{somebody(n)}",
        "Search by e-mail address": lambda n: f"/search?q=c{somebody(n)}@example.com",
        "Search by name": lambda n: f"/customers?q=zoe+name{n + 10}",
        "Search that finds everybody": lambda n: f"/customers?q=zoe&page={n + 1}",
        "All customers": lambda n: f"/customers?page={n + 1}",
        "Their middle page": lambda n: f"/customers?page={middle + n}",
        "Their middle page, by name": lambda n: f"/customers?sort=customer_id&page={middle + n}",
        "Their middle page, by date": lambda n: f"/customers?sort=last_purchase_date&page={middle + n}",
        "Their middle page, by segment": lambda n: f"/customers?sort=segment_name&page={middle + n}",
        "A segment": lambda n: f"/customers?segment={n}",
        "A cohort and a channel": lambda n: f"/customers?cohort=2023-0{n + 1}-01&channel=search",
        "The watchlist": lambda n: f"/watchlist?page={n + 1}",
        "The win-back list": lambda n: f"/win-back?least_value={n}",
        "The budget": lambda n: f"/budget?year={2023 + n}",
        "The budget by channel": lambda n: f"/budget?year={2023 + n}&by=channel",
        "A scenario of price": lambda n: f"/budget?price={n + 1}",
        "A scenario of retention": lambda n: f"/budget?retention={n + 1}",
        "A scenario of all four levers": lambda n: (
            f"/budget?retention={n + 11}&frequency={n + 1}&price={n + 11}&new_customers={n + 1}"
        ),
    }


DOWNLOADS = {
    "The budget's workbook": "/downloads/budget?by=channel",
    "The win-back list, as CSV": "/downloads/win-back",
    "The win-back list, for Meta": "/downloads/win-back?format=meta",
    "All customers, as CSV": "/downloads/customers",
}


def timed(server: psutil.Process, port: int, address: str) -> tuple[float, float]:
    """Milliseconds until the last byte, and of the server's processor time."""
    connection, start, used = (
        HTTPConnection("127.0.0.1", port),
        time.perf_counter(),
        sum(server.cpu_times()[:2]),
    )
    connection.request("GET", address)
    response = connection.getresponse()
    response.read()
    if response.status >= 400:
        sys.exit(f"{address} failed with {response.status}")
    return 1000 * (time.perf_counter() - start), 1000 * (sum(server.cpu_times()[:2]) - used)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--customers", type=int, default=1_000_000)
    options = parser.parse_args()
    if not (options.folder / "project" / "report.html").exists():
        build(options.folder, options.customers)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    start, serve = (
        time.perf_counter(),
        ["serve", "--port", str(port), "--project", options.folder / "project"],
    )
    server = psutil.Popen([*CLV, *serve], stdout=subprocess.PIPE)
    try:
        if not server.stdout.readline():
            sys.exit("the app did not start")
        print(f"Serving after {time.perf_counter() - start:.1f} s")
        while server.cpu_percent(0.5) > 5:
            pass
        print(f"Idle after {time.perf_counter() - start:.1f} s, in {server.memory_info().rss / 1e9:.1f} GB\n")
        print(
            f"| Page | Median, ms | Slowest, ms | Processor, ms | Slowest under {TARGET_MS} ms |\n"
            + "|---" * 5
            + "|"
        )
        for name, address in pages(options.customers).items():
            walls, used = zip(*(timed(server, port, address(n)) for n in range(TRIES)), strict=True)
            verdict = "met" if max(walls) < TARGET_MS else "missed"
            print(
                f"| {name} | {median(walls):.0f} | {max(walls):.0f} | {median(used):.0f} | {verdict} |",
                flush=True,
            )
        print("\n| Download | Seconds | Processor seconds |\n|---|---|---|")
        for name, address in DOWNLOADS.items():
            wall, used = timed(server, port, address)
            print(f"| {name} | {wall / 1000:.1f} | {used / 1000:.1f} |", flush=True)
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    main()
