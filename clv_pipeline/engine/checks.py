"""Running a table's declared checks."""

from datetime import date

from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import Table
from clv_pipeline.common.quoting import quoted
from clv_pipeline.errors import ClvError
from clv_pipeline.warehouse.builds import Finding
from clv_pipeline.warehouse.connection import records

EXAMPLES = 5


class CheckFailed(ClvError):
    def __init__(self, findings: list[Finding]) -> None:
        lines = [f"  {finding}" for finding in findings if finding.blocks][:EXAMPLES]
        super().__init__("\n".join(["A blocking check failed:", *lines]))
        self.findings = findings


def run_checks(con: DuckDBPyConnection, table: Table) -> list[Finding]:
    """Check the table, or the periods of it that are in `building`."""
    cut = "where period in (select period from building)" if table.partitioned else ""
    con.execute(f"create or replace temp view written as from {table.name} {cut}")
    failed = [name for name in table.checks if _fails(con, table, name)]
    return [finding for name in failed for finding in _findings(con, table, name)]


def _fails(con: DuckDBPyConnection, table: Table, check: str) -> bool:
    if check == "unique_grain" and table.grain:
        # Sorting hashes is several times quicker than grouping, and rows that share none cannot be copies.
        hashed = con.execute(f"select hash({', '.join(map(quoted, table.grain))}) as hash from written")
        hashes = hashed.fetchnumpy()["hash"]
        hashes.sort()
        if not (hashes[1:] == hashes[:-1]).any():
            return False
    return bool(con.execute(f"from ({table.checks[check].offenders}\n) limit 1").fetchall())


def _findings(con: DuckDBPyConnection, table: Table, check: str) -> list[Finding]:
    con.execute(f"create or replace temp table offenders as {table.checks[check].offenders}")
    period = "period" if table.partitioned and "period" in con.table("offenders").columns else "null::date"
    rows = records(
        con,
        f"""select {period} as _period, count(*) over same_period as _count, * from offenders
            window same_period as (partition by {period})
            qualify row_number() over (same_period order by offenders) <= {EXAMPLES} order by all""",
    )
    found: dict[date | None, Finding] = {}
    for row in rows:
        start, count = row.pop("_period"), row.pop("_count")
        example = ", ".join(f"{key} {value}" for key, value in row.items() if key != "period")
        found.setdefault(start, Finding(table, check, start, count, [])).examples.append(example)
    return list(found.values())
