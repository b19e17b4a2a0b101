"""The report as its reader meets it: in Chromium, with the network off."""

import base64
import html
import io
import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from clv_pipeline.app.server import application
from clv_pipeline.catalog import catalog
from clv_pipeline.engine.timeline import find_timeline
from clv_pipeline.models.simulate import Shop
from clv_pipeline.report import downloads
from clv_pipeline.report.content import content
from clv_pipeline.report.facts import segments
from clv_pipeline.report.gallery import CHARTS
from clv_pipeline.report.page import render
from clv_pipeline.report.people import opted_out
from clv_pipeline.report.words import WARNINGS, sentence
from clv_pipeline.warehouse.connection import connect, published, scalar
from tests.browsing import HOSTILE, PHONE, assert_accessible, assert_fits, chromium, drawn, served, watched
from tests.support import build, notes, query, save

TABS = ["overview", "lists", "segments", "retention", "channels", "methods", "data"]
MONTH_ENDS = pd.date_range("2020-01-31", periods=14, freq="ME")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def opened(browser, project, **options):
    address = project.report_file.as_uri()
    return watched(browser, address, offline=True, **options)


@pytest.fixture(scope="module")
def page(browser, shop):
    with opened(browser, shop) as page:
        yield page


def go_to(page, tab):
    if page.locator(".menu").is_visible():
        page.click(".menu")
    page.click(f"nav a[href='#{tab}']")
    expect(page.locator(f"#{tab}")).to_be_visible()


def column(page, listing, number):
    return page.locator(f"[data-list={listing}] tbody tr:visible td:nth-child({number})").all_inner_texts()


