"""The app as its readers meet it, in Chromium at two sizes, and then what it answers to any program."""

import base64
import hashlib
import io
import re
from html import unescape
from http.client import HTTPConnection

import openpyxl
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from clv_pipeline.common.text import money
from clv_pipeline.questions.budget import budget
from tests.browsing import (
    DESKTOP,
    HOSTILE,
    PATIENCE_MS,
    PHONE,
    assert_accessible,
    assert_fits,
    chromium,
    drawn,
    watched,
)
from tests.support import clv, query

PAGES = [
    "",
    "customers",
    "watchlist",
    "win-back",
    "segments",
    "retention",
    "channels",
    "budget",
    "methods",
    "data",
]
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def tab(port):
    with (
        chromium() as browser,
        watched(browser, f"http://127.0.0.1:{port}/", base_url=f"http://127.0.0.1:{port}") as page,
    ):
        yield page


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def page(tab, request):
    tab.set_viewport_size(request.param)
    return tab


@pytest.fixture
def desktop(tab):
    tab.set_viewport_size(DESKTOP)
    return tab


@pytest.fixture(scope="module")
def get(port):
    def answer(address, method="GET", **headers):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request(method, address, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    return answer


def listed(response):
    """The ids on a page of a list."""
    return re.findall(r'<td[^>]*lead"><a href="/customers/([^"]*)"', response.body.decode())


def search(page, typed):
    with page.expect_navigation():
        page.fill(".top input", typed)
        page.press(".top input", "Enter")


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return io.BytesIO(download.value.path().read_bytes())


@pytest.mark.parametrize("address", [*PAGES, "customers/3"])
def test_every_page_fits_both_screens_and_can_be_read_by_all(desktop, address):
    desktop.goto(f"/{address}")
    expect(desktop.locator("nav [aria-current]")).to_have_attribute("href", "/" + address.partition("/")[0])
    assert_fits(desktop)
    assert_accessible(desktop)
    desktop.set_viewport_size(PHONE)
    assert_fits(desktop)


def test_a_customer_outside_the_top_hundred_has_their_history_and_forecast(page, project):
    value = query(
        project,
        """from (from customer_value order by lifetime_value desc offset 100) join customers using (customer_id)
           where purchases > 1 and first_purchase_date < '2023-01-01' and p_purchase > 0.1 limit 1""",
    ).iloc[0]
    page.goto("/data")
    search(page, value.customer_id)
    assert page.url.endswith(f"/customers/{value.customer_id}")
    expect(page.locator("#expected")).to_have_text(money(value.expected_revenue))
    expect(page.locator("#next_order")).to_contain_text(f"{value.next_purchase_date:%b %Y}")
    titles = page.locator("figcaption b")
    expect(titles).to_contain_text(
        [
            f"{value.purchases} purchases",
            "product",
            f"Why {money(value.expected_revenue)} is expected",
            f"to {money(value.lifetime_value)} since 31 Jan 2023",
        ]
    )
    titles.last.scroll_into_view_if_needed()
    expect(page.locator(".plot svg")).to_have_count(4)


def test_a_customer_without_recorded_values_has_them_replayed(desktop, project):
    (who,) = query(
        project, "from customers where first_purchase_date between '2023-02-01' and '2023-03-20' limit 1"
    ).itertuples()
    desktop.goto(f"/customers/{who.customer_id}")
    first = who.first_purchase_date
    expect(desktop.locator("figcaption").last).to_contain_text(
        f"since {first.day} {first:%b %Y}What today's model"
    )


def test_a_chart_has_tooltips_in_which_users_text_stays_text(desktop, project):
    who = query(
        project, "from invoice_lines where product like '%img%' and revenue > 0 and customer_id = '3'"
    )
    desktop.goto(f"/customers/{who.customer_id[0]}")
    expect(desktop.locator("h2")).to_have_text(HOSTILE)
    chart = desktop.locator("#products + div figure")
    colour = chart.locator(".legend li", has_text=HOSTILE).locator("rect").get_attribute("fill")
    chart.scroll_into_view_if_needed()
    drawn(desktop)
    chart.locator(f".mark-rect path[fill='{colour}']").last.hover()
    expect(desktop.locator("#vg-tooltip-element")).to_contain_text(HOSTILE)
    expect(desktop.locator("img")).to_have_count(0)


def test_a_search_finds_zoe_and_customer_7(page):
    page.goto("/data")
    for typed, name in {"zoe": "Zoë Example", "7": "Sample Person7"}.items():
        search(page, typed)
        expect(page.locator("h2")).to_have_text(name)


def test_the_win_back_list_says_whom_not_to_contact_and_is_a_download(page, project):
    wanted = query(project, "from win_back order by rank")
    refuses = wanted.accepts_marketing.eq("no")
    assert refuses.any()
    page.goto("/win-back")
    words = wanted.group.map({"treated": "In the campaign", "control": "Do not contact"}).mask(
        refuses, "Opted out"
    )
    assert page.locator("td[data-label=Action]:visible").all_inner_texts() == words.tolist()
    page.get_by_text("Download", exact=True).click()
    taken = pd.read_excel(
        downloaded(page, page.get_by_role("button", name="Excel")), dtype=str, engine="openpyxl"
    )
    assert (
        taken[["customer_id", "group"]].values.tolist()
        == wanted[~refuses][["customer_id", "group"]].values.tolist()
    )


def test_the_reports_win_back_list_leaves_out_those_who_opted_out(project):
    listed = query(project, "from win_back order by rank")
    refuses = listed.accepts_marketing.eq("no")
    page = project.report_file.read_text(encoding="utf-8")
    (file,) = re.findall(r'base64,([^"]*)" download="win_back.csv"', page)
    table = page.partition('data-list="win_back"')[2].partition("</table>")[0]
    wanted = listed.customer_id[~refuses].tolist()
    assert pd.read_csv(io.BytesIO(base64.b64decode(file)), dtype=str).customer_id.tolist() == wanted
    assert re.findall(r'<td[^>]*lead">([^<]*)', table) == wanted
    assert f"The list leaves out {refuses.sum()} customer" in page


def test_a_list_is_filtered_sorted_and_paged_at_an_address_that_can_be_shared(page, project):
    page.goto("/customers")
    if page.viewport_size == PHONE:
        page.get_by_text("Filters").click()
    page.select_option("[name=channel]", "search")
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="Spent so far").click()
    page.get_by_role("link", name="Next").click()
    expect(page).to_have_url("/customers?channel=search&sort=revenue&page=2")
    wanted = query(project, "from customers where channel = 'search' order by revenue desc").revenue
    expect(page.locator("#count")).to_have_text(str(len(wanted)))
    spent = page.locator("td[data-label='Spent so far']").all_text_contents()
    assert [float(text) for text in spent] == pytest.approx(wanted[50:100].tolist(), abs=0.51)


