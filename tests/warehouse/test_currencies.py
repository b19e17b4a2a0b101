"""Sales in several currencies are valued in one."""

import re

import pytest

from clv_pipeline import analyze
from clv_pipeline.errors import ClvError
from tests.support import build, clv, query, save

SALES = """invoice,customer,date,amount,cost,currency
1,ana,2024-01-15,100,40,USD
2,ben,2024-01-20,10000,5000,JPY
3,ben,2024-02-20,10000,5000,jpy
4,cleo,2024-02-21,50,10,€
"""
RATES = "date,currency,rate\n2024-01-01,JPY,0.007\n2024-02-01,JPY,0.006\n2024-01-01,EUR,1.095\n"


@pytest.fixture
def file(tmp_path):
    def file(text):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(text, encoding="utf-8")
        return path

    return file


def revenues(project):
    return query(project, "select revenue from invoices order by invoice_id").revenue.tolist()


@pytest.mark.parametrize(
    "rates",
    [RATES, "Rates\n\nRate;Currency;Date\n0,007;jpy;Jan 2024\n0,006;JPY;Feb 2024\n;;\n1,095;€;Jan 2024"],
)
def test_each_sale_takes_the_latest_rate_and_a_corrected_one_revalues_it(tmp_path, file, rates):
    printed = clv(
        "load", file(SALES), "--currency", "usd", "--rates", file(rates), "--project", tmp_path / "p"
    ).stdout
    assert "Added 284.75, replaced 0.00 and removed 0.00 USD" in printed
    project = build(tmp_path / "p", tables=["period_rfm"], period="month")
    assert revenues(project) == [100, 70, 60, 54.75]
    assert query(
        project, "select cost, original_amount from invoice_lines where invoice_id = '2'"
    ).values.tolist() == [[35, 10000]]
    build(project.folder, rates=file("date,currency,rate\n2024-01-01,JPY,0.008\n"), tables=["period_rfm"])
    assert revenues(project) == [100, 80, 60, 54.75]
    assert query(project, "select sum(monetary) as total from period_rfm").total[0] == 180


def test_an_exports_own_rates_serve_too_but_only_for_their_currency(tmp_path, file):
    sales = file(
        "invoice,customer,date,amount,currency,Exchange Rate\n1,ana,2024-01-15,100,USD,\n2,ben,2024-01-20,50,EUR,1.1\n"
    )
    assert revenues(build(tmp_path / "p", sales, currency="USD", tables=["invoices"])) == [100, 55]
    with pytest.raises(ClvError, match=r"no rate .* into GBP: EUR"):
        build(tmp_path / "p", currency="GBP", rates=file("date,currency,rate\n2024-01-01,USD,0.8\n"))


@pytest.mark.parametrize(
    ("rates", "currency", "words"),
    [
        (None, None, r"more than one currency \(EUR, JPY, USD\).*--currency"),
        (None, "USD", "EUR on 2024-02-21.*JPY on 2024-01-20"),
        (RATES.replace("2024-01-01,JPY", "2024-01-21,JPY"), "USD", r"JPY on 2024-01-20 \(1 in all\)"),
        (RATES + "2024-01-01,EUR,1.2\n", "USD", "differs from another rate"),
        (RATES.replace("1.095", "0"), "USD", "above zero"),
        (RATES.replace("02-01,JPY", "02-01,Japan"), "USD", "'Japan' in row 3 is no currency"),
        (RATES, None, "need --currency"),
    ],
)
def test_a_sale_without_a_sound_rate_is_refused(tmp_path, file, rates, currency, words):
    with pytest.raises(ClvError, match=words):
        build(tmp_path / "p", file(SALES), rates=rates and file(rates), currency=currency)


def test_two_files_in_two_currencies_are_not_added(tmp_path, file):
    header, first, *_, last = SALES.splitlines()
    project = build(tmp_path / "p", file(f"{header}\n{first}"), tables=["invoices"])
    with pytest.raises(ClvError, match="EUR, USD"):
        build(project.folder, file(f"{header}\n{last}"))
    assert revenues(project) == [100]


def test_the_currency_shows_wherever_money_does(shop_sales, tmp_path):
    result = analyze(shop_sales[shop_sales.date < "2022-10-01"], currency="NOK", project=tmp_path)
    page = result.query("from report").html[0]
    assert repr(result).count("NOK") >= 5
    assert all(text in page for text in ("\u00a0NOK</strong>", "Lifetime value (NOK)</th>", "Revenue (NOK)"))
    assert "sales currency" not in page
    assert re.search(r">Today&#39;s customers \(NOK\)</th>", page)
    for title in (
        "Revenue of",
        "A new customer brings",
        "spends most:",
        "The median buyer brought",
        "is worth",
    ):
        (chart,) = [chart for chart in result.charts.values() if re.search(rf"{title} \d", chart.title)]
        assert re.search(rf"{title} [\d,.]+ NOK", chart.title)

    mailed = save(result.customer_value[["customer_id"]][::2], tmp_path / "mailed.csv")
    printed = clv("compare", mailed, "--from", "2022-07-01", "--project", tmp_path).stdout
    assert "in discounted profit (NOK)" in printed

    later = analyze(shop_sales[shop_sales.date.between("2022-10-01", "2022-10-31")], project=tmp_path)
    assert re.search(r"it expected [\d,]+ NOK by 2022-10-31; sales were [\d,]+ NOK", repr(later))
