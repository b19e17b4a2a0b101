"""One small shop with every kind of customer, and one `clv serve` on it. Tests must not change either."""

import socket
import subprocess
from datetime import date

import numpy as np
import pandas as pd
import pytest

from clv_pipeline.models.simulate import Shop
from tests.browsing import HOSTILE
from tests.support import build, command, refresh, save


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    sales = Shop(customers=130, months=15).sales().drop(columns=["invoice_id", "postcode"])
    sales["customer_id"] = sales.customer_id.str[1:].str.lstrip("1").str.lstrip("0")
    sales["product"] = np.resize(["Tea", "Coffee", HOSTILE], len(sales))
    bills = [
        (str(200 + n), day, 1, 30, 10, "search", "Membership")
        for n in range(40)
        for day in pd.date_range("2022-01-01", periods=15, freq="MS")[n % 5 : 15 - n % 7 * (n % 3 == 0)]
    ]
    odd = [
        ("returner", "2022-06-01", -1, -20, -9, None, "Tea"),
        ("a/b?c#d", "2022-06-01", 1, 20, 9, HOSTILE, "Tea"),
    ]
    more = pd.DataFrame(bills + odd, columns=sales.columns).assign(
        date=lambda rows: pd.to_datetime(rows.date)
    )
    names = {1: "Zoë Example", 2: "=1+1", 3: HOSTILE}
    people = pd.DataFrame(
        [
            (n, names.get(n, f"Sample Person{n}"), f"c{n}@example.com", "no" if n % 4 == 0 else "yes")
            for n in range(1, 131)
        ],
        columns=["customer_id", "name", "email", "accepts_marketing"],
    )
    spend = pd.DataFrame(
        {"date": pd.date_range("2022-01-01", periods=15, freq="MS"), "channel": "social", "amount": 90}
    )
    project = build(
        folder / "project",
        pd.concat([sales, more]).sort_values("date"),
        customers=save(people, folder / "people.csv"),
        spend=save(spend, folder / "spend.csv"),
        period="month",
    )
    refresh(project.folder, tables=["customer_value_history"], periods=(date(2023, 1, 1), date(2023, 2, 1)))
    return project


@pytest.fixture(scope="session")
def port(project):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        command("serve", "--project", project.folder, "--port", port), stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert f"http://127.0.0.1:{port}" in server.stdout.readline()
            yield port
        finally:
            server.terminate()
