"""The report, as a table of one row. Publishing copies it to `report.html`."""

import pandas as pd

from clv_pipeline.report.content import content
from clv_pipeline.report.downloads import embedded
from clv_pipeline.report.page import render
from clv_pipeline.steps.context import Context, Rows


def report(context: Context) -> Rows:
    return _page


def _page(context: Context) -> pd.DataFrame:
    found = content(context.con, context.settings, context.timeline)
    for failure in found["chart_failures"]:
        context.note(failure)
    return pd.DataFrame({"html": [render(found, embedded(context.con))]})
