select x, t_x, n, sum(part) as customers
from (/* each shard */
    select x, t_x, n, count(*) as part from {{ ref('bgbb_histories') }} join building using (period) group by all
)
group by all
order by n desc, t_x desc, x desc
