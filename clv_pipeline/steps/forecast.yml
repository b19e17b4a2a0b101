forecast_model:
  description: The fitted forecast behind `customer_value`. It is refitted at each month end, on a sample of customers.
  group: forecast
  scope: month_end
  spread: sample
  inputs: [customers, customer_days, first_purchases, daily_sales, daily_purchases, events]
  grain: []
  columns:
    fitted_through: {type: DATE, description: "The last day of sales it saw: a month end, or the as-of date within the first month."}
    customers: {type: INTEGER, min: 0, description: The size of the sample.}
    converged: {type: BOOLEAN, description: Whether the searches for all its parameters converged.}
    model: {type: VARCHAR, description: "Its parameters, seasons and corrections, as JSON."}
  figures:
    customers: max(customers)

model_parameters:
  description: The forecast's fitted parameters, with 80% intervals. A factor of 1 has no effect.
  group: forecast
  scope: month_end
  inputs: [forecast_model]
  grain: [name]
  order: position
  columns:
    position: {type: INTEGER, min: 1, description: "The order to read them in: shoppers' purchases, their amounts, then each billing cycle."}
    name: {type: VARCHAR, description: "Such as `purchases_a_year`, `monthly_alpha`, or `leaving: channel = social`. The page on the forecast defines each."}
    value: {type: DOUBLE, min: 0, description: Its most likely value.}
    low: {type: DOUBLE, min: 0, description: There is a 10% chance that it is lower.}
    high: {type: DOUBLE, min: 0, description: There is a 10% chance that it is higher.}
  checks:
    search_converged:
      description: The search for the parameters reached their best values.
      severity: warn
      offenders: select fitted_through, customers from forecast_model where not converged

revenue_model:
  description: The day-by-day projection behind the revenue tables, which also reconciles the customers' forecast with the total's own course.
  group: forecast
  scope: as_of
  spread: sample
  inputs: [forecast_model, customers, customer_days, first_purchases, daily_sales, daily_purchases, events]
  grain: []
  columns:
    projected_through: {type: DATE, description: "The end of the horizon or of the third fiscal year after this one, whichever is later."}
    model: {type: VARCHAR, description: "Each part's daily revenue and its errors, as JSON."}

