"""The rows of a user's SQL query, saved as a CSV file for the usual reader. The URL never leaves this module."""

import csv
import os
import re
from datetime import date
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from clv_pipeline.errors import ClvError

_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def fetch(query: str, url_variable: str, path: Path, window: tuple[str, date] | None) -> tuple[int, bool]:
    """Write the rows to `path`: all, or with `window` those from a day on by the named date column.

    Returns their count, and whether the window was applied. Dates stored as numbers, or as text that does
    not sort by time, cannot be compared by the database.
    """
    secret = os.environ.get(url_variable, "").strip()
    if not secret:
        raise ClvError(f"The database cannot be read: the environment variable {url_variable} is not set.")
    hidden = [secret]
    try:
        url = sa.make_url(re.sub("^postgres://", "postgresql://", secret))
        hidden += [str(part) for part in (url.password, url.username, url.host, *url.query.values()) if part]
        if url.get_backend_name() == "sqlite" and not url.query and not Path(url.database or "").is_file():
            raise ClvError(f"The database cannot be read: there is no file where {url_variable} points.")
        engine = sa.create_engine(url, poolclass=sa.NullPool, execution_options={"postgresql_readonly": True})
        with engine.connect() as connection:  # never commits
            return _write_rows(connection, query, path, window)
    except (sa.exc.ArgumentError, ValueError):
        reason = f"{url_variable} is not a URL such as postgresql://user:password@host/database"
    except ImportError as error:
        reason = f"its driver is not installed ({error})"
    except sa.exc.SQLAlchemyError as error:
        reason = " ".join(str(getattr(error, "orig", error)).split())
    for text in sorted(hidden, key=len, reverse=True):
        reason = reason.replace(text, "***")
    # Raised out here, so that no exception that holds the URL is chained to it.
    raise ClvError(f"The database cannot be read: {reason}")


def _write_rows(
    connection: sa.Connection, query: str, path: Path, window: tuple[str, date] | None
) -> tuple[int, bool]:
    sales = sa.text(query.strip().rstrip(";").replace(":", r"\:") + "\n").columns().subquery("sales")
    statement: sa.Select[Any] = sa.select(sa.literal_column("sales.*")).select_from(sales)
    windowed = False
    if window:
        column: sa.ColumnClause[object] = sa.column(sa.quoted_name(window[0], quote=True))
        example = connection.scalar(sa.select(column).select_from(sales).where(column.is_not(None)).limit(1))
        if windowed := bool(_ISO_DAY.match(str(example))):
            statement = statement.where(
                column >= (window[1].isoformat() if isinstance(example, str) else window[1])
            )
    count = 0
    with path.open("w", newline="", encoding="utf-8") as file:
        result = connection.execution_options(yield_per=20_000).execute(statement)
        writer = csv.writer(file)
        writer.writerow(result.keys())
        for rows in result.partitions():
            writer.writerows(rows)
            count += len(rows)
    return count, windowed
