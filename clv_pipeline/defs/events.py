"""What a run built and what its checks found, as Dagster's events.

They are reported only after publishing, so Dagster never shows a table that the warehouse does not hold.
"""

from collections.abc import Iterator
from datetime import date
from typing import Any

import dagster as dg
from duckdb import DuckDBPyConnection

from clv_pipeline.catalog import Table
from clv_pipeline.engine.outcome import Built
from clv_pipeline.report.gallery import charts
from clv_pipeline.warehouse.builds import Finding

SHOWN_FINDINGS = 10
DECIMALS = 4  # the UI prints every digit it is given


def materializations(
    built: Built, con: DuckDBPyConnection, key: dg.AssetKey
) -> Iterator[dg.AssetMaterialization]:
    last = max(filter(None, built.figures), default=None)
    for period, figures in built.figures.items():
        metadata: dict[str, Any] = {name: round(value, DECIMALS) for name, value in figures.items()}
        metadata["dagster/partition_row_count" if period else "dagster/row_count"] = metadata.pop("rows")
        if notes := built.notes.get(period):
            metadata["notes"] = dg.MetadataValue.text("\n".join(notes))
        if period == last:  # charts take long to draw, and a backfill may build hundreds of periods
            metadata |= _charts(con, built.table, period)
        yield dg.AssetMaterialization(
            key, partition=period.isoformat() if period else None, metadata=metadata
        )


def _charts(con: DuckDBPyConnection, table: Table, period: date | None) -> dict[str, dg.MetadataValue]:
    """The table's charts as one Markdown entry. The run has published, so nothing here may fail it."""
    try:
        drawn = charts(con, table.name, period)
        # The names are ours; a title may hold anything, so it stays inside its image.
        images = [f"![{name.replace('_', ' ')}]({chart.data_url()})" for name, chart in drawn.items()]
    except Exception as error:
        return {"charts": dg.MetadataValue.text(f"Could not be drawn: {error!r}")}
    return {"charts": dg.MetadataValue.md("\n\n".join(images))} if images else {}


def check_evaluations(
    table: Table, findings: list[Finding], key: dg.AssetKey
) -> Iterator[dg.AssetCheckEvaluation]:
    for name, check in table.checks.items():
        failed = [finding for finding in findings if finding.check == name]
        metadata: dict[str, Any] = {"offenders": sum(finding.offenders for finding in failed)}
        if failed:
            # As text, never Markdown: the examples hold users' ids.
            metadata["examples"] = dg.MetadataValue.text("\n".join(map(str, failed[-SHOWN_FINDINGS:])))
        blocks = check.severity == "block"
        yield dg.AssetCheckEvaluation(
            asset_key=key,
            check_name=name,
            passed=not failed,
            metadata=metadata,
            severity=dg.AssetCheckSeverity.ERROR if blocks else dg.AssetCheckSeverity.WARN,
            blocking=blocks,
        )