def test_a_segment_and_a_cohort_open_their_customers(page, project):
    page.goto("/segments")
    row = page.locator("tbody tr").first
    size = row.locator("td[data-label=Customers]").text_content()
    row.get_by_role("link").click()
    expect(page.locator("#count")).to_have_text(size)

    page.goto("/retention")
    grid = page.locator("#cohorts ~ .figures figure").first
    grid.scroll_into_view_if_needed()
    grid.locator(".mark-rect path").first.click(force=True)  # its text is in front of it
    page.wait_for_url(re.compile("cohort="))
    size = query(project, f"from cohorts where cohort = '{page.url[-10:]}'").customers[0]
    expect(page.locator("#count")).to_have_text(str(size))


def test_retention_recurring_revenue_and_payback_have_their_pictures(desktop):
    for address, titles in {
        "/retention": ["lapsed", "Recurring revenue stood"],
        "/channels": ["what they cost"],
    }.items():
        desktop.goto(address)
        for title in titles:
            figure = desktop.locator("figure", has=desktop.locator("figcaption b", has_text=title))
            figure.scroll_into_view_if_needed()
            expect(figure.locator(".role-mark path").first).to_be_attached()


def test_the_budgets_controls_change_it_and_its_workbook(page, project):
    wanted = budget(project, 2024, "channel", ["price=+8%", "retention=+1%"])
    page.goto("/budget")
    page.select_option("[name=year]", "2024")
    page.select_option("[name=by]", "channel")
    page.fill("#price", "8")
    page.get_by_role("slider", name="Retention").press("ArrowRight")
    page.get_by_role("button", name="Apply").click()
    expect(page).to_have_url("/budget?year=2024&by=channel&retention=1&price=8")
    expect(page.locator("#total")).to_have_text(money(wanted.total))
    assert_fits(page)
    book = openpyxl.load_workbook(downloaded(page, page.get_by_role("link", name="workbook")), data_only=True)
    (total,) = [row[13] for row in book["Budget"].values if row[0] == "Total"]
    assert total == pytest.approx(wanted.total)


def test_the_data_page_explains_who_has_no_forecast(page):
    page.goto("/data")
    expect(page.locator("#headcount")).to_contain_text(
        re.compile(r"172 customers, of whom 171 .* 1 with only returns", re.S)
    )
    search(page, "returner")
    expect(page.locator("main")).to_contain_text("They have no forecast")


