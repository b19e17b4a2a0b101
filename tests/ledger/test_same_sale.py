"""Sequences of exports that are small enough to work out by hand."""

import pytest

from clv_pipeline.errors import ClvError

HEADER = "invoice,customer,date,amount,status,product"


def month(number, count=56, first=1, who="C{}", year=2024, prefix="", amount=lambda n: 100):
    """Two sales on each of 28 days."""
    return [
        f"{prefix}{first + n},{who.format(n)},{year}-{number:02}-{1 + n % 28:02},{amount(n)}"
        for n in range(count)
    ]


def unnumbered(rows):
    return ["," + row.partition(",")[2] for row in rows]


def files(*parts):
    return [[HEADER, *(row + "," * (5 - row.count(",")) for row in rows)] for rows in parts]


JANUARY, FEBRUARY = month(1), month(2, first=57)
VARIED = month(1, amount=lambda n: 10 + n)  # 2,100
SHORT = ["A1,ann,2024-01-05,100", "A2,bob,2024-01-05,10"]
CLEAR = {
    "numbers restart": ([month(1, year=2023), month(1, who="D{}"), month(1, who="D{}") + FEBRUARY], 16800),
    "numbers restart for the same customers": ([month(1, year=2023), JANUARY], 11200),
    "numbers restart each day": ([[f"{n},,2024-01-0{day},4" for n in (1, 2, 3)] for day in (1, 2, 3)], 36),
    "one order is billed monthly": ([month(m, 3, prefix="S") for m in (1, 2, 3)], 900),
    "one such order among others": ([JANUARY, ["5,C4,2024-02-05,100", *FEBRUARY]], 11300),
    "a hotel bills each night": (
        [[f"F{n},C{n},2024-01-0{day},80" for n in (1, 2)] for day in (1, 2, 3)],
        480,
    ),
    "an amount is corrected": ([JANUARY, ["5,C4,2024-01-05,70"]], 5570),
    "a guest's amount is corrected": ([month(1, who=""), ["5,,2024-01-05,70"]], 5570),
    "a customer is corrected": ([JANUARY, ["5,zed,2024-01-05,100"]], 5600),
    "a date is corrected": ([JANUARY, ["5,C4,2024-01-20,100", *FEBRUARY]], 11200),
    "the last sale is corrected": ([JANUARY, ["56,C55,2024-01-28,70"]], 5570),
    "a sign is corrected": ([["A1,ann,2024-01-05,-100", SHORT[1]], SHORT], 110),
    "an invoice is edited throughout": ([JANUARY, [*JANUARY[:4], "5,zed,2024-01-09,7", *JANUARY[5:]]], 5507),
    "every amount is corrected": ([JANUARY, month(1, amount=lambda n: 80)], 4480),
    "every customer gets a new id": ([VARIED, month(1, who="N{}", amount=lambda n: 10 + n)], 2100),
    "a later file lacks a sale": ([JANUARY, JANUARY[:4] + JANUARY[5:]], 5600),
    "another region's numbers": ([JANUARY, month(1, first=1000, who="D{}")], 11200),
    "numbers lose their zeros and their case": ([month(1, prefix="INV-00"), month(1, prefix="inv-")], 5600),
    "numbers go missing": ([JANUARY, unnumbered(JANUARY)], 5600),
    "numbers turn up": ([unnumbered(JANUARY), JANUARY], 5600),
    "lines lose their number": (
        [[*SHORT, "A2,bob,2024-01-05,5"], unnumbered([*SHORT, "A2,bob,2024-01-05,5"])],
        115,
    ),
    "codes differ in letter case": ([["0Gv7qJ,ann,2024-01-05,5"], ["0Gv7qj,bob,2024-01-05,5"]], 10),
    "counter sales share a number": (
        [["POS,ann,2024-01-05,4", "POS,bob,2024-01-06,4"], ["POS,cy,2024-01-05,4"]],
        12,
    ),
    "a sale is cancelled": ([JANUARY, ["5,C4,2024-01-05,100,cancelled", *FEBRUARY]], 11100),
    "a sale is voided to nothing": ([JANUARY, ["5,C4,2024-01-05,0,void"]], 5500),
    "a quote shares a number": ([JANUARY, ["5,zed,2024-01-05,100,quote"]], 5600),
    "the next payment fails": ([JANUARY, ["5,C4,2024-01-07,100,failed"]], 5600),
    "an old failed attempt is listed again": (
        [["A1,ann,2024-01-05,100,failed", f"{SHORT[0]},paid", SHORT[1]], ["A1,ann,2024-01-05,100,failed"]],
        110,
    ),
    "a refund alone": ([SHORT, ["A1,ann,2024-01-05,-100"]], 10),
    "a refund before its sale": ([["A1,ann,2024-01-05,-30"], SHORT], 80),
    "a refund, then both": (
        [SHORT, ["A1,ann,2024-01-05,-30"], [SHORT[0], "A1,ann,2024-01-05,-30", SHORT[1]]],
        80,
    ),
    "both, then the refund": ([[SHORT[0], "A1,ann,2024-01-05,-30", SHORT[1]], ["A1,ann,2024-01-05,-30"]], 80),
    "a refunded sale": ([SHORT, ["A1,ann,2024-01-05,100,refunded"]], 10),
    "its refund in the next file": (
        [["A1,ann,2024-01-05,100,refunded", SHORT[1]], ["R1,ann,2024-02-03,-100,refund"]],
        10,
    ),
    "an invoice runs on": ([SHORT, ["A2,bob,2024-01-05,40", "A3,cy,2024-01-06,1"]], 151),
    "pages in the wrong order": ([["A2,bob,2024-01-05,40", "A3,cy,2024-01-06,1"], SHORT], 151),
    "an invoice runs past midnight": ([SHORT, ["A2,bob,2024-01-06,10", "A3,cy,2024-01-06,1"]], 121),
    "pages share a line": (
        [
            [*SHORT, "A2,bob,2024-01-05,20"],
            ["A2,bob,2024-01-05,20", "A2,bob,2024-01-05,30", "A3,cy,2024-01-06,1"],
        ],
        161,
    ),
    "an export begins within an invoice": (
        [["A1,ann,2024-01-05,7", *SHORT], [*SHORT, "A3,cy,2024-01-06,1"]],
        118,
    ),
    "a last page of one line": (
        [[f"{n},C{n},2024-01-05,1" for n in range(first, first + 100)] for first in (1, 101)]
        + [["200,C200,2024-01-05,5"]],
        205,
    ),
    "morning and afternoon": ([[f",ann,2024-01-05 {hour}:00,4"] * 2 for hour in (9, 15)], 16),
    "a second coffee on the next page": (
        [
            unnumbered([*SHORT, "A,cy,2024-01-05,1"]),
            unnumbered(["A,dee,2024-01-05,2", SHORT[0], "A,eve,2024-01-06,0"]),
        ],
        213,
    ),
    "pages in no order, where people buy twice": (
        [
            unnumbered([VARIED[0], *VARIED[::2], VARIED[2]]),
            unnumbered([*VARIED[1:9:2], VARIED[4], *VARIED[9::2]]),
        ],
        2136,
    ),
    "pages in no order that overlap": (
        [unnumbered([VARIED[0], *VARIED[::2]]), unnumbered([*VARIED[52::2], *VARIED[1::2]])],
        2110,
    ),
    "a row without a number is corrected": (
        [unnumbered(VARIED), [",C0,2024-01-01,1", *unnumbered(VARIED[1:])]],
        2091,
    ),
}
# The words of the question, and the revenue with each answer.
DOUBTFUL = {
    # Nine old invoices stand: three numbers do not recur, and six fall on either file's first or last day.
    "two tills": ([JANUARY, month(1, first=4, who="D{}", amount=lambda n: 30)], "--source", 7280, 2580),
    "two tills for guests": (
        [month(1, who=""), month(1, who="", amount=lambda n: 30)],
        "--source",
        7280,
        1680,
    ),
    "two tills at one price": ([JANUARY, month(1, who="D{}")], "--source", 11200, 5600),
    "moved by a month": ([JANUARY, ["5,C4,2024-02-05,100"]], "date may have been corrected", 5700, 5600),
    "renumbered": ([VARIED, month(1, first=900, amount=lambda n: 10 + n)], "its total equals", 4200, 2100),
    "cut by product": (
        [
            [f"{n},C{n},2024-01-05,{price},,{product}" for n in (1, 2, 3)]
            for product, price in (("Pen", 2), ("Ink", 5))
        ],
        "further lines",
        21,
        15,
    ),
}


