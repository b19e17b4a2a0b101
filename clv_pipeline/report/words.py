"""The tables' names and figures, in words for a reader who never sees the tables."""

import re
from datetime import date

from clv_pipeline.catalog import catalog
from clv_pipeline.common import text as terminal

MODELS = {
    "forecast": "The forecast",
    "bgbb": "BG/BB",
    "two_stage": "Two stages",
    "same_as_last_time": "Same as last time",
}
BADGES = {"treated": "In the campaign", "control": "Do not contact", "refused": "Opted out"}
WARNINGS = {
    "no_export_is_missing": "An export may be missing, as there is an unusually long stretch without sales.",
    "totals_are_close": "When tried on your own past, the forecast of all revenue was out by more than a quarter.",
    "total_is_close": "When tried on your own past, the customers' forecasts added up to over a quarter more or "
    "less than they spent.",
    "ranges_hold": "More customers than expected spent above their range, so single ranges may be too narrow.",
    "beats_the_baseline": "For single customers, the forecast did worse than assuming the same as last time.",
    "search_converged": "The forecast's fit did not settle, so its figures are less sure than usual.",
    "rests_on_enough_customers": "A new customer's value rests on fewer than 30 customers, so it is rough.",
    "centroids_are_steady": "A segment changed its character between the last two periods.",
    "forecast_is_close": "The last forecast of the segments' sizes was far out.",
    "holdout_error": "The BG/BB model, which is only evidence, missed later purchases by more than a quarter.",
    "totals_are_calibrated": "The two-stage model, which is only evidence, missed its test customers' totals.",
    "probabilities_are_calibrated": "The two-stage model, which is only evidence, gave some groups too high or too "
    "low a chance of buying.",
}
"""What it means that a check of quality is not met, by the check's name."""
_PARAMETERS = {
    r"^rate_shape$": "How alike customers are in how often they buy",
    r"^leaving_shape$": "How alike customers are in how soon they leave",
    r"^leaving_a_year$": "Rate of leaving, a year",
    r"^opening_purchases$": "Factor on purchases, for those there from the start",
    r"^opening_leaving$": "Factor on leaving, for those there from the start",
    r"^pace_step_at_day_(\d+)$": r"Step in a new customer's pace at day \1",
    r"^amount_shape$": "How steady a customer's amounts are",
    r"^amount_evidence$": "Weight of the typical amount, against a customer's own",
    r"^(purchases|leaving|amount): (\w+) = ": r"Factor on \1 where \2 is ",
    r"^(\w+ly)_(alpha|beta)$": r"\1 payers: \2 of the chance to cancel",
    r"^(\w+ly)_(paid|skipped)$": r"\1 payers: weight of bills \2",
    r"^(\w+ly)_opening_churn$": r"\1 payers: churn of those there from the start",
}


def day(value: date) -> str:
    return f"{value.day}\u00a0{value:%b}\u00a0{value.year}"


def money(amount: float, currency: str | None = None) -> str:
    """What is expected of somebody long gone is never quite nothing, but reads so."""
    return terminal.money(amount if abs(amount) >= 0.0005 else 0, currency)


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def chance(probability: float) -> str:
    """No forecast is certain, so it never reads 0% or 100%."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def sentence(text: str) -> str:
    """What a step noted, without any later clause that sends the reader to a table."""
    first, *others = re.split(r"(?<=[.;]) ", text)
    kept = [one for one in others if not any(name in catalog() for name in re.findall(r"\w+_\w+", one))]
    return _with_days(" ".join([first, *kept])).replace("P(alive)", "chances of staying").rstrip(".;") + "."


def _with_days(text: str) -> str:
    def written(match: re.Match[str]) -> str:
        try:
            return day(date.fromisoformat(match[0]))
        except ValueError:
            return match[0]

    return re.sub(r"(?<![\w-])\d{4}-\d\d-\d\d(?![\w-])", written, text)


def plain(text: str) -> str:
    """A name, or text that holds names and raw numbers, such as "mean_miss 675426.0"."""
    text = re.sub(r"\b\d+\.0\b|\b\d{3,}\.\d+", lambda match: money(float(match[0])), _with_days(text))
    text = text.replace("`", "").replace("_", " ")
    return text[:1].upper() + text[1:]


def parameter(name: str) -> str:
    for pattern, words in _PARAMETERS.items():
        name = re.sub(pattern, words, name)
    return (name[:1].upper() + name[1:]).replace("_", " ")


def learner(name: str) -> str:
    """A candidate of the two-stage model, such as "Boosting S0.25/D2 + Neural H4/D0.5"."""
    name = re.sub(r"Boosting S([\d.]+)/D(\d+)", r"Trees \2 deep (\1)", name)
    return re.sub(r"Neural H(\d+)/D([\d.]+)", r"Network of \1 (\2)", name)


def money_axis(what: str, code: str | None) -> str:
    """The title of an axis of amounts, with their currency if it is known."""
    return what[0].upper() + what[1:] + (f" ({code})" if code else "")
