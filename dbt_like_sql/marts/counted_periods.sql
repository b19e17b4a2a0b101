with periods as (
    select
        calendar.period as past_period,
        any_value(calendar.period_end) as past_period_end,
        2 * count(*) filter (not is_open) <= count(*) as is_open,
        max(margin) as margin
    from {{ ref('counted_days') }} as counted
    semi join building using (period)
    join {{ ref('calendar') }} on calendar.day = counted.day
    group by calendar.period
)

select *, row_number() over (order by past_period desc) - 1 as periods_ago
from periods
order by past_period
