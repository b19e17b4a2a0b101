"""Comparing how a treated and a control group moved between segments, on a built project."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from clv_pipeline.engine.timeline import built_timeline
from clv_pipeline.errors import ClvError
from clv_pipeline.intake.customers import BARE_ID
from clv_pipeline.intake.headers import Headers, recogniser
from clv_pipeline.intake.ids import read_customer_ids
from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.intake.table import text_table
from clv_pipeline.models.segments.comparison import Estimate, GroupComparison
from clv_pipeline.models.segments.markov import Flows
from clv_pipeline.periods import Period
from clv_pipeline.project import Project
from clv_pipeline.report.facts import currency, earnings
from clv_pipeline.settings import Settings
from clv_pipeline.steps.context import Context
from clv_pipeline.steps.segments import count_moves, horizon_terms, state_rewards
from clv_pipeline.warehouse.builds import fingerprints
from clv_pipeline.warehouse.connection import published, scalar, table_names
from clv_pipeline.warehouse.links import SURVIVORS

BLOCKS = 200
"""Each group's customers are dealt into this many blocks by hash, and the bootstrap reweights the blocks."""
GROUP_HEADERS = ("group", "arm", "variant", "treated", "treatment")
GROUP_WORDS = dict.fromkeys(("treated", "treatment", "test"), True) | dict.fromkeys(
    ("control", "untreated", "holdout"), False
)
GROUP_FLAGS = dict.fromkeys(("1", "yes", "true"), True) | dict.fromkeys(("0", "no", "false"), False)


@dataclass(frozen=True)
class Comparison:
    periods: list[Period]
    """Moves into these periods are compared."""
    treated_customers: int
    control_customers: int
    unknown_customers: int
    """In the file, but without a purchase before the last of the periods."""
    control_is_everyone_else: bool
    names: dict[int, str]
    cells: pd.DataFrame
    """By from_segment and to_segment: each group's transitions and probability, difference, low and high."""
    money: str
    """Whether the estimates are of revenue or profit."""
    currency: str | None
    next_period: Estimate
    """The gap between the groups over one period. Every estimate is per treated customer, and discounted."""
    beforehand: Estimate | None
    """`next_period` on the earlier moves, if any. Groups that were alike have zero in its interval."""
    change: Estimate | None
    """`next_period` less `beforehand`."""
    over_horizon: Estimate
    """The change if it lasts. Without earlier moves it is the whole gap."""
    settings: Settings

    @property
    def is_explained(self) -> bool:
        """Whether the groups clearly differed before, in the same direction, and the gap has not clearly grown."""
        if not self.beforehand or not self.change:
            return False
        return 0 != self.beforehand.sign == np.sign(self.next_period.value) != self.change.sign

    @property
    def verdict(self) -> str:
        if not self.change:
            return "There are no earlier moves to compare, so the gap may have been there all along."
        if self.is_explained:
            return (
                "The earlier gap explains the later one: the groups already differed about as much, or more."
            )
        return {
            1: "The treated gained on the others by more than chance would give.",
            0: "The gap did not change by more than chance would give.",
            -1: "The treated fell back against the others by more than chance would give.",
        }[self.change.sign]


def compare(
    project: Project, groups_file: Path, start: date, options: ReadOptions | None = None
) -> Comparison:
    """Compare the moves into the period that holds `start`, and into every later closed period."""
    with published(project) as con:
        context = _built_context(con, project.settings())
        periods = [period for period in context.periods[1:] if period.end >= start]
        if not periods:
            last = context.periods[-1].end
            raise ClvError(f"--from cannot be {start}: the last closed period ends on {last}.")
        groups = _read_groups(con, groups_file, options or ReadOptions())
        treated_only = bool(groups["treated"].all())
        treated, control = _enrol(context, groups, periods[-1], treated_only)
        rewards, money, code = state_rewards(context, periods[-1]), earnings(con), currency(con)
        earlier, later = _transitions_by_block(context, periods, rewards.index.to_numpy())
        names = con.execute(
            "select segment, name from segment_profiles where period = ?", [periods[-1].start]
        )
        name_of = {0: "No purchase"} | dict(sorted(names.fetchall()))

    model, placebo = GroupComparison().fit(*later), GroupComparison().fit(*earlier)
    if not model.comparable_.any():
        raise ClvError("The two groups were never seen in the same segment, so they cannot be compared.")
    reward, (horizon, rate) = rewards["profit"].to_numpy(), horizon_terms(context)
    before = placebo if placebo.comparable_.any() else None
    return Comparison(
        periods=periods,
        treated_customers=treated,
        control_customers=control,
        unknown_customers=len(groups) - treated - (0 if treated_only else control),
        control_is_everyone_else=treated_only,
        names=name_of,
        cells=_cells(model, rewards.index),
        money=money,
        currency=code,
        next_period=model.worth(reward, 1, rate),
        beforehand=before.worth(reward, 1, rate) if before else None,
        change=model.worth(reward, 1, rate, before) if before else None,
        over_horizon=model.worth(reward, horizon, rate, before),
        settings=context.settings,
    )


