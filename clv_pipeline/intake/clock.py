"""The time of day beside a date. It is evidence of which sale a row is, and moves the day only with `--timezone`."""

import re
from collections.abc import Sequence

from clv_pipeline.common.quoting import literal
from clv_pipeline.intake.table import OFFSET, Column, TextTable

SAMPLE_ROWS = 1000
_AFTER_CLOCK = r"\d:\d\d(?:[.,]\d+)? ?(?:[ap]\.?m\.?)? ?"
_OFFSET = _AFTER_CLOCK + r"(?:utc|gmt)? ?([-+])(\d\d?):?(\d\d)?\b"


def day_and_minute(
    table: TextTable, day: str, columns: Sequence[Column], zone: str | None
) -> tuple[str, str | None]:
    """SQL for the day and the minute in it, from the first of the columns that has a time.

    With a `zone` both are converted to it, from the offset that a cell gives, or else from UTC.
    """
    found = next(((column, minute) for column in columns if (minute := _minute(table, column))), None)
    if not found:
        return day, None
    column, minute = found
    if zone:
        moment = f"timezone({literal(zone)}, {_instant(table, column, f'({day} + to_minutes({minute}))')})"
        day, minute = f"coalesce({moment}::date, {day})", f"(60 * hour({moment}) + minute({moment}))"
    return day, f"nullif({minute}, 0)"


def _minute(table: TextTable, column: Column) -> str | None:
    """None if the column has no times. Midnight throughout is how many systems write that."""
    cell = f"cells.{column.sql}"
    clock = rf"try_cast(regexp_extract(lower({cell}), '(?:^|[t :,])(\d\d?:\d\d)', 1) as time)"
    hour = rf"""case regexp_extract(lower({cell}), '\d ?([ap])\.?m\b', 1)
        when 'a' then hour({clock}) % 12 when 'p' then hour({clock}) % 12 + 12 else hour({clock}) end"""
    number = f"try_cast(replace({cell}, ',', '.') as double)"
    minute = rf"""case when {cell} like '____-__-_____:__:__'
            then 60 * try_cast({cell}[12:13] as integer) + try_cast({cell}[15:16] as integer)
        when contains({cell}, ':') then 60 * {hour} + minute({clock})
        when regexp_full_match({cell}, '\d{{5}}[.,]\d+') then floor({number} % 1 * 1440 + 1e-4)::integer % 1440
        when regexp_full_match({cell}, '1?\d{{9}}(\.\d+)?') then floor({number} / 60 % 1440)::integer
        when regexp_full_match({cell}, '1?\d{{12}}(\.0)?') then floor({number} / 6e4 % 1440)::integer end"""
    if column.typed == "moment":
        minute = f"(60 * hour({column.value}) + minute({column.value}))"
    return (
        minute
        if table.all(f"from (from {table.name} limit {SAMPLE_ROWS}) as cells where {minute} > 0 limit 1")
        else None
    )


def _instant(table: TextTable, column: Column, moment: str) -> str:
    if column.zone and not re.fullmatch(OFFSET, column.zone):
        return f"timezone({literal(column.zone)}, {moment})"
    written = literal(f"0:00{column.zone}") if column.zone else f"lower(cells.{column.sql})"
    named = rf"regexp_matches({written}, '{_AFTER_CLOCK}[a-z]{{3,4}}$') and not regexp_matches({written}, 'utc|gmt')"
    table.reject(
        column, named, "names a zone by letters, which --timezone cannot convert from. Leave the option out."
    )
    sign, hours, minutes = (f"regexp_extract({written}, '{_OFFSET}', {part})" for part in (1, 2, 3))
    size = f"60 * try_cast({hours} as integer) + coalesce(try_cast({minutes} as integer), 0)"
    offset = f"if({sign} = '-', -1, 1) * ({size})"
    return f"timezone('UTC', {moment} - to_minutes(coalesce({offset}, 0)))"
