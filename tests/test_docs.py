"""The manual's examples run, and its links and its data dictionary are current."""

import re
import shlex

import pytest

from clv_pipeline.catalog import PACKAGE
from clv_pipeline.dictionary import dictionary
from tests.support import clv, save

ROOT = PACKAGE.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE
    )


def run_commands(page, folder, **options):
    commands = [
        shlex.split(line, comments=True) for block in examples(page, "sh") for line in block.splitlines()
    ]
    commands = [words[1:] for words in commands if words[:1] == ["clv"] and words[1] not in ("serve", "ui")]
    assert commands
    for words in commands:
        printed = clv(*words, cwd=folder, **options).stdout.splitlines()
        assert len(printed) > (words[0] == "query"), words


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, tmp_path, shop_sales, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(shop_sales, tmp_path / "sales.csv")
    names = {}
    for block in examples(page, "python"):
        exec(block, names)
    assert len(names) > 1


def test_the_readmes_commands_and_the_recipes_run(tmp_path, shop_sales):
    save(shop_sales, tmp_path / "sales.csv")
    (tmp_path / "ads.csv").write_text("date,channel,amount\n2023-06-01,social,900\n2023-07-01,social,800\n")
    run_commands(ROOT / "README.md", tmp_path, from_nothing=True)
    run_commands(ROOT / "docs" / "recipes.md", tmp_path)


def test_the_walkthrough_runs(tmp_path, public_data):
    (tmp_path / "online_retail.csv.gz").symlink_to((public_data / "online_retail.csv.gz").absolute())
    run_commands(ROOT / "docs" / "walkthrough.md", tmp_path)


def test_the_data_dictionary_is_current():
    written = (ROOT / "docs" / "data-dictionary.md").read_text(encoding="utf-8")
    assert written == dictionary(), "python -m clv_pipeline.dictionary > docs/data-dictionary.md"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}, (
                anchor
            )
