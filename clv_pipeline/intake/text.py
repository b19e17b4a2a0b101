"""What all kinds of cell share: tidying, missing values, and conversion by look-up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from clv_pipeline.common.quoting import literal
from clv_pipeline.intake.table import Column, TextTable

Name = TypeVar("Name")
FEW_CHANGES = 2
MISSING = r"|[\p{Pd}?.]+|#?n[/.]?a\.?|<na>|nan|nat|null|none|nil|undefined|\\n|\((blank|none|null|empty)\)"


@dataclass(frozen=True)
class Lookup:
    """SQL for a column's converted value, and the join that it needs.

    Each distinct text is converted once, so elaborate rules cost next to nothing per row.
    """

    value: str
    join: str = ""

    @classmethod
    def of(cls, values: str, key: str, value: str = "value") -> "Lookup":
        return cls(f"{values}.{value}", f"left join {values} on {values}.text = {key}")

    @classmethod
    def first(cls, lookups: Sequence["Lookup"]) -> "Lookup":
        """The first value that is not null."""
        values, joins = ", ".join(one.value for one in lookups), " ".join(one.join for one in lookups)
        return cls(f"coalesce({values})", joins)


def tidy(value: str) -> str:
    """SQL for text with composed accents, single spaces and no invisible characters."""
    visible = rf"regexp_replace(nfc_normalize({value}), '\x1b\[[0-9;]*m|[\x00\x{{200b}}\x{{feff}}]', '', 'g')"
    return rf"trim(regexp_replace({visible}, '[\pZ\p{{Cc}}]+', ' ', 'g'))"


def as_words(value: str) -> str:
    """SQL for text in lower case, without accents and punctuation."""
    return rf"trim(regexp_replace(strip_accents(lower({tidy(value)})), '[^\pL\d]+', ' ', 'g'))"


def is_missing(value: str) -> str:
    """SQL for whether a cell is empty, or says so in words."""
    return f"coalesce(regexp_full_match(lower({tidy(value)}), '{MISSING}'), true)"


def distinct_texts(table: TextTable, columns: Iterable[Column], rows: str = "true") -> str:
    """A table of each `text` of these columns, with its column's `place` among them."""
    each = (
        f"""select {place} as place, text
            from (select distinct {column.sql} as text from {table.cells} where {rows} and text is not null)"""
        for place, column in enumerate(columns)
    )
    return table.store(" union all ".join(each))


def read_names(table: TextTable, column: Column) -> Lookup:
    """Free text, tidied, in which every word counts."""
    return Lookup(f"nullif({tidy(f'cells.{column.sql}')}, '')")


def read_labels(table: TextTable, columns: Mapping[Name, Column]) -> dict[Name, Lookup]:
    """Free text, tidied. `NA` is kept: it is Namibia, or North America."""
    if not columns:
        return {}
    label = rf"regexp_replace({tidy('text')}, '^(\d+)\.0$', '\1')"
    values = table.store(
        f"""select place, text, if(text <> 'NA' and {is_missing("text")}, null, {label}) as value
        from {distinct_texts(table, columns.values())}"""
    )
    changed = table.all(f"select distinct place from {values} where value is distinct from text")
    return {
        name: corrections(table, column, f"(from {values} where place = {place})")
        if (place,) in changed
        else Lookup(f"cells.{column.sql}")
        for place, (name, column) in enumerate(columns.items())
    }


def corrections(table: TextTable, column: Column, values: str) -> Lookup:
    """A text column with the changes that `values` makes to it. A change or two need no join."""
    cell = f"cells.{column.sql}"
    changed = table.store(f"select text, value from {values} where value is distinct from text")
    few = table.all(f"from {changed} limit {FEW_CHANGES + 1}")
    if len(few) <= FEW_CHANGES:
        cases = " ".join(f"when {literal(text)} then {literal(new) if new else 'null'}" for text, new in few)
        return Lookup(f"case {cell} {cases} else {cell} end" if few else cell)
    return Lookup(f"if({changed}.text is null, {cell}, {changed}.value)", Lookup.of(changed, cell).join)
