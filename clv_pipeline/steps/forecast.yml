forecast_model:
  description: The fitted forecast behind `customer_value`. It is refitted at each month end, on a sample of customers.
  group: forecast
  scope: month_end
  inputs: [customers, customer_days]
  grain: []
  columns:
    fitted_through: {type: DATE, description: "The last day of sales it saw: a month end, or the as-of date within the first month."}
    customers: {type: INTEGER, min: 0, description: The size of the sample.}
    converged: {type: BOOLEAN, description: Whether the searches for the purchase and spend models both converged.}
    model: {type: VARCHAR, description: "Its parameters, seasons and corrections, as JSON."}
  figures:
    customers: max(customers)
  checks:
    fit_converged:
      description: No unconverged fit is used.
      offenders: select fitted_through, customers from written where not converged

customer_value:
  description: >-
    The table to act on: whether each customer is still active, what they will spend over the horizon that
    starts the day after `as_of`, and what all their future purchases are worth.
  group: forecast
  scope: as_of
  inputs: [forecast_model, daily_purchases, calendar, customers, customer_days, period_clusters]
  split_inputs: [customers, customer_days, period_clusters]
  grain: [customer_id]
  order: lifetime_value desc
  columns:
    customer_id: {type: VARCHAR, description: A customer with a purchase by the as-of date.}
    as_of: {type: DATE, description: The last day of sales that the row uses.}
    segment: {type: INTEGER, min: 0, nullable: true, description: "In the latest closed period: 0 without a purchase in it, and null for later arrivals."}
    p_alive: {type: DOUBLE, min: 0, max: 1, description: "The chance of still being a customer. It falls with silence, for one-time buyers too, and is at most 20 times the expected purchases a year."}
    p_purchase: {type: DOUBLE, min: 0, max: 1, description: The chance of at least one purchase in the horizon.}
    expected_purchases: {type: DOUBLE, min: 0, description: "Days with a purchase in the horizon. Where sales are dated by the week, month or year, at most one for each such date."}
    expected_revenue: {type: DOUBLE, min: 0, description: "Over the horizon, net of returns and undiscounted."}
    revenue_p10: {type: DOUBLE, min: 0, description: "Revenue falls below this one time in ten. It is 0 unless `p_purchase` is over 0.9."}
    revenue_p90: {type: DOUBLE, min: 0, description: "Revenue exceeds this one time in ten. It is 0 unless `p_purchase` is over 0.1. Ranges do not add up across customers."}
    expected_profit: {type: DOUBLE, description: "That revenue times the customer's past margin, shrunk towards everybody's. It is negative for one served at a loss."}
    lifetime_value: {type: DOUBLE, description: "All profit of the next 50 years, discounted. It leaves out the past."}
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
        where p_purchase > least(p_alive, expected_purchases)
           or expected_profit > expected_revenue
           or sign(expected_profit) * lifetime_value + 1e-9
              < abs(expected_profit) * pow(1 + getvariable('discount_rate'), -(getvariable('horizon_days') + 7) / 365) * (1 - 1e-9)
    range_agrees:
      description: The range is in order, and each end is positive only where a purchase is likely enough.
      offenders: |
        select customer_id, p_purchase, expected_revenue, revenue_p10, revenue_p90
        from written
        where revenue_p10 > least(revenue_p90, expected_revenue)
           or (revenue_p10 > 0 and p_purchase <= 0.9)
           or (revenue_p90 > 0 and p_purchase <= 0.1)

forecast_backtest:
  description: >-
    How the forecast, its parts and a naive baseline did on later sales, when refitted at up to three past
    cut-offs. Nothing is chosen by these results. The window is the horizon, up to a third of the history.
  group: forecast
  scope: month_end
  inputs: [customers, customer_days]
  grain: [cutoff, model]
  columns:
    cutoff: {type: DATE, description: The first held-out day.}
    window_end: {type: DATE, description: The last held-out day.}
    model: {type: VARCHAR, description: "`forecast`; `seasonal_pareto_nbd`, without its corrections; `pareto_nbd`, without the season too; or `same_as_last_time`."}
    customers: {type: INTEGER, min: 1, description: Those with a purchase before the cut-off.}
    predicted: {type: DOUBLE, min: 0, description: Their forecast revenue in the window.}
    actual: {type: DOUBLE, min: 0, description: "Their revenue in it, net of returns."}
    total_error: {type: DOUBLE, min: -1, description: "Predicted over actual, less 1."}
    rmse: {type: DOUBLE, min: 0, description: Root mean squared error per customer.}
    mae: {type: DOUBLE, min: 0, description: Mean absolute error per customer.}
    gini: {type: DOUBLE, nullable: true, description: "How well customers were ranked: 1 is perfect and 0 is chance. Null if all spent the same."}
    decile_error: {type: DOUBLE, min: 0, description: "The absolute errors of the ten predicted deciles' totals, summed, over `actual`."}
    with_range: {type: INTEGER, min: 0, description: "The tested customers with a positive `revenue_p90`, not scaled up. Only `forecast` has ranges."}
    above_p90: {type: DOUBLE, min: 0, max: 1, nullable: true, description: "The share of those who spent more than it, which should be 0.1."}
    outside_range: {type: DOUBLE, min: 0, max: 1, nullable: true, description: "The share of all customers outside `revenue_p10` to `revenue_p90`, which should be at most 0.2."}
  figures:
    total_error: avg(abs(total_error)) filter (model = 'forecast')
    gini: avg(gini) filter (model = 'forecast')
  checks:
    total_is_close:
      description: The forecast's total was within 25% of later sales, on average over the cut-offs.
      severity: warn
      offenders: |
        select cutoff, round(predicted) as predicted, round(actual) as actual
        from written where model = 'forecast'
        qualify avg(abs(total_error)) over () > 0.25 and abs(total_error) > 0.25
    ranges_hold:
      description: >-
        Over all cut-offs, 5% to 15% of customers spent more than a positive `revenue_p90`, give or take two
        standard errors.
      severity: warn
      offenders: |
        select sum(with_range) as tested, round(weighted_avg(above_p90, with_range), 3) as share_above_p90
        from written where with_range > 0
        having abs(share_above_p90 - 0.1) > 0.05 + 2 * sqrt(0.1 * 0.9 / tested)
    beats_the_baseline:
      description: The forecast's error per customer was no larger than that of "same as last time", over all cut-offs.
      severity: warn
      offenders: |
        select round(avg(rmse) filter (model = 'forecast'), 2) as forecast_rmse,
               round(avg(rmse) filter (model = 'same_as_last_time'), 2) as baseline_rmse
        from written having forecast_rmse > baseline_rmse
