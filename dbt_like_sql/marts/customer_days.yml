description: >-
  Each customer's invoices netted by day, up to the as-of date. A day with positive revenue is a purchase,
  so an order cancelled the same day is none.
group: customers
scope: as_of
spread: per_customer
touched_rows: day > getvariable('built_through')
keyed: true
grain: [customer_key, day]
columns:
  customer_key: {type: UBIGINT, description: "A hash of the id. Rows are stored in its order, but for the latest days, and samples are drawn by it."}
  customer_id: {type: VARCHAR, description: The customer.}
  day: {type: DATE, description: A day with at least one invoice.}
  period: {type: DATE, description: "First day of the day's period, which may still be open."}
  revenue: {type: "DECIMAL(18,6)", description: Net of that day's returns.}
  profit: {type: "DECIMAL(18,6)", description: "Revenue less cost, or where no cost is given, revenue times `--margin` or else `daily_sales.margin_so_far`."}
  quantity: {type: DOUBLE, nullable: true, description: "Items, net of returns, where the files give them."}
  invoices: {type: INTEGER, min: 1, description: "Invoices, returns included."}
  plan: {type: VARCHAR, nullable: true, description: The subscription that was billed that day.}
figures:
  purchases: count(*) filter (revenue > 0)
checks:
  revenue_reconciles:
    description: The days add up to the invoices that have a customer.
    offenders: |
      select
          (select coalesce(sum(part), 0) from (/* each shard */ select sum(revenue) as part from written)) as days,
          (select coalesce(sum(revenue - unidentified_revenue), 0) from daily_sales where day <= getvariable('as_of')) as invoices
      where days <> invoices
