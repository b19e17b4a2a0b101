"""Which ids are one person. Links are derived from the store, so they do not depend on the order of the loads."""

from collections import defaultdict
from datetime import date

from duckdb import DuckDBPyConnection

from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.coverage import COUNTING
from clv_pipeline.warehouse.loads import latest_rows
from clv_pipeline.warehouse.tombstones import in_source

SEVERAL_PEOPLE = 3
"""Two names at one e-mail address may be a nickname, or a marriage."""
MOST_IDS = 10
"""Without names to go by, an address is a placeholder if it has more ids than this, and far more than others have."""
FAR_MORE = 5
ANOTHER_PERSON = "another person in this source"
SURVIVORS = """(
    select customer_id, min(same_as) as same_as from {0}
    where customer_id not in (select customer_id from store.buyers anti join {0} using (source, customer_id))
    group by customer_id)"""
"""From a table of links: whom an id means when no source is named. One that is a customer of its own means them."""

# "Ana Alder" and "A. Alder" are alike, and so is "Alder, Ana".
_WORDS = (
    r"regexp_extract_all(strip_accents(lower(regexp_replace(name, '^([^,]+),(.+)$', '\2 \1'))), '[\pL\d]+')"
)
_SEEN = f"""
    select source, customer_id, email, ltrim(phone, '0') as phone, first_day, {_WORDS} as words,
           words[1][1] || ' ' || words[-1] as person, coalesce(lower(name) = lower(customer_id), false) as is_named
    from store.buyers join (
        select buyer, min(invoice_date) as first_day from {COUNTING} where invoice_date <= ? group by buyer
    ) using (buyer)"""

# A number without its country is the one number with a country that ends in it.
_WITH_COUNTRIES = """
    update seen set phone = whole from (
        select phone[start:] as national, min(phone) as whole from seen, range(2, 6) as starts(start)
        where phone like '+%' group by national having count(distinct phone) = 1
    ) where phone = national"""

_CONFLICTS = """
    with by_source as (
        select customer_id, source, min(first_day) as first_day,
               list(distinct email) filter (email is not null) as emails,
               list(distinct phone) filter (phone is not null) as phones,
               list(distinct person) filter (person is not null) as people, flatten(list(words)) as words
        from seen where customer_id in (select customer_id from seen group by all having count(distinct source) > 1)
            and customer_id is distinct from email
        group by customer_id, source
    ),
    firsts as (from by_source qualify row_number() over (partition by customer_id order by first_day, source) = 1)
    select own.source, customer_id from by_source as own join firsts using (customer_id)
    -- Null where one side lacks that detail.
    cross join (select list_has_any(own.emails, firsts.emails) as email, list_has_any(own.phones,
        firsts.phones) as phone,
                       list_has_any(own.people, firsts.people) as person)
    where true not in (email is true, phone is true, person is true)
        and (email is false or phone is false or (person is false and not list_has_any(own.words, firsts.words)))"""

_OWN_ADDRESSES = f"""
    with ids as (
        -- An id that serves many people, such as a guest account, joins nobody. Nor does one that is a name:
        -- a ledger's contacts may well share a bookkeeper's address.
        select node, min(person) as person, min(email) as email, min(phone) as phone, min(first_day) as first_day
        from nodes where node not in (select customer_id from merges where same_as is null)
        group by node
        having not bool_or(is_named) and count(distinct person) < {SEVERAL_PEOPLE}
            and (count(person) > 0 or greatest(count(distinct email), count(distinct phone)) <= {FAR_MORE})
    ),
    used as (
        select distinct node, 'e-mail' as kind, email as address from nodes where email is not null
        union all select distinct node, 'phone', phone from nodes where phone is not null
    ),
    shared as (
        select *, if(kind = 'phone', email, phone) as other from used join ids using (node)
        qualify count(*) over (partition by address) > 1
    ),
    judged as (
        select kind, address, list(node) as nodes, count(*) as size, count(distinct first_day) as days,
               count(distinct person) as people, count(distinct other) as others,
               2 * coalesce(list_max(map_values(histogram(person))), 0) > count(person) as has_one_name,
               2 * coalesce(list_max(map_values(histogram(other))), 0) > count(other) as has_one_other
        from shared group by kind, address
    ),
    usual as (select if(count(*) >= {MOST_IDS}, quantile_disc(size, 0.9), if(count(*) > 2, median(size),
        0)) as size from judged)
    select kind, nodes from judged
    where case
        when has_one_name then size <= greatest({MOST_IDS}, 2 * days)
        when people > 0 then kind = 'e-mail' and people < {SEVERAL_PEOPLE} and size <= {MOST_IDS}
        else (others < {SEVERAL_PEOPLE} or has_one_other) and size <= greatest({MOST_IDS},
            {FAR_MORE} * (from usual)) end
    order by kind, address"""


def depends_on_the_day(con: DuckDBPyConnection) -> bool:
    """Whether there are contact details, of which only those seen by the as-of date may be used."""
    details = """select count(email) + count(phone) > 0, count(name) > 0 from store.buyers
        where email is not null or phone is not null or name is not null"""
    has_addresses, has_names = con.execute(details).fetchall()[0]
    return bool(
        has_addresses or (has_names and scalar(con, "select min(source) <> max(source) from store.buyers"))
    )


def find_links(con: DuckDBPyConnection, through: date) -> list[tuple[str | None, str, str, str]]:
    """Each id that counts under another: its source, itself, the customer's id, and the reason.

    Of joined ids, the one with the earliest sale survives. An id that only a merge file names has no source.
    """
    merges = latest_rows(con, "merges", "customer_id")
    if not (merges or depends_on_the_day(con)):
        return []
    con.execute(
        f"create or replace temp table seen as {_SEEN}", [through if depends_on_the_day(con) else date.max]
    )
    con.execute(
        f"""{_WITH_COUNTRIES};
            create or replace temp table merges as {merges or "select '' as customer_id, '' as same_as where false"};
            create or replace temp table nodes as
                select *, if((source, customer_id) in (select (source, customer_id) from ({_CONFLICTS})),
                             {in_source("source", "customer_id")}, customer_id) as node
                from seen"""
    )
    groups = con.execute(
        f"""select 'merge file', [customer_id, same_as] from merges where same_as is not null
            union all ({_OWN_ADDRESSES})"""
    ).fetchall()
    reasons = {node: kind for kind, nodes in reversed(groups) for node in nodes}
    sold = con.execute(
        """select node, source, customer_id from nodes where node <> customer_id
            or node in (select unnest(?::varchar[]))
           group by all order by min(first_day), node, source""",
        [list(reasons)],
    ).fetchall()
    survivor = _survivors([nodes for _, nodes in groups], [node for node, *_ in sold])
    rows = sold + [(node, None, node) for node in sorted(reasons.keys() - {node for node, *_ in sold})]
    con.execute("drop table seen; drop table nodes; drop table merges")
    return [
        (source, written, same_as, ANOTHER_PERSON if same_as == node else reasons[node])
        for node, source, written in rows
        if (same_as := survivor.get(node, node)) != written
    ]


def _survivors(groups: list[list[str]], by_first_sale: list[str]) -> dict[str, str]:
    """For each id, the first of those that are joined to it by a chain of groups."""
    groups_of = defaultdict(list)
    for group in groups:
        for node in group:
            groups_of[node].append(group)
    survivor: dict[str, str] = {}
    for first in [*by_first_sale, *sorted(groups_of)]:
        reached = [first]
        while reached:
            if (node := reached.pop()) not in survivor:
                survivor[node] = first
                for group in groups_of[node]:
                    reached += group
                    group.clear()
    return survivor
