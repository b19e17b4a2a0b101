with arrivals as (
    select day, sum(part) as arrivals
    from (/* each shard */ select first_purchase_date as day, count(*) as part from {{ ref('customers') }} group by all)
    group by day
)

select day, sum(part) as purchases, coalesce(any_value(arrivals), 0) as arrivals
from (/* each shard */ select day, count(*) as part from {{ ref('customer_days') }} where revenue > 0 group by day)
left join arrivals using (day)
group by day
order by day
