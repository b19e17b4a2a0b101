"""The segment tables.

Each step replays the periods from the first, and keeps the rows of those being built. A period therefore
comes out the same however the project got there, with no stored state; the work is linear in the history.
"""

from collections.abc import Callable, Iterator
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from clv_pipeline.errors import NotEnoughData
from clv_pipeline.models.batches import score_each
from clv_pipeline.models.segments import markov
from clv_pipeline.models.segments.kmeans import PeriodSegments, elbow
from clv_pipeline.models.segments.labelling import Buyers, Labeller, fit_in_turn
from clv_pipeline.models.segments.names import Namer
from clv_pipeline.periods import Period
from clv_pipeline.steps.context import Context, Rows

FORECAST_STEPS = 6
"""The paper advises against more than a few steps, since the chain soon forgets where it began."""
FITTED_BUYERS = 3000
"""Each period's K-Means sees at most this many buyers: those with the smallest keys."""
LABELLED_ROWS = 1_000_000
CENTROID = ["recency_days", "frequency", "monetary"]
_PERIODS = "(select distinct period, period_number from calendar where period <= $through)"

Columns = dict[str, np.ndarray]


def period_clusters(context: Context, periods: list[Period]) -> Rows:
    models = dict(
        fit_in_turn(PeriodSegments(context.settings.segments), _fitted_buyers(context, periods[-1]))
    )
    fifths = ", ".join(
        f"quantile_disc({name}, [0.2, 0.4, 0.6, 0.8])::double[] as {name}_cuts" for name in CENTROID
    )
    cuts = context.query(
        f"""from (/* all shards */
            select period, {fifths} from period_rfm semi join building using (period)
            where frequency > 0 group by all)"""
    )
    return partial(_labelled, models, cuts, periods[-1])


def _labelled(
    models: dict[int, PeriodSegments], cuts: pd.DataFrame, through: Period, context: Context
) -> Iterator[str]:
    """Equal values share a score: that of the first fifth they reach, counting up from the smallest value."""
    keys = context.query("select customer_key from customer_ids")["customer_key"].to_numpy()
    labeller = Labeller(models, keys)
    recency, frequency, monetary = (
        " + ".join(f"({name} > {name}_cuts[{cut}])::tinyint" for cut in range(1, 5)) for name in CENTROID
    )
    context.register("cuts", cuts)
    for rows, nearest in score_each(
        lambda batch: (batch[0], labeller.nearest(batch[1])), _all_buyers(context, through)
    ):
        labels = labeller.label(nearest)
        labels["previous_segment"] = labels["previous_segment"].astype("Int8").replace(markov.NEW, pd.NA)
        context.register("labelled", pd.concat([rows, labels], axis=1))
        yield f"""select period, customer_key, segment, previous_segment, 5 - ({recency}) as recency_score,
                         1 + {frequency} as frequency_score, 1 + {monetary} as monetary_score
                  from labelled join cuts using (period)"""


def segment_elbow(context: Context, period: Period) -> Rows:
    model = PeriodSegments(context.settings.segments)
    for _ in fit_in_turn(model, _fitted_buyers(context, period)):
        if model.settled_:
            break
    if not len(model.centroids_):
        raise NotEnoughData("Segments need a customer with a purchase in a closed period.")
    inertia = model.elbow_curve()
    k = np.arange(1, len(inertia) + 1)
    return pd.DataFrame(
        {
            "segments": k,
            "inertia": inertia,
            "explained": 1 - inertia / inertia[0] if len(k) > 1 else 0.0,
            "is_elbow": k == elbow(inertia),
            "is_used": k == len(model.centroids_),
        }
    )


