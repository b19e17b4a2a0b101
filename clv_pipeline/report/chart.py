"""A chart: a plot under its finding.

The pages hand the plot to the browser, so a run neither draws it nor imports Altair or `vl-convert`.
"""

import base64
import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from clv_pipeline.common.text import printable
from clv_pipeline.report.axes import Spec
from clv_pipeline.report.plots import Plot
from clv_pipeline.report.theme import CONFIG, VEGA_LITE

if TYPE_CHECKING:
    import altair

WIDTH, LINE = 640, 18
TITLE_LETTERS, NOTE_LETTERS = 72, 100  # per line


@dataclass(frozen=True)
class Chart:
    title: str
    """The finding, computed from the data."""
    note: str
    """What is plotted."""
    plot: Plot

    def spec(self) -> Spec:
        """The whole chart in Vega-Lite, with its title and legend, on a white ground."""
        title = textwrap.wrap(printable(self.title), TITLE_LETTERS)
        note = textwrap.wrap(printable(self.note), NOTE_LETTERS)
        lines = len(title) + len(note) + (len(self.plot.legend) + 2) // 3
        return self.plot.spec | {
            "$schema": f"https://vega.github.io/schema/vega-lite/v{VEGA_LITE}.json",
            "title": {"text": title, "subtitle": note},
            "width": WIDTH,
            "height": self.plot.height + LINE * lines + 48,
            "padding": 16,
            "background": "white",
            "config": CONFIG,
        }

    def altair(self) -> "altair.LayerChart":
        """As an Altair chart, to change, combine or save."""
        import altair

        return altair.LayerChart.from_dict(self.spec())

    def svg(self) -> str:
        import vl_convert

        return vl_convert.vegalite_to_svg(self.spec(), vl_version=VEGA_LITE, allowed_base_urls=[])

    def data_url(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg().encode()).decode()}"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Spec]:
        """A notebook draws this with its own copy of Vega-Lite, or else shows the SVG."""
        return {f"application/vnd.vegalite.v{version}+json": self.spec() for version in (5, 6)}

    _repr_svg_ = svg
