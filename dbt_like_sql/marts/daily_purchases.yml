description: How many customers bought on each day. The forecast finds closures and missing exports in it.
group: customers
scope: as_of
spread: sum_of_parts
grain: [day]
columns:
  day: {type: DATE, description: A day with at least one purchase.}
  purchases: {type: INTEGER, min: 1, description: Customers with positive net revenue that day.}
  arrivals: {type: INTEGER, min: 0, description: Those of them who bought for the first time.}
checks:
  counts_every_purchase:
    description: The days add up to the purchases in `customer_days`.
    offenders: |
      select (select coalesce(sum(purchases), 0) from written) as counted,
             (select sum(part) from (/* each shard */
                 select count(*) as part from customer_days where revenue > 0)) as purchases
      where counted <> purchases