def _built_context(con: DuckDBPyConnection, settings: Settings) -> Context:
    """The project as of its last run."""
    if "segment_profiles" not in table_names(con):
        raise ClvError("There are no segments yet. Build them with: clv run")
    timeline = built_timeline(con, settings)
    built = con.execute("select distinct period from calendar where is_closed order by period").fetchall()
    latest = scalar(con, "select max(period) from segment_profiles")
    if len(built) < 2 or latest is None:
        raise ClvError("Comparing groups needs segments for at least two closed periods.")
    held = fingerprints(con)
    is_counted = all(latest in held.get(name, {}) for name in ("counted_periods", "large_amounts"))
    if built != [(period.start,) for period in timeline.periods] or (latest,) != built[-1] or not is_counted:
        raise ClvError("The segments are out of date. Rebuild them with: clv run")
    return Context(con, settings, timeline)


def _read_groups(con: DuckDBPyConnection, path: Path, options: ReadOptions) -> pd.DataFrame:
    """One row for each customer_id in the file, and whether they were `treated`."""
    rows = _listed_customers(con, path, options)
    others = {name: rows[name].str.strip().str.lower() for name in rows.columns.drop("customer_id")}
    # Under any other header, only the words give a group column away: a 0/1 column could be anything.
    headers = [name for name, values in others.items() if values.map(GROUP_WORDS).nunique() == 2]
    headers += [name for name in others if name.strip().lower() in GROUP_HEADERS]
    treated = others[headers[0]].map(GROUP_WORDS | GROUP_FLAGS) if headers else True
    groups = rows[["customer_id"]].assign(treated=treated).drop_duplicates()
    if len(unread := groups.index[groups["treated"].isna()]):
        value = rows[headers[0]].fillna("")[unread[0]]
        raise ClvError(f"{path.name}: column {headers[0]!r} holds {value!r}. Write treated or control.")
    if len(both := groups["customer_id"][groups["customer_id"].duplicated()]):
        raise ClvError(f"{path.name}: customer {both.iloc[0]!r} is in both groups.")
    return groups.astype({"treated": bool})


def _listed_customers(con: DuckDBPyConnection, path: Path, options: ReadOptions) -> pd.DataFrame:
    """The file's rows as text, with ids spelt as the sales' are. A customer may have several rows."""
    with text_table(con, path, recogniser(BARE_ID, GROUP_HEADERS, options.columns.values())) as table:
        found = Headers(table, options.columns).customer(BARE_ID)
        table.raise_problems()
        ids = read_customer_ids(table, found[0], "customer_ids")
        others = [column for column in table.columns if column not in found]
        customer = f"coalesce(links.same_as, {ids.value})"
        rows = con.sql(
            f"""select {", ".join([customer, *(f"cells.{column.sql}" for column in others)])}
                from {table.cells} {ids.join}
                left join {SURVIVORS.format("customer_links")} as links on links.customer_id = {ids.value}
                where {ids.value} is not null"""
        ).df()
    rows = rows.astype("str").set_axis(["customer_id", *(column.header for column in others)], axis=1)
    return rows.loc[:, ~rows.columns.duplicated()]


def _enrol(context: Context, groups: pd.DataFrame, last: Period, treated_only: bool) -> tuple[int, int]:
    """Make the table `members` of those who had a state to move from, and count the two groups."""
    context.register("groups_file", groups)
    context.con.execute(
        f"""create temp table members as
            select customer_key, coalesce(treated, false) as treated, customer_key % {BLOCKS} as block
            from period_clusters {"left" if treated_only else "inner"} join groups_file using (customer_id)
            where previous_segment is null and period < ?""",
        [last.start],
    )
    counted = context.con.execute(
        "select count(*) filter (treated), count(*) filter (not treated) from members"
    )
    ((treated, control),) = counted.fetchall()
    for name, size in (("treated", treated), ("control", control)):
        if not size:
            raise ClvError(
                f"The {name} group has no customer who bought before {last.start}. "
                "The file needs ids as they are in the sales, and must leave someone untreated."
            )
    return treated, control


def _transitions_by_block(context: Context, periods: list[Period], states: np.ndarray) -> np.ndarray:
    """Counts by time (before `periods`, in them), group (treated, control), block, from and to state."""
    source = "period_clusters join members using (customer_key)"
    moves = count_moves(context, periods[-1], source, by="treated, block")
    size = states.max() + 1
    counts = np.zeros((2, 2, BLOCKS, size, size), dtype=np.int64)
    for (treated, block), rows in moves.groupby(["treated", "block"]):
        by_period = Flows.count(rows, len(context.periods), size).transitions
        counts[:, int(not treated), block] = [
            part.sum(axis=0) for part in np.split(by_period, [-len(periods)])
        ]
    return counts[..., states, :][..., states]


def _cells(model: GroupComparison, states: pd.Index) -> pd.DataFrame:
    difference = model.difference()
    columns = {
        "treated_transitions": model.counts_[0],
        "control_transitions": model.counts_[1],
        "treated": model.probabilities_[0],
        "control": model.probabilities_[1],
        "difference": difference.value,
        "low": difference.low,
        "high": difference.high,
    }
    index = pd.MultiIndex.from_product([states, states], names=["from_segment", "to_segment"])
    cells = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)
    return cells[model.comparable_.repeat(len(states))]
