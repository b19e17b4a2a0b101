-- Each version counts from one load until another ends it. The result must agree with {{ ref('invoices') }}.
with versions as (/* each shard */
    select counts_from, ended_by, ended_as, sum(revenue) as money
    from {{ ref('sale_versions') }}
    group by all
),

entries as (
    select counts_from as load_id, 'added' as entry, money from versions
    union all
    -- Money that is only repeated, or overruled within its own file, was never added.
    select ended_by, 'added', -money from versions where ended_as = 'repeated' or ended_by = counts_from
    union all
    select ended_by, ended_as, money from versions where ended_as <> 'repeated' and ended_by <> counts_from
),

by_load as (
    select
        load_id,
        any_value(file) as file,
        coalesce(sum(money) filter (entry = 'added'), 0) as added,
        coalesce(sum(money) filter (entry = 'replaced'), 0) as replaced,
        coalesce(sum(money) filter (entry = 'removed'), 0) as removed
    from store.loads
    left join entries using (load_id)
    where kind = 'sales' and not unloaded
    group by load_id
)

select *, sum(added - replaced - removed) over (order by load_id) as revenue_after
from by_load
order by load_id
