"""The tables in words: the main ones, and the data dictionary.

python -m clv_pipeline.dictionary > docs/data-dictionary.md
"""

from collections.abc import Iterator

from clv_pipeline.catalog import MAIN_TABLES, Scope, Table, catalog

_INTRODUCTION = """\
# Data dictionary

This page describes every table and column. `python -m clv_pipeline.dictionary` generates it from the tables'
declarations. Most questions need only the main tables:
"""

_CONVENTIONS = """
Each table is the Dagster asset of the same name. A `?` after a type means that the column may be null. Besides the
checks listed, a table that holds rows of its own is checked for a unique grain and for valid values.
"""

_BUILT = {
    Scope.LOADS: "Holds all that was loaded",
    Scope.AS_OF: "Built as of the as-of date",
    Scope.EVERYTHING: "Built as of the as-of date",
    Scope.MONTH_END: "Rebuilt at each month end",
    Scope.PERIOD_END: "Rebuilt when a period closes",
    Scope.EVERY_PERIOD: "Built for every closed period",
    Scope.LATEST_PERIOD: "Built for the latest closed period, and for earlier ones by a backfill",
}


def main_tables() -> dict[str, str]:
    """The first sentence of each one's description."""
    return {name: catalog()[name].description.partition(". ")[0].rstrip(".") + "." for name in MAIN_TABLES}


def main_first() -> list[str]:
    """The names of all the tables."""
    return list(dict.fromkeys([*MAIN_TABLES, *catalog()]))


def dictionary() -> str:
    groups: dict[str, list[str]] = {}
    for name, table in catalog().items():
        if name not in MAIN_TABLES:
            groups.setdefault(table.group, []).append(name)
    lines = [_INTRODUCTION, "| Table | Holds |", "|---|---|"]
    lines += (f"| {_link(name)} | {summary} |" for name, summary in main_tables().items())
    lines += ["", "The others hold the detail and the evidence:", "", "| Asset group | Tables |", "|---|---|"]
    lines += (f"| {group} | {', '.join(map(_link, names))} |" for group, names in groups.items())
    lines.append(_CONVENTIONS.rstrip())
    for names in (MAIN_TABLES, *groups.values()):
        lines += (line for name in names for line in _entry(catalog()[name]))
    return "\n".join(lines) + "\n"


def _link(name: str) -> str:
    return f"[{name}](#{name})"


def _entry(table: Table) -> Iterator[str]:
    grain = f"One row per {', '.join(table.grain)}" if table.grain else "One row"
    spread = f", and spread over [a cluster](cluster.md#how-the-work-is-shared) as `{table.spread}`" * bool(
        table.spread
    )
    yield f"\n## {table.name}\n\n{table.description}\n\n{grain}. {_BUILT[table.scope]}{spread}.\n"
    yield "| Column | Type | Meaning |\n|---|---|---|"
    for name, column in table.columns.items():
        yield f"| `{name}` | {column.type.lower()}{'?' * column.nullable} | {column.description} |"
    if own := table.own_checks.items():
        yield ""
        for name, check in own:
            yield f"- `{name}` ({'blocks' if check.severity == 'block' else 'warns'}): {check.description}"


if __name__ == "__main__":
    print(dictionary(), end="")
