forecast_log:
  description: >-
    The totals of every forecast that was published up to the as-of date, and how each is doing against the
    sales since. It is the one table that depends on the project's past runs.
  group: forecast
  scope: as_of
  spread: sum_of_parts
  inputs: [customer_value, revenue_by_month, daily_sales]
  grain: [forecast_id]
  columns:
    forecast_id: {type: INTEGER, description: Later forecasts have higher numbers.}
    published_at: {type: TIMESTAMP, description: "When its run built it, by the machine's clock."}
    is_current: {type: BOOLEAN, description: Whether this is the forecast now in `customer_value`.}
    as_of: {type: DATE, description: The last day of sales that it saw.}
    horizon_end: {type: DATE, description: The last day that it covers.}
    customers: {type: BIGINT, min: 0, description: Customers with a purchase by `as_of`.}
    active_customers: {type: DOUBLE, min: 0, description: The sum of their `p_alive`.}
    expected_revenue: {type: DOUBLE, min: 0, description: From those customers over the horizon.}
    lifetime_value: {type: DOUBLE, description: The sum of their lifetime values.}
    total_revenue: {type: DOUBLE, min: 0, description: "Over the horizon, with new customers and sales without a customer."}
    compared_through: {type: DATE, nullable: true, description: The end of its last month that has since passed; null if none has.}
    forecast_so_far: {type: DOUBLE, nullable: true, description: The part of `total_revenue` that was due by then.}
    actual_so_far: {type: DOUBLE, nullable: true, description: The net revenue of the same days.}
  checks:
    current_forecast_is_logged:
      description: One row is current, and it has the totals of `customer_value`.
      offenders: |
        select count(*) as current_rows, max(customers) as customers from written where is_current
        having count(*) <> 1
            or max(customers) <> (select sum(part) from (/* each shard */ select count(*) as part from customer_value))

forecast_change:
  description: Why the horizon's total has moved since the last forecast with an earlier as-of date. It is empty until there is one.
  group: forecast
  scope: as_of
  inputs: [forecast_log, revenue_by_month]
  grain: [position]
  columns:
    position: {type: INTEGER, min: 1, description: The order of the steps.}
    step: {type: VARCHAR, description: "`before`, then `days_passed`, `days_added` and `revised`, which add up to `forecast`. Months that both forecasts cover in part are shared out by their days."}
    revenue: {type: DOUBLE, description: "The total, on the first and last row. Between them it is the change."}
    since: {type: DATE, description: The earlier forecast's as-of date.}
  checks:
    steps_add_up:
      description: The earlier total and the steps add up to the current one.
      offenders: |
        select sum(revenue) filter (step <> 'forecast') as steps, sum(revenue) filter (step = 'forecast') as forecast
        from written having abs(steps - forecast) > 1e-6 * sum(abs(revenue))
