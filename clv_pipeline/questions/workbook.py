"""A budget as a workbook that can be sent on. Totals and variances are formulas, so they follow any edit."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.utility import xl_range, xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from clv_pipeline.models.revenue.scenarios import LEVERS

if TYPE_CHECKING:
    from clv_pipeline.questions.budget import Budget

_MONEY, _CHANGE = "#,##0;-#,##0;-", "+0.0%;-0.0%;-"
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 14},
    "aside": {"italic": True, "font_color": "#595959"},
    "label": {"bold": True, "bg_color": "#1F3864", "font_color": "white"},
    "head": {
        "bold": True,
        "bg_color": "#1F3864",
        "font_color": "white",
        "align": "right",
        "num_format": "mmm yyyy",
    },
    "text": {"text_wrap": True, "valign": "top", "indent": 1},
    "sold": {"num_format": _MONEY},
    "forecast": {"num_format": _MONEY, "font_color": "#1F4E9E"},
    "total": {"num_format": _MONEY, "bold": True, "top": 1},
    "change": {"num_format": _CHANGE},
}
_GROUPING = (
    "Each customer's forecast goes to the groups of their last year of purchases, "
    "and new customers are like last year's."
)
_PART_WORDS = {
    "sold": "Sold so far",
    "existing_customers": "Today's customers",
    "new_customers": "New customers",
    "unidentified": "Sales without a customer",
}


def write_workbook(budget: "Budget", path: Path) -> None:
    with xlsxwriter.Workbook(path) as book:
        styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        for name, fill in {
            "Budget": _budget,
            "Parts": _parts,
            "Bridge": _bridge,
            "Assumptions": _assumptions,
        }.items():
            sheet = book.add_worksheet(name)
            sheet.hide_gridlines(2)
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
            sheet.set_column(0, 0, 34)
            sheet.set_column(1, 16, 12.5)
            unit = f", in {budget.currency}" if budget.currency else ""
            sheet.write_string(
                0, 0, f"{name}: revenue from {budget.year.start} to {budget.year.end}{unit}", styles["title"]
            )
            levers = ", ".join(f"{lever} {change:+.1%}" for lever, change in budget.scenario.changes.items())
            aside = f"Sales up to {budget.as_of}. Months in blue are forecast, in whole or in part."
            sheet.write_string(1, 0, aside + (f" Scenario: {levers}." if levers else ""), styles["aside"])
            fill(sheet, styles, budget)


def _by_month(
    sheet: Worksheet, styles: dict[str, Any], budget: "Budget", label: str, rows: dict[str, np.ndarray]
) -> int:
    """A table with a column per month, the year's total, and a row of totals, whose number it returns."""
    months, end = budget.months["month"], 4 + len(rows)
    sheet.freeze_panes(4, 1)
    sheet.write_string(3, 0, label, styles["label"])
    sheet.write_row(3, 1, [*months.dt.date, "Year"], styles["head"])
    is_sold = (months + pd.offsets.MonthEnd()).dt.date <= budget.as_of
    kinds = [styles["sold" if sold else "forecast"] for sold in is_sold]
    for row, (name, values) in enumerate(rows.items(), 4):
        sheet.write_string(row, 0, name)
        for column, (value, style) in enumerate(zip(values, kinds, strict=True), 1):
            sheet.write_number(row, column, value, style)
        sheet.write_formula(row, 13, f"=SUM({xl_range(row, 1, row, 12)})", styles["sold"], values.sum())
    totals = budget.months["revenue"].tolist()
    sheet.write_string(end, 0, "Total", styles["total"])
    for column, total in enumerate([*totals, budget.total], 1):
        sheet.write_formula(
            end, column, f"=SUM({xl_range(4, column, end - 1, column)})", styles["total"], total
        )
    return end


