with periods as (
    select distinct period, period_number from {{ ref('calendar') }} where is_closed
),

sizes as (
    select cohort, period_number as first_number, sum(part) as customers
    from (/* each shard */
        select period as cohort, count(*) as part
        from {{ ref('customers') }} join {{ ref('calendar') }} on day = first_purchase_date
        group by all
    )
    join periods on period = cohort
    group by all
),

parts as (/* each shard */
    select joined.period as cohort, rfm.period, count(*) filter (frequency > 0) as buyers, sum(monetary) as revenue
    from {{ ref('period_rfm') }} as rfm
    join {{ ref('customers') }} using (customer_key)
    join {{ ref('calendar') }} as joined on day = first_purchase_date
    group by all
),

sales as (
    select cohort, period, sum(buyers) as buyers, sum(revenue) as revenue from parts group by all
)

select
    sizes.cohort,
    periods.period,
    period_number - first_number as age_periods,
    customers,
    coalesce(buyers, 0) as buyers,
    coalesce(revenue, 0) as revenue
from sizes
join periods on period_number >= first_number
left join sales on sales.cohort = sizes.cohort and sales.period = periods.period
order by all
