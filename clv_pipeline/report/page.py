"""The templates that the report and the app share, and the report itself.

That is one file with its style, script and lists, whose security policy lets nothing else run or load.
"""

import base64
import hashlib
import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from clv_pipeline.common.text import printable
from clv_pipeline.report import words
from clv_pipeline.report.downloads import Download
from clv_pipeline.report.privacy import masked
from clv_pipeline.report.theme import CONFIG
from clv_pipeline.report.words import money

TEMPLATES, VENDOR = Path(__file__).with_name("templates"), Path(__file__).with_name("vendor")
LONGEST_TEXT = 500  # so that no id or file name can bloat the page

FORMATS: dict[str, Callable[[Any], str]] = {
    "text": str,
    "day": words.day,
    "money": money,
    "whole": "{:z,.0f}".format,
    "tenths": "{:z,.1f}".format,
    "hundredths": "{:z,.2f}".format,
    "decimal": "{:z,.3f}".format,
    "percent": "{:z.0%}".format,
    "fine_percent": "{:z.1%}".format,
    "change": "{:+z.1%}".format,
    "chance": words.chance,
}
"""Each is a filter, and a kind of table column."""


@pass_context
def _money(context: Context, amount: float) -> str:
    """In a sentence an amount carries its currency. In a table the heading does."""
    return money(amount) + (f"\u00a0{code}" if (code := context["currency"]) else "")


@pass_context
def _rough(context: Context, amount: float) -> str:
    """To three digits, as a forecast knows no more."""
    return _money(context, float(f"{amount:.3g}"))


def environment(*folders: Path, shown: Callable[[str], str] = str) -> Environment:
    """For the shared templates and those in `folders`. All text is passed through `shown`, and then escaped."""

    def as_text(value: object) -> object:
        if isinstance(value, Markup) or not isinstance(value, str):
            return value
        return printable(shown(value)[:LONGEST_TEXT]) + "…" * (len(value) > LONGEST_TEXT)

    def as_json(value: object) -> Markup:
        text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
        return Markup(shown(text).replace("<", "\\u003c"))

    made = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        finalize=as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # a run renders each template once, so optimising costs more than it saves
    )
    made.filters.update(FORMATS, counted=words.counted, money=_money, rough=_rough, json=as_json)
    made.filters.update(plain=words.plain, sentence=words.sentence, path_part=partial(quote, safe=""))
    made.globals.update(formats=FORMATS, badges=words.BADGES, warnings=words.WARNINGS, chart_config=CONFIG)
    return made


@cache
def assets() -> dict[str, str]:
    """The style and the scripts of every page, by their file names."""

    def read(path: Path) -> str:
        return path.read_text(encoding="utf-8")

    return {
        "page.css": read(TEMPLATES / "page.css"),
        "vega.js": f"/*\n{read(VENDOR / 'LICENSES.txt')}*/\n(() => {{\n{read(VENDOR / 'vega.js')}\n}})();",
        "page.js": read(TEMPLATES / "page.js"),
    }


def _inline(*texts: str) -> dict[str, str]:
    """The text, and the hash by which the security policy allows it."""
    text = "\n".join(texts)
    return {"text": Markup(text), "hash": base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}


@cache
def _report_environment() -> Environment:
    return environment(shown=masked)


def render(content: dict[str, Any], downloads: dict[str, Download]) -> str:
    files, tabs = assets(), (TEMPLATES / "report.js").read_text(encoding="utf-8")
    page = _report_environment().get_template("report.html")
    return page.render(
        content,
        app=False,
        downloads=downloads,
        style=_inline(files["page.css"]),
        script=_inline(files["vega.js"], files["page.js"], tabs),
    )
