"""A file of promotions and closures, past or planned."""

from dataclasses import replace
from pathlib import Path

import duckdb

from clv_pipeline.intake import dates
from clv_pipeline.intake.fixed import fixed_table
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.intake.reading import Reading
from clv_pipeline.intake.text import read_names

HEADERS = {
    "first_day": ("first day", "start", "start date", "starts", "from", "begin", "date"),
    "last_day": ("last day", "end", "end date", "ends", "to", "until", "through"),
    "name": ("name", "event", "event name", "promotion", "campaign", "title", "description"),
}


def read_events(
    con: duckdb.DuckDBPyConnection, path: Path, into: str, options: ReadOptions, known_ids: str
) -> Reading:
    """Create the temporary table `into`. An event without a last day lasts one day."""
    with fixed_table(con, path, options, HEADERS, ["first_day", "name"]) as file:
        table, columns = file.table, file.columns
        start = dates.parse_dates(table, columns["first_day"], month_ends=False)
        end = dates.parse_dates(table, columns["last_day"])
        both = replace(start, values=f"(from {start.values} union all from {end.values})")
        usual = dates.date_order(table, both, options.date_order)
        table.raise_problems()
        first, last = (
            days.lookup(dates.date_order(table, days, options.date_order, usual) or "day-first")
            for days in (start, end)
        )
        for days in (start, end):
            dates.reject_unreadable(table, days)
        source, name = f"{table.cells} {first.join} {last.join}", read_names(table, columns["name"]).value
        table.raise_problems()
        file.require({"first_day": first.value, "name": name}, source)
        table.reject(columns["last_day"], f"{last.value} < {first.value}", "is before the first day.", source)
        return file.keep(
            into,
            f"""select distinct {first.value} as first_day, coalesce({last.value}, {first.value}) as last_day,
                       {name} as name
                from {source}""",
        )