customer_value:
  description: >-
    The table to act on: whether each customer is still active, what they will spend over the horizon that
    starts the day after `as_of`, and what all their future purchases are worth.
  group: forecast
  scope: as_of
  spread: per_customer
  inputs: [
    forecast_model, revenue_model, daily_sales, daily_purchases, events, calendar,
    customers, customer_days, customer_attributes, first_purchases, period_clusters, segment_profiles,
  ]
  grain: [customer_id]
  order: lifetime_value desc
  columns:
    customer_id: {type: VARCHAR, description: A customer with a purchase by the as-of date.}
    as_of: {type: DATE, description: The last day of sales that the row uses.}
    segment: {type: INTEGER, min: 0, nullable: true, description: "In the latest closed period: 0 without a purchase in it, and null for later arrivals."}
    segment_name: {type: VARCHAR, nullable: true, description: "That segment's name. A recurring payer is named by their cycle instead, as in `Monthly payers`, `Late monthly payers` or `Former monthly payers`."}
    p_alive: {type: DOUBLE, min: 0, max: 1, description: "The chance of still being a customer: for a shopper, of ever buying again, and for a recurring payer, of not having cancelled."}
    p_purchase: {type: DOUBLE, min: 0, max: 1, description: The chance of at least one purchase in the horizon.}
    expected_purchases: {type: DOUBLE, min: 0, description: "Days with a purchase in the horizon, or for a recurring payer, the bills that they will pay."}
    expected_revenue: {type: DOUBLE, min: 0, description: "Over the horizon, net of returns and undiscounted."}
    revenue_p10: {type: DOUBLE, min: 0, description: "Revenue falls below this one time in ten. It is 0 unless `p_purchase` is over 0.9."}
    revenue_p90: {type: DOUBLE, min: 0, description: "Revenue exceeds this one time in ten. It is 0 unless `p_purchase` is over 0.1. Ranges do not add up across customers."}
    expected_profit: {type: DOUBLE, description: "That revenue times the customer's past margin, shrunk towards everybody's. It is negative for one served at a loss. Without costs or `--margin` it is only revenue; see `valued_in`."}
    lifetime_value: {type: DOUBLE, description: "All profit of the next 50 years, discounted. It leaves out the past."}
    is_recurring: {type: BOOLEAN, description: "Whether they pay, or paid, on a schedule."}
    next_purchase_date: {type: DATE, nullable: true, description: "A recurring payer's next bill, or the day by which a shopper who buys in the horizon is as likely as not to have done so. Null for an id that was given up."}
    valued_in: {type: VARCHAR, description: "What `expected_profit` and `lifetime_value` hold: `profit`, or `revenue` when neither costs nor `--margin` were given."}
  figures:
    active_customers: sum(p_alive)
    expected_buyers: sum(p_purchase)
    expected_revenue: sum(expected_revenue)
    lifetime_value: sum(lifetime_value)
  checks:
    every_purchaser_has_a_row:
      description: The rows are exactly the customers with a purchase by the as-of date.
      offenders: |
        select customer_id, if(as_of is null, 'has no row', 'has no purchase') as fault
        from written
        full join (select customer_id, first_purchase_date from customers where first_purchase_date is not null) using (customer_id)
        where as_of is null or first_purchase_date is null
    columns_agree:
      description: >-
        Buying is no likelier than being active or than the expected purchases allow, profit is within revenue,
        and lifetime value covers the horizon's profit, discounted.
      offenders: |
        select customer_id, p_alive, p_purchase, expected_purchases, expected_revenue, expected_profit, lifetime_value
        from written
        where p_purchase > least(p_alive, expected_purchases) + 1e-12
           or expected_profit > expected_revenue
           or next_purchase_date <= as_of
           or sign(expected_profit) * lifetime_value + 1e-9
              < abs(expected_profit) * pow(1 + getvariable('discount_rate'), -(getvariable('horizon_days') + 7) / 365) * (1 - 1e-6)
    range_agrees:
      description: The range is in order, and each end is positive only where a purchase is likely enough.
      offenders: |
        select customer_id, p_purchase, expected_revenue, revenue_p10, revenue_p90
        from written
        where revenue_p10 > revenue_p90
           or (revenue_p10 > 0 and p_purchase <= 0.9)
           or (revenue_p90 > 0 and p_purchase <= 0.1)

customer_value_history:
  description: Each customer's forecast as it stood at the period's end. It equals `customer_value` of a run as of that day.
  group: forecast
  scope: latest_period
  spread: per_customer
  inputs: [customer_value, customers, customer_days, first_purchases, daily_sales, daily_purchases, events]
  keyed: true
  grain: [period, customer_key]
  columns:
    customer_key: {type: UBIGINT, description: A hash of the id; see `customers`.}
    customer_id: {type: VARCHAR, description: A customer with a purchase by the period's end.}
    p_alive: {type: DOUBLE, min: 0, max: 1, description: As in `customer_value`.}
    p_purchase: {type: DOUBLE, min: 0, max: 1, description: Over the horizon after the period.}
    expected_revenue: {type: DOUBLE, min: 0, description: Over that horizon.}
    lifetime_value: {type: DOUBLE, description: Discounted to the period's end.}
  figures:
    expected_revenue: sum(expected_revenue)
    lifetime_value: sum(lifetime_value)
  checks:
    every_purchaser_has_a_row:
      description: There are as many rows as customers who had bought by the period's end.
      offenders: |
        select period, (select count(*) from written where written.period = building.period) as found,
               (select count(*) from customers where first_purchase_date <= period_end) as purchasers
        from building where found <> purchasers
