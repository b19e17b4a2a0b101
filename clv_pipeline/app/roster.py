"""Every customer in one table in memory, so that a list needs no join."""

from duckdb import DuckDBPyConnection

from clv_pipeline.report.axes import date_labels
from clv_pipeline.report.people import people
from clv_pipeline.report.words import BADGES
from clv_pipeline.warehouse.connection import as_users_see_it, scalar
from clv_pipeline.warehouse.links import SURVIVORS

ROSTER = "memory.main.roster"
STATUSES = ("due", "late", "shrinking", "lost")
# All that a customer is found by. Each id and address stands between line breaks, and the name follows the last.
_SPELLINGS = "concat_ws('\n', '', customer_id, ids, email, coalesce(name, ''))"


def folded(text: str) -> str:
    """SQL for text as a search compares it: without case or accents."""
    return f"replace(translate(strip_accents(lower({text})), 'øłđı', 'oldi'), 'ß', 'ss')"


class Roster:
    def __init__(self, con: DuckDBPyConnection) -> None:
        con = as_users_see_it(con)
        # `place` counts from the most valuable, and `alphabet` by name or else by id. Integers sort quickly.
        con.execute(
            f"""create table {ROSTER} as
                with joined as (
                    select known.customer_key, known.customer_id, person.* exclude (customer_key, name),
                           coalesce(person.name, nullif(concat_ws(' ', first_name, last_name), '')) as name,
                           known.first_purchase_date, known.last_purchase_date, known.purchases,
                           known.revenue::double as revenue, known.channel, known.country, calendar.period as cohort,
                           scores.* exclude (customer_id, as_of, valued_in),
                           if(is_recurring, segment_name, null) as payers,
                           watchlist.status, watchlist.value_at_risk, watchlist.usual_gap_days,
                           if(person.refuses and win_back.rank is not null, 'refused', win_back."group") as action
                    from keyed.customers as known
                    left join ({people(con)}) as person on person.customer_key = known.customer_key
                    left join calendar on calendar.day = known.first_purchase_date
                    left join customer_value as scores on scores.customer_id = known.customer_id
                    left join watchlist on watchlist.customer_id = known.customer_id
                    left join win_back on win_back.customer_id = known.customer_id
                ),
                other_ids as (
                    select same_as as customer_id, string_agg(customer_id, '\n') as ids
                    from {SURVIVORS.format("customer_links")} group by same_as
                )
                select row_number() over (order by lifetime_value desc, customer_id)::integer as place,
                       row_number() over (
                           order by {folded("name")}, try_cast(customer_id as bigint), customer_id
                       )::integer as alphabet,
                       list_position(
                           (select list_sort(list(distinct segment_name)) from customer_value), segment_name
                       ) as segment_order,
                       {folded(_SPELLINGS)} as spellings, joined.*
                from joined left join other_ids using (customer_id) order by place"""
        )
        self.choices = _choices(con)
        """For each filter, the words for each value that it can take."""
        self.has_contacts = bool(
            scalar(con, f"select exists (from {ROSTER} where coalesce(email, phone) is not null)")
        )


def _choices(con: DuckDBPyConnection) -> dict[str, dict[str, str]]:
    def values(column: str, order: str = "count(*) desc, 1") -> list:
        found = con.execute(
            f"select {column} from {ROSTER} where {column} is not null group by 1 order by {order}"
        )
        return [value for (value,) in found.fetchall()]

    named = con.execute(
        """select segment::text, name from segment_profiles
           where period = (select max(period) from segment_profiles) order by segment desc"""
    ).fetchall()
    cohorts = date_labels(values("cohort"))
    return {
        "segment": dict(named) | ({"0": "No purchase"} if named else {}),
        "payers": {name: name for name in values("payers")},
        "status": {status: status.capitalize() for status in STATUSES},
        "action": BADGES,
        "cohort": {str(day): cohorts[day] for day in reversed(cohorts)},
        "channel": {name: name for name in values("channel")},
        "country": {name: name for name in values("country")},
    }
