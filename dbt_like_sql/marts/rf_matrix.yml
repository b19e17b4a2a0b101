description: >-
  The recency-frequency matrix: how many customers share each history. Customers join in different periods,
  so n varies.
group: bgbb
scope: latest_period
spread: sum_of_parts
grain: [period, x, t_x, n]
columns:
  x: {type: INTEGER, min: 0, description: "Frequency: periods with a purchase, after that of the first purchase."}
  t_x: {type: INTEGER, min: 0, description: "Recency: which of those periods had the latest purchase; 0 if none."}
  n: {type: INTEGER, min: 0, description: "Periods since that of the first purchase."}
  customers: {type: INTEGER, min: 1, description: Customers with this history.}
figures:
  customers: sum(customers)
  repeat_customers: sum(customers) filter (x > 0)
checks:
  counts_every_customer:
    description: The matrix counts everyone who had bought by the period's end.
    offenders: |
      with joiners as (/* each shard */
          select joined, count(*) as size
          from (select min(period) as joined from customer_days where revenue > 0 group by customer_key)
          group by all
      )
      select
          period,
          (select coalesce(sum(customers), 0) from written where written.period = building.period) as counted,
          (select coalesce(sum(size), 0) from joiners where joined <= building.period) as purchasers
      from building where counted <> purchasers
  histories_are_possible:
    description: In every cell x <= t_x <= n, and t_x is 0 when x is.
    offenders: from written where x > t_x or t_x > n or (x = 0 and t_x > 0)
