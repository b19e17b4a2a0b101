"""Makes the stored project for the current format, once: `python -m tests.stored.make`.
With the address of a Dask scheduler, it makes that project again as a cluster project.

The archives of earlier formats are never made again. They are what users have, and must open in every release.
"""

import json
import sys
import tempfile
import zipfile
from datetime import date
from pathlib import Path
from unittest import mock

import pandas as pd

from clv_pipeline.catalog import catalog
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.models.simulate import Shop
from clv_pipeline.warehouse import inbox
from clv_pipeline.warehouse.connection import FORMAT_VERSION, published, records
from clv_pipeline.warehouse.publishing import working_copy
from clv_pipeline.warehouse.shards import listed, point_at
from tests.support import build, save

FOLDER = Path(__file__).parent
TILL = "Karte;Tag;Summe\nC100001;01.02.2022;1.234\nC100002;03.02.2022;12,50\n"
CORRECTION = "invoice_id,customer_id,date,amount,status\n500001,{},{},999,paid\n500002,{},{},1,cancelled\n"
ABROAD = """invoice_id,customer_id,date,amount,currency,product,Sales Region
E1,abroad,2022-03-04,100,EUR,Lamp,North
E1,abroad,2022-03-04,20,EUR,Bulb,South
"""
RATES = "date,currency,rate\n2022-01-01,EUR,1.25\n"
MERGES = "customer_id,same_as\nabroad,C100002\n"
# What cannot be rebuilt, as users see it.
KEPT = {
    "invoices": "select source, invoice_id, customer_id, invoice_date, revenue, quantity, cost, channel from invoices",
    "attributes": "select customer_id, tier, member_since from customer_attributes",
    "forecasts": "select forecast_id, as_of, customers, expected_revenue from forecast_log where forecast_id <= 2",
    "periods": "select distinct period from bgbb_scores",
    # From format 2 on:
    "links": "from customer_links",
    "lines": """select customer_id, product, sales_region, currency, original_amount, revenue
                from invoice_lines where source = 'abroad'""",
}


def kept(project, names=KEPT):
    with published(project) as con:
        rows = {name: con.execute(f"{KEPT[name]} order by all").fetchall() for name in names}
    return comparable(json.loads(json.dumps(rows, default=str)))


def comparable(rows):
    """Only its start is promised of the id of a row without a number."""
    invoices = [
        [source, "row-" if id_.startswith("row-") else id_, *rest] for source, id_, *rest in rows["invoices"]
    ]
    return rows | {"invoices": sorted(invoices, key=str)}


def used_project(folder):
    """A project with one of everything that the store can hold."""
    sales = Shop(customers=150, months=10, growth=0).sales()
    first = sales[["customer_id", "date"]].astype(str).head(2).to_numpy().ravel()
    members = pd.DataFrame(
        {"customer_id": ["C100001", "C100003"], "tier": "gold", "member_since": "2022-01-15"}
    )
    project = build(
        folder / "project",
        save(sales[sales.date < "2022-09-01"], folder / "spring.csv"),
        customers=save(members, folder / "members.csv"),
        period="month",
        horizon="3 months",
        margin=0.4,
    )
    (folder / "till.csv").write_text(TILL)
    (folder / "correction.csv").write_text(CORRECTION.format(*first))
    till = ReadOptions({"customer": "Karte", "date": "Tag", "amount": "Summe"}, "day-first", ",")
    build(project.folder, folder / "till.csv", read=till, source="till", tables=["invoices"])
    build(project.folder, folder / "correction.csv", tables=["invoices"])
    for name, text in {"abroad": ABROAD, "rates": RATES, "merges": MERGES}.items():
        (folder / f"{name}.csv").write_text(text)
    build(
        project.folder,
        folder / "abroad.csv",
        read=ReadOptions(keep=("Sales Region",)),
        source="abroad",
        currency="USD",
        rates=folder / "rates.csv",
        merge=folder / "merges.csv",
        tables=["invoices"],
    )
    build(project.folder, save(sales.head(3).assign(amount=5), folder / "wrong.csv"), tables=["invoices"])
    build(project.folder, unload="wrong.csv", tables=["invoices"])
    save(sales[sales.date >= "2022-09-01"], project.inbox / "autumn.csv")
    with mock.patch.object(inbox, "SETTLE_SECONDS", 0):
        build(project.folder, forget="C100003")
    partitioned = [table.name for table in catalog().values() if table.partitioned]
    build(project.folder, tables=partitioned, periods=(date(2022, 7, 1), date(2022, 7, 1)))
    with working_copy(project) as copy:  # so that the archive names no folder of this machine
        copy.con.execute("update store.loads set file = replace(file, ?, 'exports')", [str(folder)])
        copy.con.execute("update store.watched set file = replace(file, ?, 'exports')", [str(folder)])
        copy.publish(rewrite=True)
    return project


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = used_project(Path(folder))
        with published(project) as con:
            tables = records(con, "select schema_name || '.' || table_name as name from duckdb_tables()")
            rows = {table["name"]: len(con.table(table["name"])) for table in tables}
        with zipfile.ZipFile(FOLDER / f"format-{FORMAT_VERSION}.zip", "x", zipfile.ZIP_LZMA) as archive:
            for path in (project.warehouse, project.settings_file, project.inbox / "autumn.csv"):
                archive.write(path, path.relative_to(project.folder))
            archive.writestr("expected.json", json.dumps({"rows": rows, "kept": kept(project)}))


def on_a_cluster(address):
    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(FOLDER / f"format-{FORMAT_VERSION}.zip") as archive:
            archive.extractall(folder)
        project = build(folder, dask=address, tables=list(catalog()))
        with working_copy(project) as copy:
            copy.con.execute(f"set file_search_path = '{project.shards}'")
            point_at(copy.con, Path("shards"))  # so that the archive names no folder of this machine
            files = [project.shards / shard.file for shard in listed(copy.con)]
            copy.publish(rewrite=True)
        with zipfile.ZipFile(
            FOLDER / f"format-{FORMAT_VERSION}-cluster.zip", "x", zipfile.ZIP_LZMA
        ) as archive:
            for path in (project.warehouse, project.settings_file, project.folder / "expected.json", *files):
                archive.write(path, path.relative_to(folder))


if __name__ == "__main__":
    on_a_cluster(sys.argv[1]) if sys.argv[1:] else main()
