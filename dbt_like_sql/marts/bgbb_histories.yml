description: Each customer's purchases up to the period, reduced to the few numbers that the BG/BB model needs. Repeat purchases count only in open periods; see `counted_periods`.
group: bgbb
scope: latest_period
spread: per_customer
keyed: true
grain: [period, customer_key]
columns:
  customer_id: {type: VARCHAR, description: The customer.}
  x: {type: INTEGER, min: 0, description: "Frequency: periods with a purchase, after that of the first purchase."}
  t_x: {type: INTEGER, min: 0, description: "Recency: which of those periods had the latest purchase; 0 if none."}
  n: {type: INTEGER, min: 0, description: "Periods since that of the first purchase."}
  profit: {type: "DECIMAL(18,6)", description: "The profit of the x + 1 periods, net of returns and one-offs; 0 if returns exceed the purchases."}
  customer_key: {type: UBIGINT, description: A hash of the id; see `customers`.}
checks:
  counts_every_purchase:
    description: The histories add up to the open periods with a purchase in `period_rfm`.
    offenders: |
      with purchases as (
          select counted.period, count(*) filter (is_open) as bought, count(*) filter (not is_open) as left_out
          from period_rfm join counted_periods as counted on past_period = period_rfm.period
          where frequency > 0 and counted.period in (select period from building) group by all
      )
      select period, (select coalesce(sum(x + 1), 0) from written where written.period = purchases.period) as counted, bought
      from purchases where counted not between bought and bought + left_out
