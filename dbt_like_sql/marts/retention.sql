with periods as (
    select distinct period, period_end from {{ ref('calendar') }} where is_closed
),

parts as (/* each shard */
    select
        now.period,
        case
            when now.frequency = 0 then 'refunded'
            when first_purchase_date >= now.period then 'new'
            when before.frequency > 0 then 'retained'
            else 'reactivated'
        end as kind,
        count(*) as customers,
        sum(now.monetary) as monetary,
        sum(before.monetary) as monetary_before
    from {{ ref('period_rfm') }} as now
    left join {{ ref('calendar') }} as eve on eve.day = now.period - 1
    join {{ ref('customers') }} as customers on customers.customer_key = now.customer_key
    left join {{ ref('period_rfm') }} as before on before.period = eve.period and before.customer_key = now.customer_key
    group by all
),

by_kind as (
    select
        period,
        coalesce(sum(customers) filter (kind = 'new'), 0) as new_customers,
        coalesce(sum(customers) filter (kind = 'retained'), 0) as retained_customers,
        coalesce(sum(customers) filter (kind = 'reactivated'), 0) as reactivated_customers,
        coalesce(sum(monetary) filter (kind = 'new'), 0) as new_revenue,
        coalesce(sum(monetary) filter (kind = 'retained'), 0) as retained_revenue,
        coalesce(sum(monetary) filter (kind = 'reactivated'), 0) as reactivated_revenue,
        coalesce(sum(monetary_before) filter (kind = 'retained'), 0) as retained_revenue_before,
        coalesce(sum(monetary) filter (kind = 'refunded'), 0) as other_refunds
    from periods left join parts using (period)
    group by period
),

sold as (
    select period, coalesce(sum(unidentified_revenue), 0) as unidentified_revenue
    from periods left join {{ ref('daily_sales') }} on day between period and period_end
    group by period
),

with_the_period_before as (
    select
        *,
        lag(new_customers + retained_customers + reactivated_customers, 1, 0) over earlier as buyers_before,
        lag(new_revenue + retained_revenue + reactivated_revenue, 1, 0) over earlier as revenue_before
    from by_kind join sold using (period)
    window earlier as (order by period)
)

select
    * exclude (buyers_before, revenue_before),
    buyers_before - retained_customers as lapsed_customers,
    revenue_before - retained_revenue_before as lapsed_revenue,
    retained_customers / nullif(buyers_before, 0) as retention_rate,
    new_revenue + retained_revenue + reactivated_revenue + other_refunds + unidentified_revenue as revenue
from with_the_period_before
order by period
