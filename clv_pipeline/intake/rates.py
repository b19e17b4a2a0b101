"""A file of exchange rates: what one unit of a currency was worth in the project's, from a day on."""

from pathlib import Path

import duckdb

from clv_pipeline.intake import layouts, numbers
from clv_pipeline.intake.fixed import dated_figures, fixed_table
from clv_pipeline.intake.money import read_currencies
from clv_pipeline.intake.options import DecimalMark, ReadOptions
from clv_pipeline.intake.reading import Reading

HEADERS = {
    "date": ("date", "day", "valid from", "effective date", "rate date", "month", "datum"),
    "currency": (*layouts.HEADERS["currency"][0], "code", "from", "from currency"),
    "rate": ("rate", "kurs", "taux", "value", *layouts.HEADERS["rate"][0]),
}


def read_rates(
    con: duckdb.DuckDBPyConnection, path: Path, into: str, options: ReadOptions, known_ids: str
) -> Reading:
    """Create the temporary table `into`, of day, currency and rate."""
    with fixed_table(con, path, options, HEADERS, ["currency"], ["date", "rate"]) as file:
        table, columns = file.table, file.columns

        def mark(figures: numbers.Numbers) -> DecimalMark:
            """No rate has thousands marks, so 1.095 is a little over one."""
            commas = f"from {figures.values} where contains(text, ',') and not contains(text, '.') limit 1"
            return numbers.decimal_marks(table, [figures], None, "," if table.all(commas) else ".")[0]

        rates = dated_figures(file, read_currencies, mark, "a rate")
        day, currency, rate, source = rates.day, rates.label, rates.figure, rates.source
        is_code = rf"regexp_full_match({currency}, '[A-Z]{{3}}|\p{{Sc}}|KR|RS')"
        table.reject(
            columns["currency"], f"not {is_code}", "is no currency. Write its code, such as EUR.", source
        )
        table.reject(columns["rate"], f"{rate} <= 0", "is no rate: it must be above zero.", source)
        rows = f"""select distinct {day} as day, {currency} as currency, {rate} as rate
            from {source} where {rates.stated}"""
        twice = f"select (day, currency) from ({rows}) group by day, currency having count(*) > 1"
        reason = "differs from another rate for the same day and currency. Keep one."
        table.reject(columns["rate"], f"({day}, {currency}) in ({twice})", reason, source)
        return file.keep(into, rows)