def words(page):
    bare = re.sub(r"<(style|script)\b.*?</\1>|<[^>]*>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(bare).split())


def purchases(customers, days):
    rows = [(f"c{customer}", day, 50) for customer in range(customers) for day in days(customer)]
    return pd.DataFrame(rows, columns=["customer_id", "date", "amount"])


def test_the_first_screen_answers_the_three_questions(page, shop):
    go_to(page, "overview")
    first = page.locator("#overview")
    quarter = query(shop, "from revenue_totals where span = 'next_quarter'").iloc[0]
    for amount in (quarter.total, quarter.total_p10, quarter.total_p90):
        expect(first.locator(".next_quarter")).to_contain_text(f"{amount:,.0f}")
    best = query(shop, "select arg_max(channel, first_year_value_p10) from new_customer_value").iloc[0, 0]
    expect(first.locator(".best_channel .figure")).to_have_text(best)
    total = query(shop, "from revenue_totals where span = 'horizon'").total[0]
    expect(first.locator("h2")).to_contain_text(
        f"{float(f'{total:.3g}'):,.0f} of revenue in the next 6 months"
    )
    tests = query(shop, "from revenue_backtest where span = 'horizon'")
    expect(first.locator(".trust .figure")).to_contain_text(
        f"{(tests.total - tests.actual).abs().sum() / tests.actual.sum():.1%}"
    )
    for card in first.locator(".cards article").all():
        expect(card).to_be_in_viewport(ratio=1)

    first.locator(".at_risk a").click()
    expect(page.locator("#win_back")).to_be_in_viewport()
    assert (
        column(page, "win_back", 1)
        == query(shop, "from win_back order by rank limit 10").customer_id.tolist()
    )


def test_tabs_show_one_part_at_a_time_and_follow_the_back_button(page):
    for tab in ("segments", "data"):
        go_to(page, tab)
        expect(page.locator("section:visible")).to_have_count(1)
    page.go_back()
    expect(page.locator("nav [aria-current]")).to_have_text("Segments")


def test_a_list_sorts_by_value_and_can_be_read_by_all(page):
    go_to(page, "lists")
    assert_accessible(page)
    listing = page.locator("[data-list=customer_value]")
    listing.get_by_role("button", name="Show all").click()
    for falling in (True, False):
        listing.get_by_role("button", name="Expected revenue").click()
        amounts = [float(text.replace(",", "")) for text in column(page, "customer_value", 5)]
        assert len(amounts) == 100
        assert amounts == sorted(amounts, reverse=falling)


def test_the_win_back_list_is_a_download(page, shop):
    go_to(page, "lists")
    with page.expect_download() as download:
        page.click("#win_back a")
    taken, listed = pd.read_csv(download.value.path()), query(shop, "from win_back order by rank")
    assert download.value.suggested_filename == "win_back.csv"
    assert taken[["customer_id", "group"]].values.tolist() == listed[["customer_id", "group"]].values.tolist()
    assert "postcode" in set(listed) - set(taken)


def test_a_refusal_in_the_sales_counts_for_everyone_with_that_address(tmp_path):
    sales = purchases(3, lambda _: MONTH_ENDS[:1]).assign(accepts_marketing=["no", "yes", None])
    people = pd.DataFrame({"customer_id": ["c0", "c2"], "email": "office@example.com"})
    project = build(tmp_path, sales, customers=save(people, tmp_path / "people.csv"), tables=["customers"])
    with published(project) as con:
        assert sorted(con.execute(opted_out(con)).fetchall()) == [("c0",), ("c2",)]


def test_a_download_too_large_for_the_page_holds_the_top_of_its_list(shop, monkeypatch):
    monkeypatch.setattr(downloads, "LIST_BYTES", 5000)
    with published(shop) as con:
        file = downloads.embedded(con)["customer_value"]
    held = base64.b64decode(file.address.partition(",")[2])
    everyone = query(shop, "from customer_value order by lifetime_value desc").customer_id.tolist()
    assert 4900 < len(held) <= 5000
    assert file.total == len(everyone)
    assert pd.read_csv(io.BytesIO(held)).customer_id.tolist() == everyone[: file.rows]


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_it_prints_two_pages_with_legible_charts_whatever_is_on_the_screen(page, paper):
    go_to(page, "lists")
    page.fill("[data-list=win_back] input", "nobody")
    drawn(page)
    pdf = page.pdf(format=paper)
    page.emulate_media(media="print")
    try:
        expect(page.locator("section:visible")).to_have_id("paper")
        expect(page.locator(".plot:visible svg")).to_have_count(2)
        assert_fits(page, smallest_text=11)  # pixels, which is over 8 pt
    finally:
        page.emulate_media(media="null")
        page.fill("[data-list=win_back] input", "")
    assert len(re.findall(rb"/Type /Page\b", pdf)) == 2


def test_without_javascript_it_is_one_long_page(browser, shop):
    with opened(browser, shop, java_script_enabled=False) as page:
        expect(page.locator("section:visible")).to_have_count(len(TABS))
        expect(page.locator("input:visible")).to_have_count(0)


def test_a_phone_shows_every_figure(browser, shop):
    with opened(browser, shop, viewport=PHONE) as page:
        for tab in TABS:
            go_to(page, tab)
            assert_fits(page)
        go_to(page, "lists")
        page.locator("[data-list=win_back] .more").click()
        expect(page.get_by_text("Do not contact").first).to_be_visible()


def test_methods_and_data_are_in_plain_words(page):
    for tab in ("methods", "data"):
        said = words(page.locator(f"#{tab}").inner_html())
        assert not re.findall(r"(?<!“)\b[a-z]+_[a-z_]+\b|RMSE|P\(alive\)", said)
    titles = page.locator("#methods figcaption b").all_text_contents()
    assert len(set(titles)) == len(titles) > 20


def test_a_note_does_not_send_the_reader_to_a_table():
    said = sentence("It keeps out sign_up since 2024-03-01; two_stage_attributes says why.")
    assert said.split() == ["It", "keeps", "out", "sign_up", "since", "1", "Mar", "2024."]


def test_every_check_of_quality_has_its_plain_words():
    checks = [(name, check) for table in catalog().values() for name, check in table.checks.items()]
    assert {name for name, check in checks if check.severity == "warn"} <= WARNINGS.keys()


def test_ids_are_searched_as_people_type_them_stay_text_and_give_no_contact_away(browser, tmp_path):
    sales = Shop(customers=40, months=12).sales()
    odd = {1: "Zoë", 2: HOSTILE + "x" * 600, 3: "ana.example@example.com", 4: "=1+1"}
    sales["customer_id"] = sales.customer_id.map(
        {f"C{100_000 + n}": odd.get(n, str(n)) for n in range(1, 41)}
    )
    sales["channel"] = HOSTILE + sales.channel + "y" * 100
    project = build(tmp_path / "project", save(sales, tmp_path / f"{HOSTILE}.csv"), period="month")
    with opened(browser, project, viewport=PHONE) as page:
        expect(page.locator("img, main script:not([type])")).to_have_count(0)
        for tab, where in {"channels": "td.lead", "data": ".load h4"}.items():
            go_to(page, tab)
            expect(page.locator(f"#{tab} {where}").first).to_contain_text(HOSTILE)
            assert_fits(page)
        go_to(page, "lists")
        for typed, found in {"zoe": ["zoë"], "7": ["7"], "an…": ["an…@e…"], "17779": []}.items():
            page.fill("[data-list=customer_value] input", typed)
            assert [id.lower() for id in column(page, "customer_value", 1)] == found
        expect(page.locator("[data-list=customer_value] output")).to_contain_text("the app has everyone")
        with page.expect_download() as download:
            page.click("#customer_value a")
        assert {"an…@e…", "'=1+1"} <= set(pd.read_csv(download.value.path()).customer_id)
    assert "example.com" not in project.report_file.read_text(encoding="utf-8")


def test_the_security_policy_stops_a_script_that_got_in(browser, shop, tmp_path):
    path = tmp_path / "report.html"
    path.write_bytes(shop.report_file.read_bytes() + b"<script>document.title = 'ran'</script>")
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(path.as_uri())
        assert page.title().startswith("Customer value")


def test_the_page_depends_on_neither_the_folder_nor_the_clock(tmp_path):
    sales = Shop(customers=40, months=6).sales()
    one, other = (build(tmp_path / name, sales).report_file.read_bytes() for name in ("one", "other"))
    assert one == other


@pytest.fixture
def page_after(shop_copy):
    """The words of the shop's page, after a change to its tables."""

    def changed(sql):
        shop_copy.warehouse.chmod(0o600)
        settings = shop_copy.settings()
        with connect(shop_copy.warehouse, read_only=False) as con:
            con.execute(sql)
            return words(
                render(content(con, settings, find_timeline(con, settings)), downloads.embedded(con))
            )

    return changed


@pytest.mark.parametrize(("factor", "lost"), [(1, False), (9, True)])
def test_it_says_when_the_forecast_lost(page_after, factor, lost):
    assert (
        "the forecast lost to it" in page_after(f"update revenue_backtest set total = {factor} * actual")
    ) == lost


def test_it_leads_with_a_figure_that_was_tested(page_after):
    said = page_after("delete from revenue_backtest where span = 'horizon'")
    assert "of revenue in the next whole quarter Eight times" in said
    assert "too short to test it" in said


def test_a_small_lucky_channel_is_not_called_the_best(page_after):
    said = page_after(
        """insert into new_customer_value
           select * replace ('lucky' as channel, 900 as first_year_value, 0 as first_year_value_p10,
                             1800 as first_year_value_p90)
           from new_customer_value where channel is null"""
    )
    assert "Not a clear lead: lucky (900) may be as good" in said


def test_it_shows_a_warning(page_after):
    said = page_after(
        """delete from store.warnings;
           insert into store.warnings
           values ('forecast_backtest', null, 'beats_the_baseline', 1, ['baseline_rmse 7700.0'])"""
    )
    assert "1 check of quality gave a warning" in said
    assert "did worse than assuming the same as last time. The figures behind it Baseline rmse 7,700." in said


def test_a_broken_chart_is_named_and_stops_nothing(tmp_path, monkeypatch):
    monkeypatch.setitem(CHARTS, "value_concentration", [lambda source: 1 / 0])
    project = build(tmp_path, Shop(customers=12, months=2).sales())
    (note,) = notes(project, "report")
    assert "ZeroDivisionError" in note
    assert "could not be drawn" in project.report_file.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "sales",
    [
        pytest.param(Shop(customers=12, months=5).sales().drop(columns="cost"), id="a tiny shop"),
        pytest.param(purchases(1, lambda _: MONTH_ENDS), id="one customer"),
        pytest.param(purchases(3, lambda _: ["2020-01-15"]), id="no closed period"),
        pytest.param(purchases(3, lambda _: MONTH_ENDS[:1]), id="one day"),
        pytest.param(purchases(700, lambda i: [MONTH_ENDS[i % 14]]), id="nobody returns"),
        pytest.param(purchases(300, lambda _: MONTH_ENDS), id="everybody always buys"),
        pytest.param(purchases(1, lambda _: MONTH_ENDS).assign(amount=-5), id="only returns"),
    ],
)
def test_odd_shops_get_a_sound_page_with_the_reasons_and_no_talk_of_profit(tmp_path, sales):
    project = build(tmp_path, sales, period="month")
    page = project.report_file.read_text(encoding="utf-8")
    said = words(page)
    for spec in re.findall(r'<script type="application/json">(.*?)</script>', page):
        assert json.loads(spec, parse_constant=pytest.fail)["layer"]
        assert not re.search(r"\b(nan|inf|None)\b", spec)
    assert not re.search(r"\b(nan|inf|None|future profit|of profit in)\b", said)
    assert not notes(project, "report")
    app, (who,) = application(project), query(project, "select min(customer_id) from customers").iloc[0]
    for address in (
        *(f"/{tab}" for tab in TABS[2:]),
        "/",
        "/win-back",
        "/customers",
        f"/customers/{who}",
        "/budget",
    ):
        assert not re.search(r"\b(nan|inf)\b", words(served(app, address))), address
    for reason in notes(project, "two_stage_models"):
        assert " ".join(sentence(reason).split()) in said


def test_cohorts_and_concentration_agree_with_the_sales(shop, shop_sales):
    days = shop_sales.groupby(["customer_id", "date"]).amount.sum().round(6).reset_index().query("amount > 0")
    days["period"] = pd.to_datetime(days.date).dt.to_period("M").dt.start_time
    days["cohort"] = days.groupby("customer_id").period.transform("min")
    cohorts = query(shop, "from cohorts where buyers > 0").set_index(["cohort", "period"])
    assert cohorts.buyers.to_dict() == days.groupby(["cohort", "period"]).customer_id.nunique().to_dict()

    values = query(shop, "from customer_value").lifetime_value
    share = query(shop, "from value_concentration where percentile = 10").value_share[0]
    assert share == pytest.approx(values.nlargest(len(values) // 10).sum() / values.sum())


def test_a_segment_without_customers_has_no_mean_spend(shop_copy):
    with connect(shop_copy.warehouse, read_only=False) as con:
        con.execute("update segment_forecast set customers_now = 0 where segment = 2")
        rows = segments(con, scalar(con, "select max(period) from segment_forecast"))
    assert {row["segment"] for row in rows if row["monetary"] is None} == {0, 2}
