"""One spelling for each customer and invoice id, the same in every kind of file."""

from itertools import chain

from clv_pipeline.common.offline import empty_database
from clv_pipeline.common.quoting import literal, rows_text, shown
from clv_pipeline.intake import layouts
from clv_pipeline.intake.spelling import key
from clv_pipeline.intake.table import Column, TextTable
from clv_pipeline.intake.text import MISSING, Lookup, corrections, tidy

PLACEHOLDER = (
    rf"{MISSING}|[[:punct:]]+|0+|-1|unknown|(no|without) (customer|name|e-?mail)|not (set|available|provided|specified)"
    r"|[(\[<]?(guest|anonymous|anon|unknown|walk[ _-]?in|cash|counter|default|unregistered)"
    r"([ _-]?(customer|client|user|sales?|checkout))?[)\]>]?|gast|laufkunde|barverkauf"
    r"|(guest|anonymous|unknown|none|no[._-]?e?mail|no[._-]?reply|walk-?in)@.*"
)
# A code with a non-zero digit and nothing to tidy. Most ids are, and skip the slower rules.
PLAIN = r"(?:[\w#][\w#/-]*)?[1-9][\w#/-]*"
# How exports keep a spreadsheet from dropping leading zeros: ="007" and '007.
WRAPPED = r"""^=?"([^"]*)"$|^'(\d+)$"""
GROUPED = r"[1-9]\d{0,2}([,. ]\d{3})+"  # a spreadsheet's thousands marks
IS_ZERO = r"value is null and regexp_full_match(trim(text), '0([.,]0{1,2})?')"
FEWEST_NUMBERED = 8  # fewer ids than this show no numbering
ROUNDED = r"\d[.,]\d+[eE]\+\d\d"
# A generated code such as cus_9aKq, in which letter case matters: one word, and not merely capitalised.
MIXED_CASE = r"\S*[a-z]\S*[A-Z]\S*|\S*[\d_]\S*[A-Z]\S*[a-z]\S*"


def _normalised(value: str) -> str:
    """SQL for a normalised id: null for a placeholder, `17850` for `17850.0`, e-mail in lower case."""
    unwrapped = rf"regexp_replace({tidy(value)}, {literal(WRAPPED)}, '\1\2')"
    text = rf"regexp_replace({unwrapped}, '^(-?\d+)[.,]0{{1,2}}$', '\1')"
    return f"""case when regexp_full_match({value}, '{PLAIN}') then {value}
        when regexp_full_match({text}, '{GROUPED}') then translate({text}, ',. ', '')
        when regexp_full_match(lower({text}), '{PLACEHOLDER}') then null
        when contains({value}, '@') then lower({text}) else {text} end"""


def canonical(value: str) -> str:
    """SQL for what all spellings of a stored id share."""
    return f"if(regexp_full_match({value}, '{MIXED_CASE}'), {value}, lower({value}))"


def as_name(value: str) -> str:
    return f"if(regexp_full_match(lower({tidy(value)}), '{PLACEHOLDER}'), null, {tidy(value)})"


def as_email(value: str) -> str:
    return rf"nullif(regexp_extract(lower({as_name(value)}), '[^\s<>,;:]+@[^\s<>,;]+\.[^\s<>,;]+'), '')"


def as_phone(value: str) -> str:
    """SQL for the digits, after a plus if they include the country. 0000000 and 1234567 are placeholders."""
    bare = rf"regexp_replace({value}, '\(0\)|\.0$|[^\d+]', '', 'g')"
    number = rf"regexp_replace({bare}, '^00', '+')"
    made_up = r"\+?\d{0,4}(" + "|".join(f"{digit}{{7,}}" for digit in range(10)) + r")|\+?\d?0?1234567\d*"
    is_real = (
        rf"regexp_full_match({number}, '\+?\d{{7,15}}') and not regexp_full_match({number}, '{made_up}')"
    )
    return rf"if({is_real} and not regexp_matches({value}, '\d[eE]\+'), {number}, null)"


def normalise_id(text: str) -> str | None:
    """One typed id as it is stored, or None if it names nobody."""
    if text.strip() == "0":  # a customer in some projects; see `_counts_from_zero`
        return "0"
    with empty_database() as con:
        return con.execute(f"select {_normalised('typed')} from (select ? as typed)", [text]).fetchall()[0][0]


