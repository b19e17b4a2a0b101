-- MD5, unlike hash(), is the same in every DuckDB version.
select md5_number_lower(customer_id) as customer_key, customer_id
from (
    select customer_id from store.buyers
    union select same_as from {{ ref('customer_links') }}
    -- A linked id's sales are in its survivor's shard.
    union select customer_id from {{ ref('customer_links') }} where source is not null
)
