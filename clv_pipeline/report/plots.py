"""The few kinds of plot that the charts are made of, as Vega-Lite.

Users' text is only ever data: no field name or expression holds any, and tooltips are worded here.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from itertools import cycle
from typing import Any

from clv_pipeline.report import theme
from clv_pipeline.report.axes import Axis, Spec, date_labels

Series = Mapping[str, Sequence[tuple[Any, Any]]]
"""Each name with its (x, y) points. A point without a y is left out; an empty series keeps its colour free."""

MARKED_POINTS = 40  # a longer line shows no points
HEIGHT, ROW_HEIGHT = 290, 30
_TIP = {"tooltip": {"field": "tip"}}


class Reference(str):
    """The name of a series that the others are held against. It is drawn in grey."""


@dataclass(frozen=True)
class Plot:
    layers: list[Spec]
    legend: dict[str, str] = field(default_factory=dict)
    """Each series' colour, if there are several."""
    height: int = HEIGHT

    @property
    def spec(self) -> Spec:
        return {
            "layer": self.layers,
            "height": self.height,
            "autosize": {"type": "fit", "contains": "padding"},
        }


def _plain(value: Any) -> Any:
    """As JSON holds it, without digits that no eye could see."""
    if isinstance(value, float | Decimal):
        return float(f"{value:.6g}")
    return value.isoformat() if isinstance(value, date) else value


def _data(rows: Sequence[Spec]) -> Spec:
    return {"values": [{key: _plain(value) for key, value in row.items()} for row in rows]}


def _layer(rows: Sequence[Spec], mark: Spec, **encoding: Spec) -> Spec:
    return {"data": _data(rows), "mark": mark, "encoding": encoding}


def _column(rows: Sequence[Spec], name: str) -> list[Any]:
    return [row[name] for row in rows]


def _colours(series: Series) -> tuple[Spec, dict[str, str]]:
    """The encoding, and the legend."""
    palette = cycle(theme.PALETTE)
    given = {name: theme.SLATE if isinstance(name, Reference) else next(palette) for name in series}
    used = {name: given[name] for name, points in series.items() if any(y is not None for _, y in points)}
    scale = {"domain": list(used), "range": list(used.values())}
    encoding: Spec = {"field": "series", "type": "nominal", "scale": scale, "title": None}
    return (encoding, used) if len(series) > 1 else (encoding | {"legend": None}, {})


def _points(series: Series, x: Axis, y: Axis) -> list[Spec]:
    return [
        {
            "series": name,
            "x": across,
            "y": up,
            "tip": "\n".join([name] * (len(series) > 1) + [x.said(across), y.said(up)]),
        }
        for name, points in series.items()
        for across, up in points
        if up is not None
    ]


def _over_labels(series: Series, others: Iterable[Any] = ()) -> tuple[Series, dict[Any, str]]:
    """Bars stand on labels, so dates become labels, in order."""
    places = [place for points in series.values() for place, _ in points] + list(others)
    labels: dict[Any, str] = (
        date_labels(places) if isinstance(places[0], date) else {one: one for one in places}
    )
    return {name: [(labels[x], y) for x, y in points] for name, points in series.items()}, labels


def _frame(rows: Sequence[Spec], x: Axis, y: Axis) -> dict[str, Spec]:
    return {"x": x.encoding("x", _column(rows, "x")), "y": y.encoding("y", _column(rows, "y"))}


def lines(series: Series, x: Axis, y: Axis, *, divider: tuple[Any, str] | None = None) -> Plot:
    """Lines, with a labelled vertical rule at the `divider`'s x."""
    rows, (colour, legend) = _points(series, x, y), _colours(series)
    frame, is_marked = _frame(rows, x, y), max(map(len, series.values())) <= MARKED_POINTS
    frame["x"]["scale"] |= {"nice": False}
    marks: list[Spec] = [{"mark": {"type": "line", "strokeWidth": 2.25, "strokeJoin": "round"}}]
    marks += [{"mark": {"type": "circle", "size": 34, "opacity": 1}}] * is_marked
    # A pointer or a finger need only come near.
    marks += [{"mark": {"type": "circle", "size": 420, "opacity": 0}, "encoding": _TIP}]
    layers: list[Spec] = [{"data": _data(rows), "encoding": frame | {"color": colour}, "layer": marks}]
    if divider:
        at, places = [{"x": divider[0], "text": divider[1]}], _column(rows, "x")
        side = -1 if divider[0] - min(places) > max(places) - divider[0] else 1
        label = {"type": "text", "y": 6, "dx": 5 * side, "align": "left" if side > 0 else "right"}
        layers += [
            _layer(at, {"type": "rule", "color": theme.GREY, "strokeDash": [4, 3]}, x=frame["x"]),
            _layer(at, label, x=frame["x"], text={"field": "text"}),
        ]
    return Plot(layers, legend)