def segment_profiles(context: Context, periods: list[Period]) -> Rows:
    measures = [*CENTROID, "profit"]
    profiles = context.query(
        f"""with parts as (/* each shard */
                with paid_before as (
                    select later.period, customer_key, monetary, true as is_steady
                    from period_rfm join {_PERIODS} as own using (period)
                    join {_PERIODS} as later on later.period_number = own.period_number + 1
                )
                select period, segment, count(*) as buyers, count(is_steady) as steady,
                       count(previous_segment) as known, {", ".join(f"sum({name}) as {name}" for name in measures)}
                from period_clusters join period_rfm using (period, customer_key)
                left join paid_before using (period, customer_key, monetary)
                where period <= $through group by all
            ),
            bought as (
                select period, segment, sum(buyers)::bigint as customers, sum(steady) / customers as steady,
                       customers - sum(known) as new_customers,
                       {", ".join(f"sum({name})::double / customers as {name}" for name in measures)}
                from parts group by period, segment
            ),
            founded as (select segment, min(period) as since from bought group by all),
            in_use as (select period, segment from {_PERIODS} join founded on period >= since)
            from in_use left join bought using (period, segment) order by period, segment""",
        through=periods[-1].start,
    ).fillna({"customers": 0, "new_customers": 0})
    segment, customers = profiles[["segment", "customers"]].to_numpy(int).T
    centroids, steady, namer = profiles[CENTROID].to_numpy(), profiles.pop("steady").to_numpy(), Namer()
    names: list[str] = []
    for rows in profiles.groupby("period").indices.values():
        bought = rows[customers[rows] > 0]
        name_of = namer.names(segment[bought], customers[bought], centroids[bought], steady[bought])
        names += [name_of[number] for number in segment[rows]]
    profiles = profiles.fillna(profiles.groupby("segment").ffill()).assign(name=names)
    return profiles[profiles["period"] >= pd.Timestamp(periods[0].start)]


def transition_matrix(context: Context, periods: list[Period]) -> Rows:
    flows = _flows(context, periods[-1])
    pooled = flows.transitions.cumsum(axis=0)

    def matrix(index: int, states: np.ndarray) -> Columns:
        counts = pooled[index][np.ix_(states, states)]
        return {
            "from_segment": states.repeat(len(states)),
            "to_segment": np.tile(states, len(states)),
            "transitions": counts.ravel(),
            "probability": markov.transition_probabilities(counts).ravel(),
            "period_transitions": flows.transitions[index][np.ix_(states, states)].ravel(),
        }

    return _by_period(context, periods, flows, matrix)


def segment_forecast(context: Context, periods: list[Period]) -> Rows:
    flows = _flows(context, periods[-1])
    matrices = _matrices(context)

    def forecast(index: int, states: np.ndarray) -> Columns:
        now, matrix = flows.customers[index, states], matrices[pd.Timestamp(context.periods[index].start)]
        # The first buyers are the opening base, and say nothing about the rate of arrival.
        arrivals = flows.arrivals[index, states] * flows.transitions[index].any()
        return {
            "steps_ahead": np.arange(1, FORECAST_STEPS + 1).repeat(len(states)),
            "segment": np.tile(states, FORECAST_STEPS),
            "customers_now": np.tile(now, FORECAST_STEPS),
            "customers": markov.forecast(now, matrix, FORECAST_STEPS).ravel(),
            "new_customers": markov.forecast(np.zeros(len(now)), matrix, FORECAST_STEPS, arrivals).ravel(),
        }

    return _by_period(context, periods, flows, forecast)


def segment_value(context: Context, period: Period) -> Rows:
    states = context.query(
        """select segment, coalesce(name, 'No purchase') as name, customers_now as customers
           from segment_forecast left join segment_profiles using (period, segment)
           where period = $period and steps_ahead = 1 order by segment""",
        period=period.start,
    )
    if context.query("from transition_matrix semi join building using (period) where transitions > 0").empty:
        raise NotEnoughData("Segments can be valued once a period with buyers has been followed by another.")
    matrix = _matrices(context)[pd.Timestamp(period.start)]
    rewards = state_rewards(context, period)
    for measure in ("revenue", "profit"):
        reward = rewards[measure].to_numpy()
        states[f"discounted_{measure}"] = markov.discounted_value(matrix, reward, *horizon_terms(context))
    return states.assign(
        discounted_revenue=states["discounted_revenue"].clip(lower=0),
        total_discounted_profit=states["customers"] * states["discounted_profit"],
        long_run_share=markov.equilibrium(states["customers"].to_numpy(), matrix),
    )


def state_rewards(context: Context, through: Period) -> pd.DataFrame:
    """Mean revenue and profit of a period spent in each state, over all periods so far.

    One-offs and sales from before the first cost count as `large_amounts` and `counted_periods` say.
    """
    return context.query(
        """with parts as (/* each shard */
               select period, segment, sum(revenue * (1 - share)) as revenue, sum(profit * (1 - share)) as profit
               from (select customer_key, day, share from large_amounts where period = $through and share < 1)
               join customer_days using (customer_key, day) join period_clusters using (period, customer_key)
               group by all
           ),
           uncounted as (
               select period, segment, fsum(revenue) as revenue, fsum(profit) as profit from parts group by all
           ),
           margins as (select past_period as period, margin from counted_periods where period = $through),
           counted as (
               select period, segment, customers, customers * monetary - coalesce(uncounted.revenue, 0) as spent,
                      coalesce(spent * margin, customers * own.profit - coalesce(uncounted.profit, 0)) as earned
               from segment_profiles as own join margins using (period) left join uncounted using (period, segment)
           )
           select segment, sum(spent order by period) / sum(customers) as revenue,
                  sum(earned order by period) / sum(customers) as profit
           from counted group by all
           union all select 0, 0, 0 order by segment""",
        through=through.start,
    ).set_index("segment")


