revenue_model:
  description: The day-by-day projection behind the revenue tables, and a new customer's spending by age.
  group: forecast
  scope: as_of
  inputs: [forecast_model, daily_purchases, customer_value, customers, customer_days, daily_sales, calendar]
  grain: []
  columns:
    projected_through: {type: DATE, description: "The end of the horizon, next quarter or fiscal year, whichever is last."}
    new_from: {type: DATE, nullable: true, description: Those first seen before this day may not be new. Null when nobody has bought.}
    model: {type: VARCHAR, description: "Each part's daily revenue and doubt, as JSON."}

revenue_by_month:
  description: >-
    The revenue expected in each calendar month of the horizon, or part of one. Errors partly cancel, so the
    bounds add up neither over parts nor over months: `revenue_totals` has those of longer spans.
  group: forecast
  scope: as_of
  inputs: [revenue_model]
  grain: [first_day]
  columns: &stretch
    first_day: {type: DATE, description: The first day forecast. It is never before the day after the as-of date.}
    last_day: {type: DATE, description: The last day forecast. It is never after the horizon's end.}
    existing_customers: &existing {type: DOUBLE, min: 0, description: Forecast revenue from the customers in `customer_value`.}
    new_customers: &new {type: DOUBLE, min: 0, description: "From those first seen after the as-of date, repeat purchases included."}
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
               (select coalesce(sum(expected_revenue), 0) from customer_value) as by_customer
        where abs(forecast - by_customer) > 1e-9 * by_customer
    parts_add_up:
      description: The total is the sum of the parts, and lies within its bounds.
      offenders: |
        select first_day, existing_customers, new_customers, unidentified, total, total_p10, total_p90 from written
        where abs(existing_customers + new_customers + unidentified - total) > 1e-9 * total
           or total not between total_p10 and total_p90

revenue_forecast:
  description: >-
    The revenue expected in each period of the horizon, or part of one. Errors partly cancel, so the bounds add
    up neither over parts nor over periods: `revenue_totals` has those of longer spans.
  group: forecast
  scope: as_of
  inputs: [revenue_model]
  grain: [period]
  columns:
    <<: *stretch
    period: {type: DATE, description: "First day of the period, which may have begun already."}
  checks: *reconciled

revenue_totals:
  description: The revenue expected over the horizon, in the next whole quarter and in the fiscal year, with ranges.
  group: forecast
  scope: as_of
  inputs: [revenue_model, daily_sales]
  grain: [span]
  columns:
    span: {type: VARCHAR, description: "`horizon`, `next_quarter`, or the `fiscal_year` that holds the day after the as-of date."}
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
        where abs(actual + forecast - total) > 1e-9 * (abs(actual) + forecast) or total not between total_p10 and total_p90

new_customer_value:
  description: >-
    What a new customer is worth, first purchase included, overall and by acquisition source. Customers first
    seen early in the sales are left out, and sources are compared at equal ages.
  group: forecast
  scope: as_of
  inputs: [revenue_model, forecast_model, daily_purchases, customers, customer_days]
  grain: [channel]
  order: channel is not null, lifetime_value desc
  columns:
    channel: {type: VARCHAR, nullable: true, description: "The acquisition source. Null on the row for all new customers, with a source or without."}
    customers: {type: INTEGER, min: 1, description: The new customers that the row is measured on.}
    first_purchase: {type: DOUBLE, description: The mean value of their first purchase.}
    first_year_value: {type: DOUBLE, description: "Per customer over 365 days from the first purchase, undiscounted."}
    first_year_value_p10: &mean_low {type: DOUBLE, description: There is a 10% chance that the true mean is lower.}
    first_year_value_p90: &mean_high {type: DOUBLE, description: There is a 10% chance that the true mean is higher.}
    lifetime_value: {type: DOUBLE, description: "Per customer over 50 years, discounted to the first purchase."}
    lifetime_value_p10: *mean_low
    lifetime_value_p90: *mean_high
    is_profit: {type: BOOLEAN, description: "Whether a cost or margin is known. If so, the values are profit and a ceiling on acquisition cost. If not, they are revenue."}
  figures:
    lifetime_value: max(lifetime_value) filter (channel is null)
  checks:
    values_are_within_bounds:
      description: Each value lies within its own bounds.
      offenders: |
        select channel, first_year_value, lifetime_value from written
        where first_year_value not between first_year_value_p10 and first_year_value_p90
           or lifetime_value not between lifetime_value_p10 and lifetime_value_p90
