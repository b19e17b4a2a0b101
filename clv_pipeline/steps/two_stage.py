"""The two-stage profit model's tables. Those that only summarise them are SQL models."""

from collections.abc import Iterator
from datetime import date
from functools import partial

import pandas as pd

from clv_pipeline.common.frames import as_pandas
from clv_pipeline.common.quoting import literal
from clv_pipeline.models.batches import score_each
from clv_pipeline.models.history import History
from clv_pipeline.models.two_stage.model import TwoStageModel
from clv_pipeline.models.two_stage.samples import SAMPLED_CUSTOMERS, draw_samples
from clv_pipeline.models.two_stage.screening import screen_attributes
from clv_pipeline.models.two_stage.season import SEASON_CUSTOMERS
from clv_pipeline.models.two_stage.window import Window
from clv_pipeline.periods import DAY, Period
from clv_pipeline.steps.adjustments import stored_adjustments
from clv_pipeline.steps.context import WITH_ATTRIBUTES, Context, Rows

SCREENED_CUSTOMERS = 20_000
MOST_GROUPS = 50
SMALLEST_GROUP = 5


def two_stage_attributes(context: Context, period: Period) -> Rows:
    reference = _window(context, period).reference
    history = context.history(period.end, SCREENED_CUSTOMERS)
    history = history.select(history.known_by(reference))
    attributes = context.attributes(history).dropna(axis="columns", how="all")
    verdicts = screen_attributes(attributes, history, history.until(reference))
    if kept_out := [row.attribute for row in verdicts.itertuples() if not row.is_used]:
        context.note(f"The two-stage model keeps out {', '.join(kept_out)}; two_stage_attributes says why.")
    return verdicts


def two_stage_samples(context: Context, period: Period) -> Rows:
    history = context.history(period.end, SAMPLED_CUSTOMERS)
    attributes = context.attributes(history)[list(_used_attributes(context, period))]
    return draw_samples(history, attributes, _window(context, period))


def two_stage_models(context: Context, period: Period) -> Rows:
    window = _window(context, period)
    model = TwoStageModel().fit(_samples(context, period), window)
    model.learn_season(context.history(period.end, SEASON_CUSTOMERS))
    stages = zip((model.purchase_.stage, model.profit_.stage), model.to_json(), strict=True)
    rows = []
    for number, (stage, stored) in enumerate(stages, 1):
        transforms = ", ".join(f"{one.feature}: {one.transform.name}" for one in stage.inputs)
        for candidate, ase in stage.validation_ase.items():
            row = {"stage": number, "candidate": candidate, "validation_ase": ase, "is_winner": False}
            if candidate == stage.winner:
                correction = model.profit_.retransformation.factor if number == 2 else None
                row |= {
                    "is_winner": True,
                    "transforms": transforms,
                    "correction": correction,
                    "model": stored,
                }
            rows.append(row)
        if not stage.inputs:
            context.note(f"Stage {number} of the two-stage model is a constant: the customers are too alike.")
    return pd.DataFrame(rows)


def two_stage_scores(context: Context, period: Period) -> Rows:
    model, used = _stored_model(context, period), list(_used_attributes(context, period))
    length, horizon = _window(context, period).length, context.settings.horizon
    window_end = length.end_after(period.end)
    if length != horizon:
        context.note(
            f"The history is too short for the two-stage model to learn {horizon} ahead. "
            f"Its scores cover {length}, from {period.end + DAY} to {window_end}."
        )
    return partial(_scores, model, used, period, window_end)


def _scores(
    model: TwoStageModel, used: list[str], period: Period, window_end: date, context: Context
) -> Iterator[pd.DataFrame]:
    batches = (
        (batch, context.attributes(batch, used)[used] if used else pd.DataFrame(index=range(len(batch))))
        for batch in context.batches(period.end)
    )

    def score(batch: tuple[History, pd.DataFrame]) -> pd.DataFrame:
        scores = model.score(*batch).drop(columns="customer_id")
        return scores.assign(customer_key=batch[0].key, window_end=pd.Timestamp(window_end))

    return score_each(score, batches)


