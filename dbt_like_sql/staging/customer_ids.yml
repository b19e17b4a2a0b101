description: The id behind each key. The large tables store only the key, and their views take the id from here.
group: sales
scope: loads
spread: per_customer
grain: [customer_key]
columns:
  customer_key: {type: UBIGINT, description: A hash of the id.}
  customer_id: {type: VARCHAR, description: An id that some sale came with.}
checks:
  every_buyer_has_an_id:
    description: The key of every buyer leads back to an id.
    offenders: |
      select coalesce(same_as, customer_id) as customer_id
      from store.buyers left join customer_links using (source, customer_id)
      where coalesce(same_as, customer_id) not in (select customer_id from written)
