counted_days:
  description: >-
    How the three methods count each day up to the period's end. They follow the forecast's rules for
    closures, for sales without costs, and for one-off amounts.
  group: customers
  scope: latest_period
  spread: sum_of_parts
  inputs: [customer_days, daily_sales, events]
  grain: [period, day]
  columns:
    day: {type: DATE, description: A day from the first sale on.}
    is_open: {type: BOOLEAN, description: "False in a closure or a missing export, which is held against nobody."}
    open_days_after: {type: INTEGER, min: 0, description: The open days from the next day to the period's end.}
    margin: {type: DOUBLE, nullable: true, max: 1, description: "For a day before the first cost: the margin of the sales since."}
    ceiling: {type: DOUBLE, nullable: true, min: 0, description: "The most that a one-off amount counts for; null with under ten customers."}
  checks:
    open_days_add_up:
      description: Each day is followed by as many open days as it says.
      offenders: |
        select period, day, open_days_after,
            count(*) filter (is_open) over (partition by period order by day desc) - is_open::int as counted
        from written qualify counted <> open_days_after

large_amounts:
  description: >-
    The sales and refunds up to the period's end that exceed a fifth of the ceiling. Of a one-off among them,
    such as a legacy or a mistyped invoice, the three methods count only a share.
  group: customers
  scope: latest_period
  spread: per_customer
  inputs: [customer_days, counted_days]
  keyed: true
  grain: [period, customer_key, day]
  columns:
    customer_id: {type: VARCHAR, description: The customer.}
    day: {type: DATE, description: The day of the sale or refund.}
    revenue: {type: DOUBLE, description: The customer's net revenue that day.}
    share: {type: DOUBLE, min: 0, max: 1, description: The part of it that counts; 1 unless it is a one-off.}
    customer_key: {type: UBIGINT, description: A hash of the id; see `customers`.}
  checks:
    nothing_is_cut_below_the_ceiling:
      description: A one-off still counts for at least the ceiling.
      offenders: |
        select period, day, revenue, share from written left join counted_days using (period, day)
        where share < 1 and not coalesce(abs(revenue) * share >= ceiling * (1 - 1e-9), false)
