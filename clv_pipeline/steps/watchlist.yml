watchlist:
  description: >-
    Repeat customers and recurring payers who are due, late, shrinking or lost, ranked by the revenue at stake, with
    their status of a week earlier.
  group: forecast
  scope: as_of
  spread: across_customers
  inputs: [
    forecast_model, daily_purchases, daily_sales, events, customer_value,
    customers, customer_days, customer_attributes, first_purchases,
  ]
  grain: [customer_id]
  order: rank
  columns:
    rank: &rank {type: INTEGER, min: 1, description: 1 has the most at risk.}
    customer_id: {type: VARCHAR, description: A customer who needs attention.}
    status: {type: VARCHAR, description: "`due`, `late`, `shrinking` or `lost`."}
    previous_status: {type: VARCHAR, nullable: true, description: Their status by the sales up to seven days earlier. Null if they needed no attention then.}
    value_at_risk: {type: DOUBLE, min: 0, description: "For the late and the shrinking, `usual_revenue` less `expected_revenue`. For the due, one usual purchase. For the lost, the `expected_revenue` that is left."}
    usual_revenue: &usual {type: DOUBLE, min: 0, description: "Over the horizon, at the pace they kept before they fell silent or shrank."}
    expected_revenue: &expected {type: DOUBLE, min: 0, description: "Over the horizon, from `customer_value`."}
    last_purchase_date: &last {type: DATE, description: The latest purchase up to the as-of date.}
    days_since_purchase: &silence {type: INTEGER, min: 0, description: From then to the as-of date.}
    usual_gap_days: &gap {type: DOUBLE, min: 1, description: "The mean gap between their purchases, or a recurring payer's cycle."}
    missed_purchases: &missed {type: DOUBLE, min: 0, description: "Those they would usually have made in the silence, given the business's season and their own. For a recurring payer, the bills missed."}
    p_alive: &alive {type: DOUBLE, min: 0, max: 1, description: "The chance of still being a customer, from `customer_value`."}
  figures:
    customers: count(*)
    changed: count(*) filter (status is distinct from previous_status)
  checks:
    silence_is_true:
      description: Everyone on the list has been silent for as long as it shows.
      offenders: |
        select customer_id, days_since_purchase as listed, getvariable('as_of') - customers.last_purchase_date as actual
        from written left join customers using (customer_id)
        where listed is distinct from actual

win_back:
  description: >-
    The valuable customers whom the watchlist finds late or shrinking, ranked by the revenue at risk. Postcode,
    country, channel and the columns of the `--customers` file follow the ones listed here.
  group: forecast
  scope: as_of
  spread: across_customers
  inputs: [watchlist, customers, customer_attributes]
  grain: [customer_id]
  order: rank
  extra_columns: true
  columns:
    rank: *rank
    customer_id: {type: VARCHAR, description: A repeat customer who has spent at least as much as the median customer.}
    group: {type: VARCHAR, description: "`treated`, or `control` for the one in five to leave alone. It follows from the id, so it never changes."}
    value_at_risk: {type: DOUBLE, min: 0, description: "`usual_revenue` less `expected_revenue`."}
    usual_revenue: *usual
    expected_revenue: *expected
    last_purchase_date: *last
    days_since_purchase: *silence
    usual_gap_days: *gap
    missed_purchases: *missed
    p_alive: *alive
    reason: {type: VARCHAR, description: "`late` or `shrinking`: their status on the watchlist."}
  figures:
    customers: count(*)
    value_at_risk: coalesce(sum(value_at_risk), 0)
  checks:
    nobody_has_bought_since:
      description: Everyone on the list has been silent since the purchase that it shows.
      offenders: |
        select customer_id, written.last_purchase_date as listed, customers.last_purchase_date as actual
        from written left join customers using (customer_id)
        where written.last_purchase_date is distinct from customers.last_purchase_date
