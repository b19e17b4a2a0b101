"""How every chart looks, whether a browser, a notebook or `vl-convert` draws it."""

from typing import Any

VEGA_LITE = "6.4"
INK, GREY, GRID, RULE = "#141b2d", "#566078", "#e9ecf2", "#b6bdcc"
BLUE, GREEN, AMBER, RED, SLATE = "#3d5be0", "#12a187", "#e8930c", "#d9486b", "#8792a8"
PALETTE = [
    BLUE,
    AMBER,
    GREEN,
    RED,
    "#8b5cd6",
    "#3aaee0",
    "#7a5230",
    "#8aa61c",
    "#1c2f78",
    "#e58ac2",
    "#0b5f52",
    INK,
]
PALEST, DARKEST = (240, 243, 254), (34, 55, 168)

CONFIG: dict[str, Any] = {
    "font": "Inter, -apple-system, 'Segoe UI', Roboto, Arial, sans-serif",
    "view": {"stroke": None},
    "mark": {"aria": False},  # a chart is read out as its title and note
    "axis": {
        "labelFontSize": 12,
        "labelColor": GREY,
        "labelPadding": 6,
        "labelSeparation": 10,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": GREY,
        "titlePadding": 8,
        "domainColor": RULE,
        "gridColor": GRID,
        "ticks": False,
        "aria": False,
    },
    "axisX": {"grid": False, "labelAngle": 0, "labelOverlap": "parity"},
    "axisY": {"domain": False, "titleAngle": 0, "titleAlign": "left", "titleX": -24, "titleY": -14},
    "legend": {"orient": "bottom", "columns": 3, "labelFontSize": 12, "labelColor": INK, "labelLimit": 220},
    "title": {
        "anchor": "start",
        "offset": 16,
        "fontSize": 15,
        "color": INK,
        "subtitleFontSize": 12,
        "subtitleColor": GREY,
        "subtitlePadding": 6,
    },
    "text": {"fontSize": 12, "color": GREY},
}


def shade(share: float) -> tuple[str, str]:
    """A fill that darkens from 0 to 1, and the colour of text that has a contrast of 4.5 or more on it."""
    parts = [round(pale + share * (dark - pale)) for pale, dark in zip(PALEST, DARKEST, strict=True)]
    red, green, blue = (((part / 255 + 0.055) / 1.055) ** 2.4 for part in parts)
    is_dark = 0.2126 * red + 0.7152 * green + 0.0722 * blue < 0.18
    return f"#{bytes(parts).hex()}", "#ffffff" if is_dark else "#000000"
