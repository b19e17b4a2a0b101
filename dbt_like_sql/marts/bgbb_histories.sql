with ages as (
    select past_period as period, is_open, margin, periods_ago
    from {{ ref('counted_periods') }} semi join building using (period)
),

uncounted as (
    select customer_key, days.period, sum(days.revenue * (1 - share)) as revenue, sum(profit * (1 - share)) as profit
    from (from {{ ref('large_amounts') }} semi join building using (period) where share < 1)
    join {{ ref('customer_days') }} as days using (customer_key, day)
    group by all
),

histories as (
    select
        customer_key,
        count(*) filter (frequency > 0) as bought,
        max(periods_ago) filter (frequency > 0) as n,
        count(*) filter (frequency > 0 and is_open)
            - if(max(periods_ago) filter (frequency > 0 and is_open) = n, 1, 0) as x,
        coalesce(n - min(periods_ago) filter (frequency > 0 and is_open), 0) as t_x,
        sum(monetary) as revenue,
        sum(case
            when margin is not null then ((monetary - coalesce(uncounted.revenue, 0)) * margin)::decimal(18, 6)
            when uncounted.profit is not null then (rfm.profit - uncounted.profit)::decimal(18, 6)
            else rfm.profit
        end) as profit
    from {{ ref('period_rfm') }} as rfm
    join ages using (period)
    left join uncounted using (customer_key, period)
    group by customer_key
    having bought > 0
)

select
    customer_key,
    x,
    n,
    t_x,
    case
        -- Returning more than one has bought refunds sales from before the data, and says nothing of the future.
        when revenue < 0 then 0
        when bought = x + 1 then profit
        else (profit * (x + 1) / bought)::decimal(18, 6)
    end as profit
from histories
