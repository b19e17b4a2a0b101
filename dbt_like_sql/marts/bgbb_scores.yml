description: What the BG/BB model expects of each customer who had bought by the period's end.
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
  p_alive: {type: DOUBLE, min: 0, max: 1, description: The chance of still being a customer in the next period.}
  p_purchase: {type: DOUBLE, min: 0, max: 1, description: "The chance of any purchase over the horizon, in whole periods."}
  expected_purchases: {type: DOUBLE, min: 0, description: Expected periods with a purchase over that horizon.}
  dert: {type: DOUBLE, min: 0, description: "Discounted expected residual transactions: all future periods with a purchase."}
  profit_per_period: {type: DOUBLE, description: "Profit per period with a purchase: their own average, shrunk towards the typical one."}
  residual_value: {type: DOUBLE, description: "`dert` times `profit_per_period`: all future profit, discounted."}
  customer_key: {type: UBIGINT, description: A hash of the id; see `customers`.}
figures:
  living_customers: sum(p_alive)
  expected_purchases: sum(expected_purchases)
  residual_value: sum(residual_value)
checks:
  scores_every_customer:
    description: Everyone in the rf-matrix has a score.
    offenders: |
      with parts as (/* each shard */ select period, count(*) as part from written group by all)
      select
          period,
          (select coalesce(sum(part), 0) from parts where parts.period = building.period) as scored,
          (select sum(customers) from rf_matrix where rf_matrix.period = building.period) as customers
      from building where scored <> customers
