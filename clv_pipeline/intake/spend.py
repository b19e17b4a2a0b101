"""A file of what was spent on winning customers, by day or month and by channel."""

from pathlib import Path

import duckdb

from clv_pipeline.intake import numbers
from clv_pipeline.intake.fixed import dated_figures, fixed_table
from clv_pipeline.intake.options import DecimalMark, ReadOptions
from clv_pipeline.intake.reading import Reading
from clv_pipeline.intake.text import read_names

HEADERS = {
    "date": ("date", "day", "month", "week", "period", "datum"),
    "channel": ("channel", "source", "platform", "medium", "utm source", "kanal"),
    "amount": ("amount", "spend", "amount spent", "ad spend", "cost", "spent", "kosten"),
}


def read_spend(
    con: duckdb.DuckDBPyConnection, path: Path, into: str, options: ReadOptions, known_ids: str
) -> Reading:
    """Create the temporary table `into`, of day, channel and amount. The rows of a day and channel are added up."""
    with fixed_table(con, path, options, HEADERS, ["channel"], ["date", "amount"]) as file:

        def mark(amounts: numbers.Numbers) -> DecimalMark:
            return numbers.decimal_marks(file.table, [amounts], options.decimal)[0]

        spent = dated_figures(file, read_names, mark, "an amount")
        return file.keep(
            into,
            f"""select {spent.day} as day, min({spent.label}) as channel, fsum({spent.figure}) as amount
                from {spent.source} where {spent.stated} group by {spent.day}, lower({spent.label})""",
        )
