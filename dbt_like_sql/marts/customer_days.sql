with margins as (
    select day as invoice_date, least(coalesce(getvariable('margin')::double, margin_so_far, 1), 1) as margin
    from {{ ref('daily_sales') }}
),

by_day as (
    select
        customer_id,
        invoice_date as day,
        sum(revenue)::decimal(18, 6) as revenue,
        sum(case
            when cost is not null then revenue - cost
            when margin = 1 then revenue
            else (revenue::double * margin)::decimal(18, 6)
        end)::decimal(18, 6) as profit,
        sum(quantity::decimal(18, 6))::double as quantity,
        count(*)::integer as invoices
    from {{ ref('invoices') }}
    join margins using (invoice_date)
    where customer_id is not null and invoice_date <= getvariable('as_of')
    group by all
),

-- The hash is slow, so each id is hashed once.
keys as materialized (
    select customer_id, key_of(customer_id) as customer_key
    from (
        select distinct customer_id from {{ ref('invoices') }}
        where invoice_date > coalesce(getvariable('built_through')::date, '-infinity')
    )
)

select customer_key, by_day.*, period
from by_day
join keys using (customer_id)
join {{ ref('calendar') }} using (day)
order by customer_key, day
