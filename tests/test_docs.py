"""The manual's examples run, and its links, index and references are current."""

import os
import re
import shlex

import pytest
from typer.main import get_command

from clv_pipeline.catalog import PACKAGE
from clv_pipeline.cli import app
from clv_pipeline.dictionary import dictionary
from clv_pipeline.models.simulate import Shop
from tests.support import clv, save

ROOT = PACKAGE.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


def page_id(page):
    return page.relative_to(ROOT).as_posix()


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), flags=re.DOTALL | re.MULTILINE)


def run_commands(page, **options):
    """Run the page's `clv` commands, other than the servers. Returns what the last one printed."""
    commands = [
        shlex.split(line, comments=True) for block in examples(page, "sh") for line in block.splitlines()
    ]
    commands = [words[1:] for words in commands if words[:1] == ["clv"] and words[1] not in ("serve", "ui")]
    assert commands
    for words in commands:
        printed = clv(*words, **options).stdout
        assert len(printed.splitlines()) > (words[0] == "query"), words  # a query has rows under its header
    return printed


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "python")], ids=page_id)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(Shop(customers=40, months=6).sales(), tmp_path / "sales.csv")
    names = {}
    for block in examples(page, "python"):
        exec(block, names)


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", *(DOCS / f"{name}.md" for name in ("recipes", "audiences", "budget", "retention"))],
    ids=page_id,
)
def test_commands_run_on_a_built_project(page, tmp_path, shop_sales, shop_copy):
    save(shop_sales, tmp_path / "sales.csv")
    (tmp_path / "ads.csv").write_text("date,channel,amount\n2023-06-01,social,900\n2023-07-01,social,800\n")
    run_commands(page, cwd=tmp_path, env=os.environ | {"CLV_PROJECT": str(shop_copy.folder)})


def test_the_tutorial_ends_by_holding_its_forecast_against_the_sales(tmp_path):
    assert "As of 2024-06-30 it expected" in run_commands(DOCS / "tutorial.md", cwd=tmp_path)


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\]\(([\w-]+\.md)\)", text(DOCS / "README.md")))
    assert listed == {page.name for page in DOCS.glob("*.md")} - {"README.md"}


def test_the_reference_names_every_command_and_every_option_of_run():
    commands, reference = get_command(app).commands, text(DOCS / "commands.md")
    options = [name for option in commands["run"].params for name in option.opts if name.startswith("--")]
    assert "--horizon" in options
    assert not [
        name for name in (*(f"clv {name}" for name in commands), *options) if f"`{name}" not in reference
    ]


def test_the_data_dictionary_is_current():
    written = text(DOCS / "data-dictionary.md")
    assert written == dictionary(), "python -m clv_pipeline.dictionary > docs/data-dictionary.md"


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(path), flags=re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            assert anchor in anchors, f"{target}#{anchor}"
