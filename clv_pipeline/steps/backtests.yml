forecast_backtest:
  description: >-
    How the forecast, the BG/BB and two-stage models and a naive baseline did on later sales, when refitted at up to three past
    cut-offs. Nothing is chosen by these results. The window is the horizon, up to a third of the history.
  group: forecast
  scope: month_end
  spread: sample
  # The last two tell it whether those methods are working.
  inputs: [
    customers, customer_days, first_purchases, daily_sales, daily_purchases, events, bgbb_parameters, two_stage_models,
  ]
  grain: [cutoff, model]
  columns:
    cutoff: {type: DATE, description: The first held-out day.}
    window_end: {type: DATE, description: The last held-out day.}
    model: {type: VARCHAR, description: "`forecast`, `bgbb`, `two_stage`, `same_as_last_time`, or the name of one passed to `analyze`."}
    customers: {type: INTEGER, min: 1, description: Those with a purchase before the cut-off.}
    predicted: {type: DOUBLE, min: 0, description: Their forecast revenue in the window.}
    actual: {type: DOUBLE, min: 0, description: "Their revenue in it, net of returns."}
    total_error: {type: DOUBLE, min: -1, description: "Predicted over actual, less 1."}
    rmse: {type: DOUBLE, min: 0, description: Root mean squared error per customer.}
    mae: {type: DOUBLE, min: 0, description: Mean absolute error per customer.}
    gini: {type: DOUBLE, nullable: true, description: "How well customers were ranked: 1 is perfect and 0 is chance. Null if all spent the same."}
    decile_error: {type: DOUBLE, min: 0, description: "The absolute errors of the ten predicted deciles' totals, summed, over `actual`."}
    with_range: {type: INTEGER, min: 0, description: "The tested customers with a positive `revenue_p90`, not scaled up."}
    above_p90: {type: DOUBLE, min: 0, max: 1, nullable: true, description: "The share of those who spent more than it, which should be 0.1."}
    outside_range: {type: DOUBLE, min: 0, max: 1, nullable: true, description: "The share of all customers outside `revenue_p10` to `revenue_p90`, which should be at most 0.2."}
    buyers: {type: DOUBLE, min: 0, description: The customers who bought in the window.}
    expected_buyers: {type: DOUBLE, min: 0, nullable: true, description: The sum of their `p_purchase`.}
    days_off: {type: DOUBLE, min: 0, nullable: true, description: The median days between a buyer's `next_purchase_date` and their next purchase.}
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
        Over all cut-offs, at most 15% of customers spent more than a positive `revenue_p90`, give or take two
        standard errors. Nobody who pays a fixed price does.
      severity: warn
      offenders: |
        select sum(with_range) as tested, round(weighted_avg(above_p90, with_range), 3) as share_above_p90
        from written where with_range > 0 and model = 'forecast'
        having share_above_p90 > 0.15 + 2 * sqrt(0.1 * 0.9 / tested)
    beats_the_baseline:
      description: The forecast's error per customer was no larger than that of "same as last time", over all cut-offs.
      severity: warn
      offenders: |
        select round(avg(rmse) filter (model = 'forecast'), 2) as forecast_rmse,
               round(avg(rmse) filter (model = 'same_as_last_time'), 2) as baseline_rmse
        from written having forecast_rmse > baseline_rmse

revenue_backtest:
  description: >-
    The totals of all revenue, forecast afresh at up to eight past month ends, beside what was then sold.
    These errors size the ranges of the revenue tables.
  group: forecast
  scope: month_end
  spread: sample
  inputs: [customers, customer_days, first_purchases, daily_sales, daily_purchases, events]
  grain: [cutoff, span]
  columns:
    cutoff: {type: DATE, description: The first day that the forecast did not see.}
    span: {type: VARCHAR, description: "`next_month`, `next_quarter` or `horizon`, where it has since ended."}
    first_day: {type: DATE, description: The span's first day.}
    last_day: {type: DATE, description: Its last day.}
    total: {type: DOUBLE, min: 0, description: The forecast of all revenue.}
    total_p10: {type: DOUBLE, min: 0, description: "The low end of its range, sized by the errors known at the cut-off."}
    total_p90: {type: DOUBLE, min: 0, description: The high end.}
    actual: {type: DOUBLE, description: "All revenue of the span, net of returns."}
    naive: {type: DOUBLE, min: 0, description: "The same days a year earlier or, with less than a year of sales, the last three months' pace."}
    error: {type: DOUBLE, min: 0, description: "The standard deviation of the total's log that the model expected, before any sizing."}
  figures:
    quarter_miss: avg(abs(total - actual) / actual) filter (span = 'next_quarter' and actual > 0)
  checks:
    totals_are_close:
      description: The totals of the next quarter and the horizon were within 25% of later sales, on average.
      severity: warn
      offenders: |
        select span, round(sum(abs(total - actual)) / sum(actual), 2) as mean_miss
        from written where span <> 'next_month' group by span having mean_miss > 0.25
