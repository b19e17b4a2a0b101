bgbb_parameters:
  description: The BG/BB model, fitted to the rf-matrix by maximum likelihood, and what it says of the base as a whole.
  group: bgbb
  scope: latest_period
  spread: sum_of_parts
  inputs: [rf_matrix, bgbb_histories, period_rfm, counted_periods]
  grain: [period]
  columns:
    alpha: {type: DOUBLE, min: 0, description: "A living customer's chance of buying in a period is Beta(alpha, beta)."}
    beta: {type: DOUBLE, min: 0, description: See `alpha`.}
    gamma: {type: DOUBLE, min: 0, description: "A living customer's chance of leaving in a period is Beta(gamma, delta)."}
    delta: {type: DOUBLE, min: 0, description: See `gamma`.}
    alpha_se: &error {type: DOUBLE, nullable: true, min: 0, description: "Standard error; null where the data leave the parameter open or push it to a limit."}
    beta_se: *error
    gamma_se: *error
    delta_se: *error
    log_likelihood: {type: DOUBLE, description: At the maximum.}
    converged: {type: BOOLEAN, description: Whether the search ended where the likelihood is flat.}
    dropout_estimable: {type: BOOLEAN, description: "Whether the data tell leaving from buying rarely. If not, P(alive) and DERT are weak evidence."}
    mean_purchase_rate: {type: DOUBLE, min: 0, max: 1, description: alpha / (alpha + beta).}
    mean_dropout_rate: {type: DOUBLE, min: 0, max: 1, description: gamma / (gamma + delta).}
    customers: {type: INTEGER, min: 1, description: Everyone who had bought by the period's end.}
    living_customers: {type: DOUBLE, min: 0, description: How many of them are expected to be alive in the next period.}
    det: {type: DOUBLE, min: 1, description: "A new customer's discounted expected transactions, the first included."}
    mean_profit: {type: DOUBLE, description: "Profit per period with a purchase, over all customers."}
    new_customer_value: {type: DOUBLE, description: "A new customer's lifetime value: `det` times `mean_profit`."}
    typical_profit: {type: DOUBLE, description: What each customer's own profit per period is shrunk towards.}
    typical_weight: {type: DOUBLE, min: 0, description: How many of a customer's own periods `typical_profit` counts for.}
  figures:
    mean_purchase_rate: max(mean_purchase_rate)
    mean_dropout_rate: max(mean_dropout_rate)
    living_customers: max(living_customers)
    new_customer_value: max(new_customer_value)
  checks:
    fits_the_whole_matrix:
      description: The fit covers every customer of `rf_matrix`, and finds no more of them alive than there are.
      offenders: |
        select period, customers, round(living_customers) as living_customers, counted from written
        join (select period, sum(customers) as counted from rf_matrix group by period) using (period)
        where customers <> counted or living_customers > customers * (1 + 1e-9)

bgbb_heterogeneity:
  description: How new customers differ in their chances of buying and of leaving, as histograms of the two beta distributions.
  group: bgbb
  scope: latest_period
  inputs: [bgbb_parameters, counted_periods]
  grain: [period, rate_from]
  columns:
    rate_from: {type: DOUBLE, min: 0, max: 1, description: The lower end of a band of chances per period.}
    rate_to: {type: DOUBLE, min: 0, max: 1, description: Its upper end.}
    purchase_share: {type: DOUBLE, min: 0, max: 1, description: The share of customers whose chance of buying is in the band.}
    dropout_share: {type: DOUBLE, min: 0, max: 1, description: The share whose chance of leaving is in the band.}
  checks:
    shares_sum_to_one:
      description: Each histogram holds all customers.
      offenders: |
        select period, round(sum(purchase_share), 4) as purchase, round(sum(dropout_share), 4) as dropout
        from written group by period having abs(purchase - 1) > 0.001 or abs(dropout - 1) > 0.001

bgbb_cells:
  description: The BG/BB model's predictions for each history in the rf-matrix.
  group: bgbb
  scope: latest_period
  inputs: [rf_matrix, bgbb_parameters, counted_periods]
  grain: [period, x, t_x, n]
  columns:
    x: {type: INTEGER, min: 0, description: "Frequency: periods with a purchase, after that of the first purchase."}
    t_x: {type: INTEGER, min: 0, description: "Recency: which of those periods had the latest purchase; 0 if none."}
    n: {type: INTEGER, min: 0, description: "Periods since that of the first purchase."}
    customers: {type: INTEGER, min: 1, description: Customers with this history.}
    p_alive: {type: DOUBLE, min: 0, max: 1, description: The chance of still being a customer in the next period.}
    p_purchase: {type: DOUBLE, min: 0, max: 1, description: "The chance of any purchase over the horizon, in whole periods."}
    expected_purchases: {type: DOUBLE, min: 0, description: Expected periods with a purchase over that horizon.}
    dert: {type: DOUBLE, min: 0, description: "Discounted expected residual transactions: all future periods with a purchase."}
  checks:
    probabilities_agree:
      description: The chance of a purchase exceeds neither the chance of being alive nor the expected purchases.
      offenders: |
        select period, x, t_x, n, p_purchase, p_alive, expected_purchases from written
        where p_purchase > least(p_alive, expected_purchases) + 1e-9

bgbb_validation:
  description: >-
    The BG/BB model, fitted on sales up to `calibration_end`, against what the customers known by then went
    on to buy. A purchase here is a period with at least one.
  group: bgbb
  scope: latest_period
  spread: sum_of_parts
  inputs: [bgbb_holdout, bgbb_histories, period_rfm, counted_periods]
  grain: [period, breakdown, bucket]
  columns:
    breakdown: {type: VARCHAR, description: "`frequency`, `recency` and `cell` hold means per customer; `period` holds totals."}
    bucket: {type: VARCHAR, description: "x, or t_x, or `x,t_x,n`, or the first day of the period tracked."}
    phase: {type: VARCHAR, description: "`holdout`, or `calibration` for a tracked period that the fit has seen."}
    calibration_end: {type: DATE, description: The last day that the fit has seen.}
    x: {type: INTEGER, nullable: true, min: 0, description: "The bucket's frequency, if it has one."}
    t_x: {type: INTEGER, nullable: true, min: 0, description: "The bucket's recency, if it has one."}
    n: {type: INTEGER, nullable: true, min: 0, description: "The bucket's periods since the first purchase, if it is a cell."}
    customers: {type: INTEGER, min: 1, description: "Customers in the bucket; for a period, those who had joined before it."}
    actual: {type: DOUBLE, min: 0, description: Repeat purchases made.}
    expected: {type: DOUBLE, min: 0, description: "The model's figure: given each history, or for a period, given only when customers joined."}
    naive: {type: DOUBLE, nullable: true, min: 0, description: "Same as last time: each customer keeps their recent rate. Null in calibration."}
    cumulative_actual: {type: DOUBLE, nullable: true, min: 0, description: "The running total of `actual`, for periods."}
    cumulative_expected: {type: DOUBLE, nullable: true, min: 0, description: "The running total of `expected`, for periods."}
  figures:
    holdout_actual: sum(customers * actual) filter (breakdown = 'frequency')
    holdout_expected: sum(customers * expected) filter (breakdown = 'frequency')
    holdout_naive: sum(customers * naive) filter (breakdown = 'frequency')
  checks:
    breakdowns_agree:
      description: Every breakdown adds up to the holdout's purchases.
      offenders: |
        with totals as (
            select period, breakdown, round(sum(actual * if(breakdown = 'period', 1, customers))) as total
            from written where phase = 'holdout' group by all
        )
        from totals join (select period, sum(actual) as purchases from bgbb_holdout group by all) using (period)
        where total <> purchases
    holdout_error:
      description: The holdout's purchases are predicted to within 25%, or to within chance.
      severity: warn
      offenders: |
        select
            period,
            round(sum(customers * actual))::bigint as purchases,
            round(sum(customers * expected))::bigint as predicted,
            round(sum(customers * naive))::bigint as same_as_last_time
        from written where breakdown = 'frequency' group by period
        having abs(predicted - purchases) > greatest(0.25 * purchases, 3 * sqrt(purchases + 1))