@pytest.mark.parametrize("address", ["/win-back", "/budget"])
def test_the_keyboard_reaches_every_control(page, address):
    page.goto(address)
    page.evaluate("addEventListener('focusin', (event) => (event.target.dataset.reached = ''))")
    controls = page.locator(":is(a[href], button, input, select, summary):visible")
    closed = page.locator("details:not([open]) > summary:focus, .menu[aria-expanded=false]:focus")
    for _ in range(150):
        page.keyboard.press("Tab")
        if closed.count():
            page.keyboard.press("Enter")
        elif page.evaluate("document.activeElement === document.body"):
            break
    assert controls.count() > 20
    assert not controls.and_(page.locator(":not([data-reached])")).evaluate_all(
        "all => all.map((one) => one.outerHTML)"
    )


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("C12%40EXAMPLE.com", "/customers/12"),
        ("example+ZO%C3%8B", "/customers/1"),
        ("a/b%3Fc%23d", "/customers/a%2Fb%3Fc%23d"),
        ("person1", "/customers?q=person1"),
        ("%27+or+1%3D1+--", "/customers?q=%27+or+1%3D1+--"),
        ("%00", "/customers?q=%00"),
        ("+", "/customers"),
    ],
)
def test_a_search_leads_to_its_one_customer_or_else_to_a_list(get, typed, found):
    assert get(f"/search?q={typed}").getheader("Location") == found
    assert get(found).status == 200


def test_the_pages_of_a_list_hold_everybody_once_in_any_order(get):
    for sort in ("customer_id", "segment_name", "status"):
        ids = [
            id
            for page in range(1, 5)
            for id in listed(get(f"/customers?sort={sort}&order=descending&page={page}"))
        ]
        assert len(set(ids)) == len(ids) == 172


def test_a_download_is_the_whole_filtered_list_without_those_who_opted_out(get, project):
    wanted = query(
        project,
        """from customer_value join customers using (customer_id)
           where lifetime_value >= 1 and accepts_marketing is distinct from 'no'
           order by lifetime_value desc, customer_id""",
    )
    taken = pd.read_csv(io.BytesIO(get("/downloads/customers?least_value=1").body), dtype=str)
    assert taken.customer_id.tolist() == wanted.customer_id.tolist()
    assert "group" not in taken
    assert b"'=1+1" in get("/downloads/customers?q=2").body


@pytest.mark.parametrize(("format", "column"), [("klaviyo", "Email"), ("meta", "email"), ("google", "Email")])
def test_a_tools_file_leaves_out_the_controls(get, project, format, column):
    emails = query(
        project, "from win_back where \"group\" = 'treated' and accepts_marketing = 'yes' order by rank"
    ).email
    wanted = (
        emails if format == "klaviyo" else [hashlib.sha256(email.encode()).hexdigest() for email in emails]
    )
    assert len(wanted)
    assert list(pd.read_csv(io.BytesIO(get(f"/downloads/win-back?format={format}").body))[column]) == list(
        wanted
    )


def test_a_summary_is_a_download(get, project):
    assert len(pd.read_csv(io.BytesIO(get("/tables/cohorts.csv").body))) == len(
        query(project, "from cohorts")
    )


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        ("/customers?page=0", 400, "The page must be a whole number from 1 to 4, not '0'."),
        ("/customers?page=two", 400, "not 'two'"),
        ("/customers?least_value=nan", 400, "The least value must be a number, not 'nan'."),
        ("/customers?status=asleep", 400, "Choose from 'due', 'late', 'shrinking', 'lost'."),
        ("/customers?sort=email;drop", 400, "The sort cannot be 'email;drop'"),
        ("/watchlist?staus=late", 400, "This page has no option 'staus'"),
        ("/customers/nobody", 404, "No customer has the id 'nobody'"),
        ("/budget?price=lots", 400, "The price must be a number from -100 to 1,000, not 'lots'."),
        ("/budget?retention=101", 400, "from -100 to 100"),
        ("/budget?year=1999", 400, "Choose from '2022', '2023'"),
        ("/downloads/budget?by=email", 400, "The by cannot be 'email'"),
        ("/downloads/customers?format=pdf", 400, "Choose from 'csv', 'xlsx'"),
        ("/downloads/customers?format=meta&home=Atlantis", 400, "such as GB or US"),
        ("/tables/customers.csv", 404, "no download called 'customers'"),
        ("/static/..%2Fserver.py", 404, "There is no such page."),
    ],
)
def test_a_bad_address_gets_a_clear_message(get, address, status, said):
    response = get(address)
    assert response.status == status
    assert said in unescape(response.body.decode())


def test_it_only_reads_and_only_for_this_machine(get, port):
    assert get("/", Host=f"localhost:{port}").status == 200
    for address in ("/", "/downloads/customers", "/static/page.js"):
        assert get(address, Host="shop.example").status == 400
    assert get("/customers", "POST").status == 405
    assert "default-src 'none'" in get("/customers/1").getheader("Content-Security-Policy")
    sockets = [one for child in psutil.Process().children() for one in child.net_connections()]
    assert {one.laddr.ip for one in sockets if one.laddr.port == port} == {"127.0.0.1"}


def test_it_refuses_a_port_in_use(port, project):
    assert (
        "Choose another with --port"
        in clv("serve", "--project", project.folder, "--port", port, check=False).stderr
    )