def two_stage_test(context: Context, period: Period) -> Iterator[pd.DataFrame]:
    test = _samples(context, period).query("role == 'test'")
    scores = _stored_model(context, period).predict(test)
    targets = {
        "purchase": (scores["p_purchase"], test["purchased"], test["frequency_last_window"] > 0),
        "profit": (scores["expected_profit"], test["profit"], test["profit_last_window"]),
    }
    for target, (predicted, actual, baseline) in targets.items():
        yield test[["customer_id"]].assign(
            target=target, predicted=predicted, actual=actual, baseline=baseline
        )


def two_stage_value_by_attribute(context: Context, period: Period) -> Rows:
    used, columns = _used_attributes(context, period), context.attribute_columns()
    by_kind = (
        _value_by({name: columns[name] for name in used if used[name] == kind}, kind, period.start)
        for kind in sorted(set(used.values()))
    )
    return " union all ".join(f"({sql})" for sql in by_kind) or []


def _value_by(attributes: dict[str, str], kind: str, period: date) -> str:
    """Text is grouped by value, dates by year, and numbers by value if few, or else in fifths."""
    values = ", ".join(f"year({column})" if kind == "date" else column for column in attributes.values())
    is_listed = f"row_number() over (own order by customers desc, value) <= {MOST_GROUPS}"
    if kind == "number":
        below = "sum(customers) over (own order by value) - customers"
        fifth = f"5 * ({below}) // sum(customers) filter (value is not null) over own"
        band = f"if(count(*) over own <= 12, row_number() over (own order by value), {fifth})"
        label = "if(min(value) = max(value), min(value)::text, min(value) || ' to ' || max(value))"
    else:
        band = (
            f"if({is_listed} and customers >= {SMALLEST_GROUP}, row_number() over (own order by value), -2)"
        )
        label = "if(band = -2, '(other)', min(value)::text)"
    return f"""
        with parts as (/* each shard */
            select attribute, value, count(*) as customers, sum(buyers) as buyers, sum(profit) as profit
            from (
                select unnest([{", ".join(map(literal, attributes))}]) as attribute, unnest([{values}]) as value,
                    scores.p_purchase::decimal(18, 12) as buyers, scores.expected_profit::decimal(18, 6) as profit
                from two_stage_scores as scores
                join ({WITH_ATTRIBUTES}) on customers.customer_key = scores.customer_key
                where scores.period = {literal(period)}
            )
            group by all
        ),
        by_value as (
            select attribute, value, sum(columns(* exclude (attribute, value))) from parts group by attribute, value
        ),
        banded as (
            select *, if(value is null, -1, {band}) as band from by_value window own as (partition by attribute)
        )
        select attribute, row_number() over (partition by attribute order by band < 0, band) as position,
            if(band = -1, '(missing)', {label}) as value, sum(customers) as customers,
            sum(buyers) / sum(customers) as p_purchase, sum(profit) / sum(customers) as expected_profit,
            sum(profit) as total_profit
        from banded group by attribute, band"""


def _window(context: Context, period: Period) -> Window:
    first, adjustments = context.timeline.first_sale, stored_adjustments(context, period.start)
    return Window.choose(first, period.end, context.settings.horizon, context.calendar, adjustments)


def _used_attributes(context: Context, period: Period) -> dict[str, str]:
    """Each attribute that may be a feature, with its kind."""
    sql = "select attribute, kind from two_stage_attributes where period = ? and is_used order by attribute"
    return dict(context.con.execute(sql, [period.start]).fetchall())


def _samples(context: Context, period: Period) -> pd.DataFrame:
    return as_pandas(context.con.sql(f"from two_stage_samples where period = {literal(period.start)}"))


def _stored_model(context: Context, period: Period) -> TwoStageModel:
    sql = "select model from two_stage_models where period = $period and is_winner order by stage"
    return TwoStageModel.from_json(*context.query(sql, period=period.start)["model"])
