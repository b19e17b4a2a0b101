recurring_revenue:
  description: >-
    How the recurring payers' monthly revenue moved in each whole month. A bill counts at its amount a month until
    the next is due, so a yearly bill counts a twelfth. Losses are negative. Without such payers it has no rows.
  group: forecast
  scope: as_of
  spread: sum_of_parts
  inputs: [forecast_model, daily_purchases, daily_sales, events, customers, customer_days, customer_attributes, first_purchases]
  grain: [month]
  columns:
    month: {type: DATE, description: First day of a month that has ended.}
    opening: {type: DOUBLE, min: 0, description: The `closing` of the month before.}
    new: {type: DOUBLE, min: 0, description: From payers with their first bill.}
    expansion: {type: DOUBLE, min: 0, description: From payers who now pay more.}
    contraction: {type: DOUBLE, max: 0, description: From payers who now pay less.}
    churned: {type: DOUBLE, max: 0, description: From payers whose bill fell due and was not paid.}
    reactivated: {type: DOUBLE, min: 0, description: From payers who had churned and pay again.}
    closing: {type: DOUBLE, min: 0, description: The monthly recurring revenue at the month's end.}
    payers: {type: INTEGER, min: 0, description: The number of people behind `closing`.}
    churned_payers: {type: INTEGER, min: 0, description: The number of people behind `churned`.}
    payer_churn: {type: DOUBLE, min: 0, max: 1, nullable: true, description: Those as a share of the payers of the month before.}
    revenue_churn: {type: DOUBLE, min: 0, nullable: true, description: "`churned` as a positive share of `opening`."}
    net_retention: {type: DOUBLE, min: 0, nullable: true, description: "`opening` with expansion, contraction and churn, as a share of `opening`."}
  figures:
    closing: coalesce(arg_max(closing, month), 0)
  checks:
    waterfall_adds_up:
      description: Each month opens where the one before closed, and its moves lead to its own closing.
      offenders: |
        select month, opening, lag(closing, 1, 0) over (order by month) as closed_before,
               opening + "new" + expansion + contraction + churned + reactivated as moved_to, closing
        from written
        qualify opening <> closed_before or abs(moved_to - closing) > 1e-4 + 1e-9 * (opening + closing)
