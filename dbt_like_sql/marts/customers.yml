description: >-
  Everyone with an invoice up to the as-of date, with their totals. Attributes come from the `--customers` file, else from
  the first purchase. That file's own columns follow the ones listed here.
group: customers
scope: as_of
spread: per_customer
keyed: true
grain: [customer_id]
shows: attributes
dimensions: customer
columns:
  customer_id: {type: VARCHAR, description: The customer.}
  first_purchase_date: {type: DATE, nullable: true, description: Null for someone who has only returned goods.}
  last_purchase_date: {type: DATE, nullable: true, description: The latest purchase up to the as-of date.}
  purchases: {type: INTEGER, min: 0, description: Days with positive net revenue.}
  revenue: {type: "DECIMAL(38,6)", description: Net revenue up to the as-of date.}
  customer_key: {type: UBIGINT, description: "A hash of the id. Rows are stored in its order, and samples are drawn by it."}
figures:
  purchasers: count(first_purchase_date)
  repeat_purchasers: count(*) filter (purchases > 1)
checks:
  revenue_reconciles:
    description: The customers add up to their days.
    offenders: |
      select (select sum(revenue) from written) as customers, (select sum(revenue) from customer_days) as days
      where customers is distinct from days