@pytest.mark.parametrize(("parts", "revenue"), CLEAR.values(), ids=CLEAR)
def test_each_sale_counts_once(ledger, parts, revenue):
    assert ledger.load(*files(*parts)) == revenue


@pytest.mark.parametrize("answer", ["add", "replace"])
@pytest.mark.parametrize(("parts", "words", "added", "replaced"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_two_readings_are_a_question(ledger, parts, words, added, replaced, answer):
    first, second = files(*parts)
    before = ledger.load(first)
    with pytest.raises(ClvError, match=f"{words}.*--doubtful"):
        ledger.load(second)
    assert (ledger.revenue, ledger.rows("select count(*) from store.loads")) == (before, [(1,)])
    assert ledger.load(second, doubtful=answer) == (added if answer == "add" else replaced)


def test_the_parts_of_an_invoice_become_one(ledger):
    ledger.load(*files(SHORT, ["A2,bob,2024-01-05,40", "A3,cy,2024-01-06,1"]))
    current = "from store.sales where invoice_id = 'A2' and ended_by is null"
    assert ledger.rows(f"select amount, lines {current}") == [(50, 2)]
    assert ledger.rows(
        f"select amount from store.lines where sale_id in (select sale_id {current}) order by position"
    ) == [(10,), (40,)]
    assert ledger.unload(1) == 41


def test_a_repeated_sale_is_stored_once_and_outlives_its_first_load(ledger):
    ledger.load(*files(JANUARY, JANUARY[10:] + FEBRUARY))
    assert ledger.rows("select (select count(*) from store.sales), (select count(*) from store.lines)") == [
        (112, 112)
    ]
    assert ledger.unload(1) == 10200


def test_an_export_that_says_less_takes_nothing_away(ledger):
    ledger.load(*files([f"{row},,Pen" for row in SHORT], unnumbered(SHORT), SHORT))
    counting = "store.sales join store.lines using (sale_id) where ended_by is null"
    assert ledger.rows(f"select invoice_id, product from {counting} order by all") == [
        ("A1", "Pen"),
        ("A2", "Pen"),
    ]