def _budget(sheet: Worksheet, styles: dict[str, Any], budget: "Budget") -> None:
    names = budget.rows[budget.by].unique().tolist() if budget.by else ["All revenue"]
    now, before = (budget.rows[name].to_numpy().reshape(12, -1) for name in ("revenue", "last_year"))
    end = _by_month(
        sheet,
        styles,
        budget,
        (budget.by or "").replace("_", " ").capitalize(),
        dict(zip(names, now.T, strict=True)),
    )
    for row, (label, name, whole) in enumerate(
        [("Low end (80% range)", "low", budget.low), ("High end", "high", budget.high)], end + 1
    ):
        sheet.write_string(row, 0, label, styles["aside"])
        sheet.write_row(row, 1, [*budget.months[name], whole], styles["sold"])
    if np.isnan(before).all() and before.size:
        return

    def compare(value: float, then: float, cell: tuple[int, int], places: list[tuple[int, int]]) -> None:
        if not np.isnan(then):
            this, last = xl_rowcol_to_cell(*cell), xl_rowcol_to_cell(*places[0])
            sheet.write_number(*places[0], then, styles["sold"])
            sheet.write_formula(*places[1], f"={this}-{last}", styles["sold"], value - then)
            sheet.write_formula(
                *places[2],
                f'=IF({last}>0,{this}/{last}-1,"")',
                styles["change"],
                value / then - 1 if then > 0 else "",
            )

    headings = ["Last year", "Variance", "Variance %"]
    sheet.write_row(3, 14, headings, styles["head"])
    sheet.write_column(end + 4, 0, headings)
    for row, (value, then) in enumerate(
        [*zip(now.sum(axis=0), before.sum(axis=0), strict=True), (now.sum(), before.sum())], 4
    ):
        compare(value, then, (row, 13), [(row, column) for column in (14, 15, 16)])
    for column, (value, then) in enumerate(
        [*zip(now.sum(axis=1), before.sum(axis=1), strict=True), (now.sum(), before.sum())], 1
    ):
        compare(value, then, (end, column), [(row, column) for row in range(end + 4, end + 7)])


def _parts(sheet: Worksheet, styles: dict[str, Any], budget: "Budget") -> None:
    _by_month(
        sheet,
        styles,
        budget,
        "From",
        {words: budget.months[name].to_numpy() for name, words in _PART_WORDS.items()},
    )


def _bridge(sheet: Worksheet, styles: dict[str, Any], budget: "Budget") -> None:
    words = f"From the same dates before to the horizon that follows {budget.as_of}, without any scenario."
    sheet.write_string(
        1,
        0,
        words if budget.bridge else "The sales are too short to compare the forecast with.",
        styles["aside"],
    )
    sheet.write_string(0, 0, "Bridge: why the forecast differs from the year before", styles["title"])
    for row, step in enumerate(budget.bridge, 3):
        style = styles["total" if step["step"] in ("before", "forecast") else "sold"]
        sheet.write_row(row, 0, [step["words"], step["revenue"]], style)


def _assumptions(sheet: Worksheet, styles: dict[str, Any], budget: "Budget") -> None:
    sheet.set_column(1, 2, 22)
    sheet.set_column(3, 3, 70)
    row = 3
    if len(budget.effects):
        sheet.write_string(row, 0, "Scenario", styles["label"])
        sheet.write_row(row, 1, ["Change in revenue", "In lifetime value", ""], styles["head"])
        for lever, revenue, worth in budget.effects.itertuples():
            row += 1
            name = f"{lever} {budget.scenario.changes[lever]:+.1%}" if lever in LEVERS else "All together"
            sheet.write_row(row, 0, [name, revenue, worth], styles["sold"])
            sheet.write_string(row, 3, LEVERS.get(lever, ""), styles["text"])
        row += 2
    tested = [
        f"Made at {test['tests']} earlier dates, the forecast of the {span.replace('_', ' ')} "
        f"missed by {test['miss']:.0%} on average."
        for span, test in sorted(budget.tests.items())
    ]
    assumptions = [
        "Revenue is net of returns. Customers go on as those like them did, "
        "and trends in pace and prices are followed for three years at most.",
        "Revenue should fall below the low end one time in ten, and above the high end as often. "
        "Ranges do not add up over months.",
        *([_GROUPING] if budget.by else []),
        *(tested or ["The sales are too short to test the forecast."]),
        *budget.notes,
    ]
    for number, text in enumerate(assumptions, row):
        sheet.merge_range(number, 0, number, 3, "", styles["text"])
        sheet.write_string(number, 0, text, styles["text"])
        sheet.set_row(number, 16 * (1 + len(text) // 150))