def dots(series: Series, x: Axis, y: Axis) -> Plot:
    rows, (colour, legend) = _points(series, x, y), _colours(series)
    mark = {"type": "circle", "size": 56, "opacity": 0.8}
    frame = _frame(rows, x, y)
    for place in frame.values():
        place["scale"] |= {"nice": False, "padding": 8}
    return Plot([_layer(rows, mark, **frame, color=colour, **_TIP)], legend)


def stems(series: Series, x: Axis, y: Axis, span: tuple[date, date]) -> Plot:
    """A stem from zero for each event, on the dates of the `span`."""
    rows, (colour, legend) = _points(series, x, y), _colours(series)
    frame = {"x": x.encoding("x", span), "y": y.encoding("y", _column(rows, "y"))}
    frame["x"]["scale"] |= {"domain": [day.isoformat() for day in span], "padding": 10}
    stem = _layer(rows, {"type": "rule", "strokeWidth": 2}, **frame, y2={"datum": 0}, color=colour)
    head = _layer(rows, {"type": "circle", "size": 70, "opacity": 1}, **frame, color=colour, **_TIP)
    return Plot([stem, head], legend)


def bars(series: Series, x: Axis, y: Axis) -> Plot:
    """Bars side by side, over labels."""
    series, _ = _over_labels(series)
    rows, (colour, legend) = _points(series, x, y), _colours(series)
    offset = {"field": "series", "scale": {"domain": colour["scale"]["domain"]}}
    mark = {"type": "bar", "cornerRadiusEnd": 3}
    return Plot([_layer(rows, mark, **_frame(rows, x, y), xOffset=offset, color=colour, **_TIP)], legend)


def stacked_bars(series: Series, ranges: Mapping[Any, tuple[float, float]], x: Axis, y: Axis) -> Plot:
    """Bars on top of one another, and below zero if negative, with a whisker at each place of `ranges`."""
    series, labels = _over_labels(series, ranges)
    rows, (colour, legend) = _points(series, x, y), _colours(series)
    reached: dict[tuple[str, bool], float] = {}
    for row in rows:
        side = (row["x"], row["y"] < 0)
        row["base"] = reached.get(side, 0)
        row["y"] = reached[side] = row["base"] + float(row["y"])
    frame = _frame(rows, x, y) | {"x": x.encoding("x", list(labels.values())), "y2": {"field": "base"}}
    frame["x"]["scale"] |= {"paddingInner": 0.22, "paddingOuter": 0.1}
    whiskers = [
        {
            "x": labels[at],
            "base": low,
            "y": high,
            "tip": f"{labels[at]}\n80% range: {y.words(low)} to {y.words(high)}",
        }
        for at, (low, high) in ranges.items()
    ]
    layers = [_layer(rows, {"type": "bar"}, **frame, color=colour, **_TIP)]
    return Plot(layers + _whiskers(whiskers, frame), legend)


def _whiskers(rows: Sequence[Spec], frame: dict[str, Spec]) -> list[Spec]:
    mark = {"type": "rule", "color": theme.INK, "strokeWidth": 1.25}
    return [_layer(rows, mark, **frame, **_TIP)] if rows else []


# Where its bar starts, or as near as leaves room for it.
_BESIDE = "max(min(scale('x', min(datum.base, datum.x)), width - 6.2 * length(datum.label)), 0)"


def _across(rows: Sequence[Spec], x: Axis, mark: Spec) -> tuple[list[Spec], dict[str, Spec], int]:
    """A row for each label, which stands above its mark so that a phone has room for both."""
    down = Axis("").encoding("y", _column(rows, "y")) | {"axis": None}
    frame = {"x": x.encoding("x", _column(rows, "x")), "y": down}
    frame["x"]["axis"] |= {"grid": True, "domain": False}
    mark = mark | {"yOffset": 7}
    label = {
        "type": "text",
        "x": {"expr": _BESIDE if "base" in rows[0] else "0"},
        "dy": -10,
        "align": "left",
        "color": theme.INK,
        "limit": {"expr": "width"},
    }
    start = {"x2": {"field": "base"}} if "base" in rows[0] else {}
    layers = [
        _layer(
            rows, mark, **frame, **start, color={"field": "colour", "type": "nominal", "scale": None}, **_TIP
        ),
        _layer(rows, label, y=down, text={"field": "label"}),
    ]
    return layers, frame, (ROW_HEIGHT + 8) * len(rows) + 56


_BAR = {"type": "bar", "height": 14, "cornerRadius": 2}