def horizon_terms(context: Context) -> tuple[float, float]:
    """The horizon in periods, and the discount rate per period."""
    length, settings = context.calendar.length, context.settings
    return settings.horizon.days / length.days, length.discount_rate(settings.discount_rate)


def count_moves(
    context: Context, through: Period, source: str = "period_clusters", by: str = ""
) -> pd.DataFrame:
    """Buyers counted as `markov.Flows` needs them, and `by` further columns of `source`."""
    return context.query(
        f"""select * exclude (part), sum(part)::bigint as customers from (/* each shard */
                select period_number - $first as period, segment, count(*) as part,
                       coalesce(previous_segment, {markov.NEW}) as previous_segment, {by}
                from {source} join {_PERIODS} using (period) group by all)
            group by all""",
        first=context.periods[0].number,
        through=through.start,
    )


def _fitted_buyers(context: Context, through: Period) -> Buyers:
    """Each period's buyers with the smallest keys."""
    last_keys = f"""/* all shards */
        select period, list_max(min(key, {FITTED_BUYERS})) as last_key from (/* each shard */
            select period, unnest(min(customer_key, {FITTED_BUYERS})) as key
            from period_rfm where frequency > 0 and period <= $through group by period)
        group by period"""
    chosen = f"""(/* each shard */
        select rfm.* from period_rfm as rfm join ({last_keys}) using (period) where customer_key <= last_key)"""
    return _buyers(context, chosen, context.periods[0].start, through.start)[1]


def _all_buyers(context: Context, through: Period) -> Iterator[tuple[pd.DataFrame, Buyers]]:
    """Whole periods, oldest first, a bounded number of rows at a time."""
    batches = context.con.execute(
        """select min(period), max(period) from (
               select period, (sum(count(*)) over (order by period) - 1) // ? as batch
               from period_rfm where period <= ? and frequency > 0 group by period
           ) group by batch order by batch""",
        [LABELLED_ROWS, through.start],
    ).fetchall()
    return (_buyers(context, "period_rfm", start, last) for start, last in batches)


def _buyers(context: Context, source: str, start: date, through: date) -> tuple[pd.DataFrame, Buyers]:
    found = context.con.sql(
        f"""select period, (period_number - $first)::smallint as period_index, customer_key,
                   recency_days, frequency, monetary::double as monetary
            from {source} join {_PERIODS} using (period) where frequency > 0 and period >= $start""",
        params={"first": context.periods[0].number, "start": start, "through": through},
    )
    frame = found.to_arrow_table().to_pandas(date_as_object=False)
    period, key = frame["period_index"].to_numpy(), frame["customer_key"].to_numpy()
    rfm = np.column_stack([frame[name] for name in CENTROID])
    return frame, Buyers(period, key, rfm, context.calendar.length.days)


def _flows(context: Context, through: Period) -> markov.Flows:
    moves = count_moves(context, through)
    periods = through.number - context.periods[0].number + 1
    return markov.Flows.count(moves, periods, states=moves["segment"].to_numpy().max(initial=0) + 1)


def _matrices(context: Context) -> dict[pd.Timestamp, np.ndarray]:
    """The transition matrix of each period being built."""
    rows = context.query(
        """select period, count(distinct from_segment) as states,
                  list(probability order by from_segment, to_segment) as cells
           from transition_matrix semi join building using (period) group by all"""
    )
    return {
        period: np.reshape(cells, (states, states)) for period, states, cells in rows.itertuples(index=False)
    }


def _by_period(
    context: Context, periods: list[Period], flows: markov.Flows, rows: Callable[[int, np.ndarray], Columns]
) -> pd.DataFrame:
    """Stack `rows(period's index, its states)`. The states are 0 and the segments seen by then, if any."""
    seen = flows.customers[:, 1:].cumsum(axis=0) > 0
    parts = []
    for period in periods:
        index = period.number - context.periods[0].number
        if seen[index].any():
            part = rows(index, np.r_[0, np.flatnonzero(seen[index]) + 1])
            parts.append(
                part | {"period": np.full(len(next(iter(part.values()))), np.datetime64(period.start))}
            )
    if not parts:
        return pd.DataFrame()
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
