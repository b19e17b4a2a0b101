"""The charts that runs from the terminal did not wait for, added to the assets' pages before the UI starts."""

from datetime import date

import dagster as dg

from clv_pipeline.catalog import catalog
from clv_pipeline.defs.events import charts_metadata
from clv_pipeline.project import Project
from clv_pipeline.report.gallery import CHARTS
from clv_pipeline.warehouse.connection import published


def add_pictures(project: Project, instance: dg.DagsterInstance) -> None:
    """An asset's page shows its latest materialization, so that is reported again, with the same versions."""
    with published(project) as con:
        for name in CHARTS:
            latest = instance.get_latest_materialization_event(dg.AssetKey(name))
            if not (built := latest and latest.asset_materialization) or "charts" in built.metadata:
                continue
            period = date.fromisoformat(built.partition) if built.partition else None
            if drawn := charts_metadata(con, catalog()[name], period):
                instance.report_runless_asset_event(built.with_metadata({**built.metadata, **drawn}))
