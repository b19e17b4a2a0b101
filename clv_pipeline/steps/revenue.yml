revenue_by_month:
  description: >-
    The revenue expected in each calendar month of the horizon, or part of one. Errors partly cancel, so the
    bounds add up neither over parts nor over months: `revenue_totals` has those of longer spans.
  group: forecast
  scope: as_of
  spread: sum_of_parts
  inputs: [revenue_model, revenue_backtest, customer_value]
  grain: [first_day]
  columns: &stretch
    first_day: {type: DATE, description: The first day forecast. It is never before the day after the as-of date.}
    last_day: {type: DATE, description: The last day forecast. It is never after the horizon's end.}
    existing_customers: &existing {type: DOUBLE, min: 0, description: Forecast revenue from the customers in `customer_value`.}
    new_customers: &new {type: DOUBLE, min: 0, description: "Money, not people: the revenue from those first seen after the as-of date, repeat purchases included."}
    unidentified: &unidentified {type: DOUBLE, min: 0, description: From sales without a customer.}
    total: {type: DOUBLE, min: 0, description: "The three parts together, net of returns."}
    total_p10: &low {type: DOUBLE, min: 0, description: There is a 10% chance of less.}
    total_p90: &high {type: DOUBLE, min: 0, description: There is a 10% chance of more.}
    existing_customers_p10: *low
    existing_customers_p90: *high
    new_customers_p10: *low
    new_customers_p90: *high
    unidentified_p10: *low
    unidentified_p90: *high
  checks: &reconciled
    matches_customer_value:
      description: The existing customers' part adds up to the expected revenue in `customer_value`.
      offenders: |
        select (select coalesce(sum(existing_customers), 0) from written) as forecast,
               (select coalesce(sum(part), 0) from (/* each shard */
                   select sum(expected_revenue) as part from customer_value)) as by_customer
        where abs(forecast - by_customer) > 1e-9 * by_customer
    parts_add_up:
      description: The total is the sum of the parts, and lies within its bounds.
      offenders: |
        select first_day, existing_customers, new_customers, unidentified, total, total_p10, total_p90 from written
        where abs(existing_customers + new_customers + unidentified - total) > 1e-9 * total
           or total not between total_p10 - 1e-9 and total_p90 + 1e-9

revenue_forecast:
  description: >-
    The revenue expected in each period of the horizon, or part of one. Errors partly cancel, so the bounds add
    up neither over parts nor over periods: `revenue_totals` has those of longer spans.
  group: forecast
  scope: as_of
  spread: sum_of_parts
  inputs: [revenue_model, revenue_backtest, customer_value]
  grain: [period]
  columns:
    <<: *stretch
    period: {type: DATE, description: "First day of the period, which may have begun already."}
  checks: *reconciled

revenue_totals:
  description: The revenue expected over the horizon, in the next whole quarter and in the fiscal year, with ranges.
  group: forecast
  scope: as_of
  spread: sum_of_parts
  inputs: [revenue_model, revenue_backtest, customer_value, daily_sales]
  grain: [span]
  columns:
    span: {type: VARCHAR, description: "`horizon`; `this_quarter`, while one has begun but not ended; `next_quarter`, the first that has not begun; or the `fiscal_year` that holds the day after the as-of date."}
    first_day: {type: DATE, description: The span's first day. Quarters and years count from `year_start`.}
    last_day: {type: DATE, description: "Its last day, which may be beyond the horizon."}
    actual: {type: DOUBLE, description: The revenue loaded for its days up to the as-of date.}
    existing_customers: *existing
    new_customers: *new
    unidentified: *unidentified
    total: {type: DOUBLE, description: The actual revenue plus the three forecast parts.}
    total_p10: {type: DOUBLE, description: There is a 10% chance of less.}
    total_p90: {type: DOUBLE, description: There is a 10% chance of more.}
  figures:
    horizon: max(total) filter (span = 'horizon')
    fiscal_year: max(total) filter (span = 'fiscal_year')
  checks:
    parts_add_up:
      description: The total is the actual revenue plus the parts, and lies within its bounds.
      offenders: |
        select span, actual, existing_customers + new_customers + unidentified as forecast, total, total_p10, total_p90
        from written
        where abs(actual + forecast - total) > 1e-9 * (abs(actual) + forecast) or total not between total_p10 - 1e-9 and total_p90 + 1e-9

revenue_bridge:
  description: From the revenue of the horizon's dates a year earlier to its forecast, step by step.
  group: forecast
  scope: as_of
  spread: sum_of_parts
  inputs: [revenue_model, revenue_totals, customer_value, customers, customer_days, daily_sales]
  grain: [position]
  columns:
    position: {type: INTEGER, min: 1, description: The order of the steps.}
    step: {type: VARCHAR, description: "`before`, then `lapsed_customers`, `spend_per_customer`, `returning_customers`, `prices`, `new_customers` and `unidentified`, which add up to `forecast`."}
    revenue: {type: DOUBLE, description: "The total, on the first and last row. Between them it is the change."}
  checks:
    steps_add_up:
      description: The earlier revenue and the steps add up to the forecast.
      offenders: |
        select sum(revenue) filter (step <> 'forecast') as steps, sum(revenue) filter (step = 'forecast') as forecast
        from written having abs(steps - forecast) > 1e-6 * sum(abs(revenue))
