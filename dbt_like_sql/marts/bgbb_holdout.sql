select x, t_x, n, calibration_end, holdout_periods, sum(columns(['customers', 'actual', 'naive']))
from (/* each shard */
    with split as (
        select least(getvariable('horizon_periods'), (max(n) + 1) // 2) as holdout_periods
        from {{ ref('rf_matrix') }}
        join building using (period)
    ),

    -- Counted back from the last calibration period, so the holdout's periods are negative.
    ages as (
        select
            past_period as period,
            past_period_end as period_end,
            is_open,
            holdout_periods,
            periods_ago - holdout_periods as age
        from {{ ref('counted_periods') }}
        semi join building using (period)
        join split on holdout_periods > 0
    ),

    histories as (
        select
            max(age) as n,
            count(*) filter (is_open and age >= 0) - if(max(age) filter (is_open) = n, 1, 0) as x,
            coalesce(n - min(age) filter (is_open and age >= 0), 0) as t_x,
            count(*) filter (is_open and age < 0) as actual,
            count(*) filter (is_open and age >= 0 and age < holdout_periods) as recent
        from {{ ref('period_rfm') }}
        join ages using (period)
        where frequency > 0
        group by customer_key
        having n >= 0
    ),

    -- A first purchase is no repeat, and those who joined lately had fewer periods in which to repeat.
    chances as (
        select
            joined.age as n,
            count(*) filter (later.age < 0) as held_out,
            count(*) filter (later.age >= 0 and later.age < later.holdout_periods) as recently
        from ages as joined
        join ages as later on later.is_open and later.age < joined.age
        group by all
    )

    select
        x,
        t_x,
        n,
        period_end as calibration_end,
        holdout_periods,
        count(*) as customers,
        sum(actual) as actual,
        sum(least(recent, x)) * coalesce(held_out, 0) / greatest(recently, 1) as naive
    from histories
    left join chances using (n)
    join ages on age = 0
    group by x, t_x, n, period_end, holdout_periods, held_out, recently
)
group by x, t_x, n, calibration_end, holdout_periods
order by n desc, t_x desc, x desc