def read_invoice_ids(table: TextTable, column: Column, shared: list[Column]) -> Lookup:
    """Each cell's invoice. There may be as many as rows, so only the unusual ones are looked at.

    Number 0 is an invoice, not a placeholder, if its rows agree in the `shared` columns, as one invoice's do.
    """
    ids = table.store(
        f"""select text, {_normalised("text")} as value from (
            select distinct {column.sql} as text from {table.cells}
                where not regexp_full_match(text, '{PLAIN}')
        )"""
    )
    _reject_rounded(table, column, ids)
    if table.all(f"from {ids} where {IS_ZERO}"):
        zeros = f"from {table.cells} where {column.sql} in (select text from {ids} where {IS_ZERO})"
        if len(table.all(f"select distinct {', '.join(other.sql for other in shared)} {zeros} limit 2")) == 1:
            table.con.execute(f"update {ids} set value = '0' where {IS_ZERO}")
    return corrections(table, column, ids)


def read_customer_ids(
    table: TextTable,
    column: Column,
    known_ids: str | None = None,
    *,
    is_only: bool = True,
    zero_counts: bool = False,
) -> Lookup:
    """Each cell's customer. Spellings that differ only in letter case take the known or the commonest one.

    Unless the column `is_only` one that names customers, a 0 in it always gives way to the next.
    """
    spelled = as_phone if key(column.header) in map(key, chain(*layouts.CUSTOMER_PHONES)) else _normalised
    ids = table.store(
        f"""select text, {spelled("text")} as value, lines from
        (select {column.sql} as text, count(*) as lines from {table.cells}
            where text is not null group by all)"""
    )
    _reject_rounded(table, column, ids)
    _merge_letter_case(table, column, ids, known_ids)
    if zero_counts or (is_only and _counts_from_zero(table, ids, known_ids)):
        table.con.execute(f"update {ids} set value = '0' where {IS_ZERO}")
    count, example = table.one(
        f"select sum(lines), arg_max(text, (lines, text)) from {ids} where value is null and trim(text) <> ''"
    )
    if count:
        table.notes.append(
            f"Column {shown(column.header)}: a placeholder such as {shown(example)} "
            f"counts as no customer in {rows_text(count)}."
        )
    return corrections(table, column, ids)


def _counts_from_zero(table: TextTable, ids: str, known_ids: str | None) -> bool:
    """Whether 0 is a customer: the numbering runs down to it, and it has no more rows than others have."""
    (zero_lines,) = table.one(f"select sum(lines) from {ids} where {IS_ZERO}")
    if not zero_lines:
        return False
    if known_ids and table.all(f"from {known_ids} where customer_id = '0' limit 1"):
        return True
    (fits,) = table.one(
        f"""select count(*) >= {FEWEST_NUMBERED} and min(number) <= 10 * (max(number) / count(*))
                   and {zero_lines} <= quantile_disc(lines, 0.99)
            from (select try_cast(value as bigint) as number, lines from {ids}) where number > 0"""
    )
    return bool(fits)


def _merge_letter_case(table: TextTable, column: Column, ids: str, known_ids: str | None) -> None:
    """Each id is judged alone, so the same ones are merged however the sales are split into files."""
    foldable = f"lower(value) <> upper(value) and not regexp_full_match(value, '{MIXED_CASE}')"
    spellings = f"select value, lines, false as is_known from {ids} where {foldable}"
    if not table.all(f"{spellings} limit 1"):
        return
    if known_ids:
        known = f"select distinct customer_id as value from {known_ids}"
        spellings += f" union all select value, 0, true from ({known}) where {foldable}"
    (merged,) = table.one(
        f"""update {ids} set value = usual from (
            select lower(value) as folded, first(value order by is_known desc, lines desc, value) as usual
            from ({spellings}) group by all having min(value) <> max(value)
        ) where lower(value) = folded and value <> usual and {foldable}"""
    )
    if merged:
        table.notes.append(
            f"Column {shown(column.header)}: ids that differ only in letter case are one customer."
        )


def _reject_rounded(table: TextTable, column: Column, ids: str) -> None:
    """A spreadsheet saves long ids as 1.23457E+15, which would merge different people or invoices."""
    rounded = f"select text from {ids} where contains(text, '+') and regexp_full_match(value, '{ROUNDED}')"
    if table.all(f"{rounded} limit 1"):
        reason = (
            "is an id that a spreadsheet has rounded. Export it again, with this column formatted as text."
        )
        table.reject(column, f"{column.sql} in ({rounded})", reason)
