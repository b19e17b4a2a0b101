description: >-
  The rf-matrix as it stood before the holdout, with what each cell went on to buy. The holdout is the
  horizon, up to half the history.
group: bgbb
scope: latest_period
spread: sum_of_parts
grain: [period, x, t_x, n]
columns:
  x: {type: INTEGER, min: 0, description: "Frequency: periods with a purchase, after that of the first purchase."}
  t_x: {type: INTEGER, min: 0, description: "Recency: which of those periods had the latest purchase; 0 if none."}
  n: {type: INTEGER, min: 0, description: "Periods since that of the first purchase."}
  calibration_end: {type: DATE, description: The last day before the holdout.}
  holdout_periods: {type: INTEGER, min: 1, description: The length of the holdout.}
  customers: {type: INTEGER, min: 1, description: Customers with this history at `calibration_end`.}
  actual: {type: INTEGER, min: 0, description: "Their periods with a purchase in the holdout, in total."}
  naive: {type: DOUBLE, min: 0, description: "The same, had they kept the rate of repeat purchases of the last `holdout_periods` before it."}
checks:
  purchases_fit_the_holdout:
    description: No cell bought in more periods than the holdout has.
    offenders: |
      select period, x, t_x, n, customers, actual from written where actual > customers * holdout_periods
