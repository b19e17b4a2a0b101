"""One person is one customer, whatever ids they were given."""

from datetime import date
from itertools import count

import pytest

from clv_pipeline import open_project
from tests.support import assert_same_tables, build, query, refresh

HEADER = "customer_id,email,phone,customer name,date,amount"


@pytest.fixture
def load(tmp_path):
    """Rows are an id and its details, on consecutive days. Returns each sale's customer."""
    days, numbers = count(1), count()

    def load(*rows, merge=None, project="project", **options):
        paths = [tmp_path / f"{next(numbers)}.csv" for _ in range(2)]
        lines = (
            f"{row}{',' * (3 - row.count(','))},{date.fromordinal(738885 + next(days))},5" for row in rows
        )
        paths[0].write_text("\n".join([HEADER, *lines]))
        paths[1].write_text(f"Customer ID;Same as\n{merge}")
        built = build(
            tmp_path / project, *paths[: bool(rows)], merge=merge and paths[1], tables=["invoices"], **options
        )
        return " ".join(query(built, "select customer_id from invoices order by invoice_date").customer_id)

    return load


@pytest.mark.parametrize(
    ("rows", "customers"),
    [
        (["9,a@x.example", "2,A@x.example", ",a@x.example", "3,b@x.example"], "9 9 9 3"),
        (["1,a@x.example", "2,a@x.example,+44 7700 900123", "3,,07700 900123"], "1 1 1"),
        (["1,a@x.example,,Liz Alder", "2,a@x.example,,Elizabeth Birch"], "1 1"),
        (
            [f"{n},a@x.example,,{'A. Alder' if n % 2 else 'Ana Alder'}" for n in range(1, 16)],
            " ".join(["1"] * 15),
        ),
        (
            ["1,till@x.example,,Ana Alder", "2,till@x.example,,Ben Alder", "3,till@x.example,,Cy Alder"],
            "1 2 3",
        ),
        ([f"{n},till@x.example" for n in range(1, 13)], " ".join(map(str, range(1, 13)))),
        (["1,a@x.example,5550142,Ana Alder", "2,b@x.example,5550142,Ben Alder"], "1 2"),
        (["1,,0000000000", "2,,0000000000"], "1 2"),
        (
            [*(f"7,{who}@x.example,,{who} {who}" for who in "abc"), "1,a@x.example", "2,b@x.example"],
            "7 7 7 1 2",
        ),
    ],
)
def test_ids_are_joined_by_a_persons_own_address_only(load, rows, customers):
    assert load(*rows) == customers


@pytest.mark.parametrize(
    ("second", "customer"),
    [("7", "7"), ("7,a@x.example", "7"), ("7,new@x.example,,A. Alder", "7"), ("7,b@x.example", "till:7")],
)
def test_one_id_is_one_customer_across_sources_unless_its_details_conflict(load, second, customer):
    load("7,a@x.example,,Ana Alder")
    assert load(second, source="till") == f"7 {customer}"


def test_a_merge_file_joins_chains_overrides_links_and_can_be_undone(load):
    assert load("C9", "A7", "B2,b@x.example", "D1,b@x.example") == "C9 A7 B2 B2"
    assert load(merge="A7;gone\ngone;C9\nD1;") == "C9 C9 B2 D1"
    assert load(merge="D1;C9") == "C9 C9 C9 C9"
    assert load(unload="3") == "C9 C9 B2 D1"


def test_links_know_neither_the_order_of_loads_nor_later_sales(tmp_path, shop_sales):
    sales = shop_sales[shop_sales.date < "2022-08-01"].dropna(subset="customer_id")
    guests = sales.assign(
        email=sales.customer_id + "@x.example", customer_id="G" + sales.invoice_id.astype(str)
    )
    early, late = guests[guests.date < "2022-05-01"], guests[guests.date >= "2022-05-01"]
    outcome = refresh(tmp_path / "whole", guests, period="month")
    assert f"into {(sales.customer_id.value_counts() > 1).sum()} customers" in outcome.remarks[0]
    whole, parts = build(tmp_path / "whole"), build(tmp_path / "parts", late, early, period="month")
    assert len(query(whole, "from customer_value")) == sales.customer_id.nunique()
    assert_same_tables(whole, parts)

    last = guests[guests.email.duplicated()].iloc[-1]
    survivor = guests.customer_id[guests.email == last.email].iloc[0]
    for typed in (last.customer_id, last.email):
        assert open_project(whole.folder).explain(typed).customer["customer_id"] == survivor
    (tmp_path / "members.csv").write_text(f"customer_id,tier\n{last.customer_id},gold\n")
    build(parts.folder, customers=tmp_path / "members.csv", tables=["customers"])
    assert query(parts, "select customer_id from customers where tier = 'gold'").customer_id.tolist() == [
        survivor
    ]

    cut, as_of = (
        build(tmp_path / "cut", early, period="month", as_of=date(2022, 4, 30), tables=["customer_value"]),
        build(whole.folder, as_of=date(2022, 4, 30), tables=["customer_value"]),
    )
    for table in ("customer_links", "customer_value"):
        assert query(cut, f"from {table} order by all").equals(query(as_of, f"from {table} order by all"))


def test_forgetting_reaches_the_merge_files(load, tmp_path):
    load("QZ81", "QZ82", "7", merge="QZ82;QZ81\nQZ83;QZ82")
    project = build(tmp_path / "project", forget="QZ83", tables=["invoices"])
    assert b"QZ8" not in project.warehouse.read_bytes()
    assert query(project, "select count(customer_id) as named from invoices").named[0] == 1
