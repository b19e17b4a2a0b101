"""Running a table's declared checks."""

from datetime import date

import numpy as np
from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import Table
from clv_pipeline.common.quoting import literal, quoted
from clv_pipeline.errors import ClvError
from clv_pipeline.warehouse.builds import Finding
from clv_pipeline.warehouse.connection import EACH_SHARD, records

EXAMPLES = 5


class CheckFailed(ClvError):
    def __init__(self, findings: list[Finding]) -> None:
        lines = [f"  {finding}" for finding in findings if finding.blocks][:EXAMPLES]
        super().__init__("\n".join(["A blocking check failed:", *lines]))
        self.findings = findings


def run_checks(con: DuckDBPyConnection, table: Table, *, in_shards: bool = False) -> list[Finding]:
    """Check the table, or the periods of it that are in `building`."""
    cut = "where period in (select period from building)" if table.partitioned else ""
    con.execute(f"create or replace temp view written as from {table.name} {cut}")
    checks = [name for name in table.checks if in_shards or name != "unique_grain" or _may_repeat(con, table)]
    own = [name for name in checks if _is_by_shard(table, name)]
    # Those that each shard can judge go together, as it takes a while to ask the workers anything.
    failed = {name for name in checks if name not in own and con.execute(_verdict(table, name)).fetchall()}
    if own:
        verdicts = " union all ".join(_verdict(table, name) for name in own)
        failed.update(name for (name,) in con.execute(f"from ({EACH_SHARD} {verdicts})").fetchall())
    return [finding for name in checks if name in failed for finding in _findings(con, table, name)]


def _may_repeat(con: DuckDBPyConnection, table: Table) -> bool:
    """Sorting hashes is several times quicker than grouping, and rows that share none cannot be copies."""
    if not table.grain:
        return True
    hashed = con.sql(f"select hash({', '.join(map(quoted, table.grain))}) as hash from written")
    hashes = np.sort(hashed.to_arrow_table()["hash"].to_numpy())
    return bool((hashes[1:] == hashes[:-1]).any())


def _is_by_shard(table: Table, check: str) -> bool:
    return table.is_sharded and EACH_SHARD not in table.checks[check].offenders


def _verdict(table: Table, check: str) -> str:
    """A query for the check's name if it fails."""
    return f"(select {literal(check)} as name from ({table.checks[check].offenders}\n) limit 1)"


def _findings(con: DuckDBPyConnection, table: Table, check: str) -> list[Finding]:
    hint = EACH_SHARD * _is_by_shard(table, check)
    con.execute(f"create or replace temp table offenders as from ({hint} {table.checks[check].offenders}\n)")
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
