"""What the columns mean, and how lines become invoices."""

from decimal import Decimal

import pytest

from clv_pipeline.intake import orders


def sales(headers, *rows):
    """Each row starts with its invoice. All are one customer's, on one day."""
    return f"Customer ID,Date,Invoice,{headers}\n" + "".join(f"7,2024-01-05,{row}\n" for row in rows)


def test_lines_add_up_unrounded_and_rows_without_an_id_stay_apart(reader):
    reading = reader.read(sales("Qty,Unit Price", "1,3,0.001", "1.0,3,0.001", ",1,5", "N/A,1,5", "2,-2,-4"))
    assert reader.column("revenue") == [Decimal("0.006"), -8, 5, 5]
    assert reader.column("lines") == [2, 1, 1, 1]
    assert reading.columns["price"] == "Unit Price"


@pytest.mark.parametrize("ids", [(1, 2, 3, 3), (3, 2, 1, 1), (1, 10, 2, 10)])
def test_a_late_second_line_is_found(reader, monkeypatch, ids):
    monkeypatch.setattr(orders, "SAMPLE_ROWS", 2)
    reading = reader.read(sales("Total", *(f"{i},5" for i in ids)), columns={"total": "Total"})
    assert reading.revenue == 15


def test_two_amounts_need_a_choice_which_is_remembered(reader):
    content = sales("Gross,Net Sales", "1,12,10")
    assert "--column amount=Gross or --column 'amount=Net Sales'" in reader.refusal(content)
    first = reader.read(content, columns={"amount": "net_sales"})
    assert (
        reader.read(sales("NET SALES,Gross", "2,20,24"), remembered={first.layout: first.choices}).revenue
        == 20
    )


def test_a_wrong_option_is_named(reader):
    assert "amount=Nett names no column" in reader.refusal(sales("Net", "1,5"), columns={"amount": "Nett"})
    assert "no role 'buyer'" in reader.refusal(sales("Net", "1,5"), columns={"buyer": "Net"})


def test_the_customer_is_the_id_else_the_email_else_the_name(reader):
    rows = ["1,5,a@x.example,Ana", "2,0,B@x.example,Ben", "3,,,Cleo", "4,,,"]
    reader.read(
        "date,amount,order,customer_id,email,customer\n" + "".join(f"2024-01-05,1,{r}\n" for r in rows)
    )
    assert reader.column("customer_id") == ["5", "b@x.example", "Cleo", None]


def test_a_total_is_shared_among_the_lines_by_their_prices(reader):
    header = "Name,Email,Created at,Financial Status,Total,Lineitem name,Lineitem quantity,Lineitem price\n"
    rows = ["paid,100,Pen,2,10", ",,Ink,1,20", ",,Pad,1,20"]
    reader.read(header + "".join(f"#1,a@x.example,2024-01-05,{row}\n" for row in rows))
    shares = [("Pen", Decimal("33.333334")), ("Ink", Decimal("33.333333")), ("Pad", Decimal("33.333333"))]
    assert reader.lines("product, amount") == shares


def test_contact_details_are_read_beside_the_id(reader):
    rows = [
        "1,5,Ana <ANA@x.example>,0044 (0) 7700-900123,Ana,Alder",
        "2,5,noemail@x.example,0000000000,Guest,",
    ]
    reader.read(sales("Amount,Email,Phone,First Name,Last Name", *rows))
    assert reader.lines("email, phone, name") == [
        ("ana@x.example", "+447700900123", "Ana Alder"),
        (None,) * 3,
    ]


def test_cancelled_rows_are_kept_but_do_not_count(reader):
    rows = ["1,5,Complete,paid", "2,6,wc-cancelled,paid", "3,7,Complete,FAILED.", "4,,Void,", "5,8,Refunded,"]
    reading = reader.read(sales("Amount,Status,Payment Status", *rows))
    assert reader.column("cancelled") == [False, True, True, True, True]
    assert reader.column("revenue") == [5, 6, 7, 0, 8]
    assert (reading.revenue, reading.set_aside) == (
        5,
        {
            "with 'refunded', 'void', 'wc cancelled' in column 'Status'": 3,
            "with 'failed' in column 'Payment Status'": 1,
        },
    )
    assert reader.read(sales("Amount,Cancelled", "1,5,no", "2,6,TRUE")).revenue == 5
    assert reader.read(sales("Amount,Type", "1,5,Draft beer", "2,6,Cancellation fee")).revenue == 11


@pytest.mark.parametrize(
    "content",
    [
        sales("Amount,Type", "1,10,Sale", "2,4,Refund"),
        sales("Amount,Type", "1,10,Sale", "2,-4,Refund"),
        sales("Amount,Status", "1,10,Refunded", "2,-4,Refunded"),
        sales("Amount,Quantity", "1,10,1", "2,4,-1"),
    ],
)
def test_a_return_comes_off_once_however_it_is_marked(reader, content):
    assert reader.read(content).revenue == 6


def test_the_first_line_speaks_for_its_invoice(reader):
    reader.read("invoice,customer,date,amount,status\n1,a,2024-01-05,5,void\n1,,2024-01-05,6,\n")
    assert [(row[1], row[3], row[9]) for row in reader.table()] == [("a", 11, True)]


@pytest.mark.parametrize(
    ("content", "role", "header", "revenue"),
    [
        (sales("Item,Order Total", "1,pen,30", "1,ink,30", "2,pad,5"), "total", "Order Total", 35),
        (sales("Item,Total", "1,pen,30", "1,ink,30", "2,pad,5"), "amount", "Total", 65),
        (sales("Amount,Refund", "1,30,10", "2,5,"), "refund", "Refund", 25),
        (sales("Amount,Refund", "1,30,10", "2,5,"), "refund", "", 35),
        (sales("Qty,Price,Discount", "1,2,10,5"), "price", "Price", 20),
        (sales("Qty,Price,Cost", "1,2,10,4"), "unit_cost", "Cost", 20),
        (sales("Amount,Price", "1,2,10.50"), "quantity", "Amount", 21),
        (sales("Amount,Type", "1,10,Invoice", "2,5,Payment"), "status", "", 15),
        (
            "user_id,client,date,net\n" + "".join(f"1,{c},2024-01-05,1\n" for c in "abc"),
            "customer",
            "client",
            3,
        ),
        (sales("Amount,Units", "1,10,a dozen"), "quantity", "", 10),
    ],
)
def test_the_option_that_a_refusal_names_settles_it(reader, content, role, header, revenue):
    assert f"{role}={header}" in reader.refusal(content)
    assert reader.read(content, columns={role: header}).revenue == revenue


def test_a_total_must_be_the_same_on_each_line(reader):
    assert "differs" in reader.refusal(sales("Total", "1,5", "1,6"), columns={"total": "Total"})


def test_cost_is_for_the_whole_line_and_negative_on_returns(reader):
    reader.read(sales("Amount,COGS", "1,10,4", "2,-10,4", "3,5,n/a"))
    assert reader.column("cost") == [4, -4, None]
    reader.read(sales("Amount,Qty,Unit Cost", "1,10,2,3", "2,-5,1,3"))
    assert reader.column("cost") == [6, -3]


def test_attributes_stay_text(reader):
    reader.read(sales("Amount,ZIP,Country,Sales Channel", "1,5,02134,NA,n/a"))
    assert reader.table()[0][6:9] == ("02134", "NA", None)


def test_sums_beyond_the_limit_are_refused(reader):
    assert "limit" in reader.refusal(sales("Amount", "1,900000000000", "1,800000000000"))
    assert "limit" in reader.refusal(sales("Qty,Price", "1,9000000,9000000"))
