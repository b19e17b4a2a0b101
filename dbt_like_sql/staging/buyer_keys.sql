select buyer, customer_key
from store.buyers
left join {{ ref('customer_links') }} as links using (source, customer_id)
join {{ ref('customer_ids') }} as ids on ids.customer_id = coalesce(same_as, buyers.customer_id)