def ranked_bars(values: Mapping[str, tuple[float, float, float]], x: Axis) -> Plot:
    """A bar across for each label's (value, low, high), from the top, with a whisker from low to high."""
    rows: list[Spec] = [
        {
            "y": name,
            "x": value,
            "base": 0,
            "colour": theme.shade(0.45)[0],
            "label": f"{x.words(value)} · {name}",
            "tip": f"{name}\n{x.said(value)}\n80% range: {x.words(low)} to {x.words(high)}",
        }
        for name, (value, low, high) in values.items()
    ]
    layers, frame, height = _across(rows, x, _BAR)
    ends = [row | {"base": low, "x": high} for row, (_, low, high) in zip(rows, values.values(), strict=True)]
    (whiskers,) = _whiskers(ends, frame | {"x2": {"field": "base"}})
    whiskers["mark"]["yOffset"] = 7
    return Plot([*layers, whiskers], height=height)


def ranked_dots(values: Mapping[str, float], x: Axis) -> Plot:
    """A dot for each label's value, from the top. The first stands out."""
    rows = [
        {
            "y": name,
            "x": value,
            "colour": theme.SLATE if place else theme.BLUE,
            "label": name,
            "tip": f"{name}\n{x.title}: {value:.4f}",
        }
        for place, (name, value) in enumerate(values.items())
    ]
    layers, _, height = _across(rows, x, {"type": "circle", "size": 90, "opacity": 1})
    return Plot(layers, height=height)


def waterfall(steps: Mapping[str, tuple[float, float]], x: Axis) -> Plot:
    """A bar across for each label's (from, to), from the top. Totals, rises and falls each have a colour."""
    rows = []
    for place, (name, (start, end)) in enumerate(steps.items()):
        is_total = place in (0, len(steps) - 1)
        label = f"{'+' if end > start and not is_total else ''}{x.words(end - start)} · {name}"
        colour = theme.BLUE if is_total else theme.GREEN if end > start else theme.RED
        rows.append({"y": name, "base": start, "x": end, "colour": colour, "label": label, "tip": label})
    layers, _, height = _across(rows, x, _BAR)
    return Plot(layers, height=height)


def histogram(bins: Sequence[tuple[float, float, float]], x: Axis, y: Axis) -> Plot:
    """Bars of (from, to, height)."""
    least = max(height for *_, height in bins) / 120  # so that a few customers are not taken for none
    rows = [
        {
            "x": low,
            "to": high,
            "y": max(height, least) if round(height, 3) else 0,
            "tip": (x.said((low + high) / 2) if x.whole else f"{x.said(low)} to {x.words(high)}")
            + f"\n{y.said(height)}",
        }
        for low, high, height in bins
    ]
    frame = _frame(rows, x, y)
    frame["x"]["scale"] |= {"nice": False}
    mark = {"type": "rect", "color": theme.BLUE, "stroke": "white", "strokeWidth": 0.75}
    return Plot([_layer(rows, mark, **frame, x2={"field": "to"}, y2={"datum": 0}, **_TIP)])


def heat_map(
    cells: Mapping[tuple[Any, Any], float],
    x: Mapping[Any, str],
    y: Mapping[Any, str],
    titles: tuple[str, str],
    format: str,
    opens: Mapping[Any, str] | None = None,
) -> Plot:
    """A grid of printed values, darker where higher. `x` and `y` label the columns, and the rows from the top.

    In the app, a click on a row `opens` the list of customers that has this filter.
    """
    across, up, highest = Axis(titles[0]), Axis(titles[1]), max(cells.values()) or 1
    rows: list[Spec] = []
    for (column, row), value in cells.items():
        (fill, ink), text = theme.shade(max(value / highest, 0)), f"{value:{format}}"
        tip = f"{up.said(y[row])}\n{across.said(x[column])}\n{text}"
        rows.append({"x": x[column], "y": y[row], "fill": fill, "ink": ink, "text": text, "tip": tip})
        rows[-1] |= {"opens": opens[row]} if opens else {}
    frame = {"x": across.encoding("x", [*x.values()]), "y": up.encoding("y", [*y.values()])}
    frame["x"]["axis"] |= {"domain": False}
    # Narrow cells do without the per cent sign, and then without the decimals.
    fitted = (
        "bandwidth('x') > 7 * length(datum.text) + 6 ? datum.text : format(parseFloat(datum.text), '.0f')"
    )
    cell = {"type": "rect", "stroke": "white", "strokeWidth": 1.5, "cornerRadius": 3}
    label = {"type": "text", "fontSize": 11, "text": {"expr": fitted}}
    fill_by, ink_by = ({"field": name, "type": "nominal", "scale": None} for name in ("fill", "ink"))
    layers = [
        _layer(rows, cell, **frame, fill=fill_by, **_TIP),
        _layer(rows, label, **frame, color=ink_by, **_TIP),
    ]
    return Plot(layers, height=max(HEIGHT, 22 * len(y) + 70))
