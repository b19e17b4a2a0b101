select day, count(*) as purchases
from {{ ref('customer_days') }}
where revenue > 0
group by day
order by day
