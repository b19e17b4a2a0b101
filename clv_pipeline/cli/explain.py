"""The command that explains one customer's forecast."""

from typing import TYPE_CHECKING, Annotated

import typer

from clv_pipeline.cli.options import ProjectOption
from clv_pipeline.cli.terminal import say
from clv_pipeline.common.text import columns, money
from clv_pipeline.project import Project
from clv_pipeline.report.words import chance

if TYPE_CHECKING:
    from clv_pipeline.questions.explain import Explanation

SHOWN_DAYS = 8


def explain(
    customer: Annotated[str, typer.Argument(metavar="CUSTOMER", help="The customer's id.")],
    project: ProjectOption = None,
) -> None:
    """Show one customer's history, their forecast and the reasons for it.

    \b
    clv explain 17850
    clv explain ana@example.com
    """
    from clv_pipeline.questions import explain as step

    found = step.explain(Project.at(project), customer)
    for section in (_history, _forecast, _reasons, _methods, _win_back):
        section(found)


def _history(found: "Explanation") -> None:
    customer, as_of = found.customer, found.customer_value["as_of"]
    count, first, last = (
        customer[name] for name in ("purchases", "first_purchase_date", "last_purchase_date")
    )
    say(f"Customer {customer['customer_id']} as of {as_of}", bold=True)
    if found.currency:
        say(f"  Amounts are in {found.currency}.")
    if found.loaded_through and found.loaded_through > as_of:
        say(f"  The data goes on to {found.loaded_through}. `clv run` brings this up to date.")
    rhythm = f"{count:,} purchases since {first}, {(last - first).days / max(count - 1, 1):,.1f} days apart on average"
    say(
        f"  {rhythm if count > 1 else 'One purchase'}, for {money(float(customer['revenue']))} net of returns."
    )
    say(f"  Days since the last: {(as_of - last).days:,}.\n")
    latest = found.days.tail(SHOWN_DAYS)
    rows = [
        [f"{day:%Y-%m-%d}", money(amount)]
        for day, amount in zip(latest["date"], latest["amount"], strict=True)
    ]
    say(columns(["Latest days" if len(latest) < len(found.days) else "Day", "Net amount"], rows))


def _forecast(found: "Explanation") -> None:
    value = found.customer_value
    say(f"\nThe next {found.horizon}", bold=True)
    rows = [
        ["Chance of still being a customer", chance(value["p_alive"])],
        ["Chance of a purchase", chance(value["p_purchase"])],
        [
            "Next purchase, if there is one",
            f"about {value['next_purchase_date']}" if value["next_purchase_date"] else "none",
        ],
        ["Expected purchases", f"{value['expected_purchases']:,.2f}"],
        ["Expected revenue", money(value["expected_revenue"])],
        ["Range, 10th to 90th percentile", f"{money(value['revenue_p10'])} to {money(value['revenue_p90'])}"],
    ]
    if found.earnings == "profit":
        rows.append(["Expected profit", money(value["expected_profit"])])
    rows.append([f"Lifetime value: all future {found.earnings}, discounted", money(value["lifetime_value"])])
    say(columns(rows[0], rows[1:]))


def _reasons(found: "Explanation") -> None:
    from clv_pipeline.questions.explain import reason_steps

    rows = [
        [step["words"], "" if step["factor"] is None else f"x {step['factor']:#.3g}", money(step["revenue"])]
        for step in reason_steps(found.reasons)
    ]
    say("\nWhy", bold=True)
    say(columns(["", "Factor", "Revenue"], rows))


def _methods(found: "Explanation") -> None:
    word = found.earnings
    lines = dict.fromkeys(
        ["BG/BB", "Two-stage", "Segments"], "No figure: too new a customer, or too little history."
    )
    if row := found.bgbb_scores:
        lines["BG/BB"] = (
            f"{chance(row['p_alive'])} still a customer, {chance(row['p_purchase'])} to buy; "
            f"all future {word} {money(row['residual_value'])}, discounted."
        )
    if row := found.two_stage_scores:
        lines["Two-stage"] = (
            f"{chance(row['p_purchase'])} to buy by {row['window_end']}; "
            f"expected {word} {money(row['expected_profit'])}."
        )
    if row := found.segment_value:
        lines["Segments"] = (
            f'In "{row["name"]}", whose average {word} over {found.horizon} is '
            f"{money(row['discounted_profit'])}, discounted."
        )
    say("\nThe three methods, as of the latest closed period", bold=True)
    for method, line in lines.items():
        say(f"  {method:<9}  {line}")


def _win_back(found: "Explanation") -> None:
    if row := found.watchlist:
        is_silent = row["status"] in ("late", "lost")
        missed = f"about {row['missed_purchases']:,.1f} purchases missed and " if is_silent else ""
        say(f"\nOn the watchlist as {row['status']}, with {missed}{money(row['value_at_risk'])} at risk.")
    else:
        say("\nNot on the watchlist.")
    if row := found.win_back:
        say(f"Number {row['rank']:,} on the win-back list, in the {row['group']} group.")
    else:
        say("Not on the win-back list.")
