import hashlib
import shutil

import pandas as pd
import pytest

from clv_pipeline import open_project
from clv_pipeline.errors import ClvError
from tests.support import build, clv, save

PEOPLE = """\
Customer ID,Email,Phone,First Name,Last Name,Country,Zip,Accepts Email Marketing,Do Not Contact,SMS Consent,Notes
1, Ana.Lee@Gmail.com,020 7946 0958,Zoë,O'Neil,United Kingdom,SW1A 1AA,yes,,yes,{long}
2,,(415) 555-2671,=1+1,,USA,94105-1234,subscribed,no,,
3,no@example.com,,,,,,unsubscribed,,,
4,,,,,,,,TRUE,,
5,NO@example.com,,,,,,yes,,,
8,,+1 415 555 2672,,,,,yes,,no,
9,,030 901820,,,,,,,,
"""
OPTED_OUT = {"3", "4", "5", "6"}


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """In the sales, customer 6 withdrew their consent and customer 7 gave it. Customer 2 has no e-mail address."""
    folder = tmp_path_factory.mktemp("audience")
    sales = pd.DataFrame(
        {
            "customer_id": number,
            "date": pd.Timestamp("2023-01-01") + pd.Timedelta(days=number % 30 + 37 * step),
            "amount": number + step,
            "email": f"c{number}@example.com" * (number != 2),
            "Accepts Marketing": {(6, 1): "yes", (6, 2): "no", (7, 1): "no", (7, 2): "yes"}.get(
                (number, step)
            ),
        }
        for number in range(1, 201)
        for step in range(6)
    )
    people = folder / "people.csv"
    people.write_text(PEOPLE.format(long="x" * 40_000), encoding="utf-8")
    return build(folder, sales, customers=people, period="month", tables=["watchlist", "segment_value"])


@pytest.fixture(scope="module")
def result(project):
    return open_project(project.folder)


def test_those_who_opted_out_are_left_out_and_counted(result):
    found = result.audience()
    assert set(found.rows["customer_id"]) == set(map(str, range(1, 201))) - OPTED_OUT
    assert (found.left_out, found.groups) == ({"opted out": 4}, None)
    assert not {"group", "expected_profit"} & set(found.rows)
    assert found.rows.set_index("customer_id")["phone"].isna()["8"]


def test_each_platform_gets_its_own_spelling(result):
    def row(format, customer, **options):
        rows = result.audience(where=f"customer_id = '{customer}'", format=format, **options).rows
        return rows.iloc[0].dropna().tolist()

    assert row("meta", 1)[:6] == [
        sha(text) for text in ("ana.lee@gmail.com", "442079460958", "zoë", "oneil", "sw1a1aa", "gb")
    ]
    assert row("meta", 2)[:3] == [sha("14155552671"), sha("94105"), sha("us")]
    hashed = [sha(text) for text in ("analee@gmail.com", "+442079460958", "zoë", "oneil")]
    assert row("google", 1) == [*hashed, "GB", "SW1A 1AA"]
    assert row("google", 9) == [sha("c9@example.com")]
    assert row("google", 9, country="DE") == [sha("c9@example.com"), sha("+4930901820")]
    assert row("klaviyo", 1)[:4] == ["ana.lee@gmail.com", "+442079460958", "Zoë", "O'Neil"]


def test_a_cost_keeps_those_whose_uplift_covers_it(result):
    scores = result.customer_value
    cost = 0.05 * scores["expected_profit"].median()
    found = result.audience(cost_per_contact=cost, uplift=0.05)
    assert set(found.rows["customer_id"]) == set(scores.nlargest(100, "expected_profit")["customer_id"])
    assert "by 5%" in found.notes[0]
    assert "No margin is known" in found.notes[0]


def test_controls_stay_out_of_an_upload_and_feed_compare(project, result, tmp_path):
    path = tmp_path / "list.csv"
    said = clv("audience", "-o", path, "--format", "klaviyo", "--holdout", 0.25, "--project", project.folder)
    assert "Left out: 4 opted out" in said.stdout
    sent, groups = pd.read_csv(path), pd.read_csv(tmp_path / "list-groups.csv")
    assert set(sent["clv_customer_id"]) == set(groups["customer_id"][groups["group"] == "treated"])
    assert len(sent) == pytest.approx(0.75 * 196, abs=15)
    result.audience(tmp_path / "plain.csv", holdout=0.25)
    assert "'=1+1" in (tmp_path / "plain.csv").read_text(encoding="utf-8")
    for name in ("list-groups.csv", "plain.csv"):
        compared = result.compare(tmp_path / name, "2023-04-01")
        assert (compared.treated_customers, compared.control_customers) == (len(sent), 196 - len(sent))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "nonsense > 1"}, "It can use: customer_id"),
        ({"where": "true; select 1"}, "one condition"),
        ({"where": "true) or (true"}, "one condition"),
        ({"where": "customer_id in (select column0 from read_csv('own.csv'))"}, "disabled"),
        ({"holdout": 20}, "--holdout"),
        ({"cost_per_contact": float("nan")}, "--cost-per-contact"),
        ({"uplift": 0.1}, "--uplift"),
        ({"format": "fax"}, "--format"),
        ({"format": "meta", "country": "Narnia"}, "--country"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(result, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.csv").write_text("1\n2\n")
    with pytest.raises(ClvError, match=message):
        result.audience("list.csv", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["own.csv"]


def test_a_later_file_lifts_no_refusal_by_silence_and_the_forgotten_are_gone(project, tmp_path):
    folder = shutil.copytree(project.folder, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    later = save(
        pd.DataFrame({"customer_id": ["3", "4"], "Do Not Contact": ["", "no"]}), tmp_path / "later.csv"
    )
    clv("forget", "10", "--project", folder)
    build(folder, customers=later, tables=["watchlist"])
    found = open_project(folder).audience(where="customer_id in ('3', '4', '10')")
    assert found.rows["customer_id"].tolist() == ["4"]


def test_an_export_says_what_it_cut_and_what_profit_means(result, tmp_path):
    with pytest.warns(UserWarning, match="'notes' is cut short in 1 row,"):
        result.export("customers", tmp_path / "customers.xlsx")
    with pytest.warns(UserWarning, match="hold revenue"):
        result.export("customer_value", tmp_path / "value.csv")
