"""Numbers as people write them. The decimal mark is proved from the whole file, or asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

from clv_pipeline.common.quoting import shown
from clv_pipeline.intake import currency
from clv_pipeline.intake.options import DecimalMark
from clv_pipeline.intake.table import Column, TextTable
from clv_pipeline.intake.text import Lookup, distinct_texts, is_missing, tidy

LARGEST = 10**12  # what DECIMAL(18, 6) holds
# With a decimal point and no sign. Groups of two are Indian lakhs.
UNSIGNED = r"((\d+|[1-9]\d{0,2}((,\d{3})+|(,\d\d)+,\d{3}|( \d{3})+))(\.\d*)?|\.\d+)(E[-+]?\d+)?"
# Needs no tidying, and has no mark that could group thousands.
PLAIN = r"-?\d+(\.(\d\d?|\d{4,}))?"
READINGS: dict[DecimalMark, str] = {".": "with_point", ",": "with_comma"}


@dataclass(frozen=True)
class Numbers:
    """A column's distinct texts in the subquery `values`, each read with either decimal mark."""

    column: Column
    values: str
    kind: str
    readable: int
    unreadable: int
    proofs: list[DecimalMark]
    """The marks that some value cannot be read without, the commonest first."""
    cast_agrees: dict[DecimalMark, bool]
    """Whether DuckDB's own cast reads every value as that mark does."""

    def where(self, condition: str) -> str:
        """SQL that picks the file's rows by a condition on `values`."""
        return f"cells.{self.column.sql} in (select text from {self.values} where {condition})"

    def lookup(self, table: TextTable, mark: DecimalMark) -> Lookup:
        """DuckDB's own cast is quicker than a join, and is used if it agrees on every value."""
        if self.column.typed == "number":
            return Lookup(
                f"try_cast(if(isfinite({self.column.value}::double), {self.column.value}, null) as {self.kind})"
            )
        cell, reading = f"cells.{self.column.sql}", READINGS[mark]
        if self.cast_agrees[mark]:
            return Lookup(f"try_cast({cell} as {self.kind})")
        return Lookup.of(table.store(f"select text, {reading} from {self.values}"), cell, reading)


UNREADABLE = "with_point is null and with_comma is null and not missing"


def parse_numbers(table: TextTable, column: Column, kind: str = "double") -> Numbers:
    """Of a typed column, only the values that are no ordinary number need a look."""
    rows = f"not abs({column.value}::double) < {LARGEST}" if column.typed == "number" else "true"
    return parse_columns(table, [column], distinct_texts(table, [column], rows), kind)[0]


def parse_columns(
    table: TextTable, columns: Sequence[Column], texts: str, kind: str = "double"
) -> list[Numbers]:
    """`texts` is their table from `distinct_texts`."""

    def reading(digits: str) -> str:
        return f"""case when is_dash then 0 when regexp_full_match({digits}, '{UNSIGNED}')
            then try_cast(sign || translate({digits}, ', ', '') as {kind}) end"""

    plain = f"regexp_full_match(text, '{PLAIN}')"
    stored_as_numbers = [place for place, column in enumerate(columns) if column.is_number]
    values = table.store(
        rf"""with tidied as (
            select place, text,
                upper(regexp_replace({tidy("text")}, '[\x{{2212}}\p{{Pd}}]', '-', 'g')) as written
            from {texts} where not {plain}
        ), bare as (
            select place, text, nullif(regexp_extract(written, '{currency.PATTERN}'), '') as currency,
                trim(regexp_replace(regexp_replace(written, '{currency.PATTERN}', ''),
                    '[''\x{{2019}}]', ' ', 'g')) as number
            from tidied
        ), signed as (
            select *, number = '-' and currency is not null as is_dash,
                if(regexp_matches(number, '^-|[^.,]-$|^\(.*\)$'), '-', '') as sign,
                trim(regexp_replace(number, '^[-+](.*)$|^(.*)-$|^\((.*)\)$', '\1\2\3')) as digits
            from bare
        )
        select place, text, currency, {is_missing("text")} as missing, {reading("digits")} as with_point,
            if(place in {stored_as_numbers}, null, {reading("translate(digits, '.,', ',.')")}) as with_comma
        from signed
        union all
        select place, text, null, false, try_cast(text as {kind}) as number,
            if(contains(text, '.'), null, number)
        from {texts} where {plain}"""
    )
    counts = table.all(
        f"""select count(coalesce(with_point, with_comma)), count(*) filter ({UNREADABLE}),
                count(with_point) filter (with_comma is null), count(with_comma) filter (with_point is null),
                bool_and(try_cast(text as {kind}) is not distinct from with_point),
                bool_and(try_cast(text as {kind}) is not distinct from with_comma)
            from range({len(columns)}) as places(place) left join {values} using (place)
            group by place order by place"""
    )
    parsed = []
    for place, (readable, unreadable, point, comma, *agrees) in enumerate(counts):
        needed: dict[DecimalMark, int] = {".": point, ",": comma}
        proofs = sorted((mark for mark in needed if needed[mark]), key=lambda mark: -needed[mark])
        own, cast_agrees = f"(from {values} where place = {place})", dict(zip(READINGS, agrees, strict=True))
        parsed.append(Numbers(columns[place], own, kind, readable, unreadable, proofs, cast_agrees))
    return parsed


def decimal_marks(
    table: TextTable, columns: Sequence[Numbers], given: DecimalMark | None, usual: DecimalMark | None = None
) -> list[DecimalMark]:
    """Each column's mark: the one given, else proved by it, by its neighbours, or the `usual` one."""
    written = {mark for numbers in columns if not numbers.column.is_number for mark in numbers.proofs}
    shared = written.pop() if len(written) == 1 else usual
    marks: list[DecimalMark] = []
    for numbers in columns:
        own = numbers.proofs
        mark = "." if numbers.column.is_number else given or (own[0] if own else shared)
        if mark is None:
            _reject(
                table,
                numbers,
                "with_point <> with_comma",
                "has either a decimal mark or a thousands mark. "
                "Pass --decimal . if decimals follow a point, or --decimal , if they follow a comma.",
            )
        elif own not in ([], [mark]):
            cause = f"--decimal {mark} asks for" if given else "other rows use"
            _reject(
                table,
                numbers,
                f"{READINGS[mark]} is null and coalesce(with_point, with_comma) is not null",
                f"does not fit the decimal mark {shown(mark)} that {cause}. Write all numbers one way.",
            )
        marks.append(mark or ".")
    return marks


def reject_unreadable(table: TextTable, numbers: Numbers, advice: str) -> None:
    _reject(
        table,
        numbers,
        f"({UNREADABLE}) or abs(coalesce(with_point, with_comma)) >= {LARGEST}",
        f"is not a number below {LARGEST:,}. {advice}",
    )


def _reject(table: TextTable, numbers: Numbers, condition: str, reason: str) -> None:
    if table.all(f"from {numbers.values} where {condition} limit 1"):
        table.reject(numbers.column, numbers.where(condition), reason)
