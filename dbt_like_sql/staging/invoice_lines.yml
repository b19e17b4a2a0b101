description: >-
  Every line of every sale that counts. Where an export gives only an order's total, it is shared among the lines
  by their list prices. The columns named with `--keep` follow the ones listed here.
group: sales
scope: loads
spread: per_customer
keyed: true
is_view: true
shows: kept
grain: [sale_id, line]
dimensions: line sale customer
columns:
  invoice_id: {type: VARCHAR, description: As in `invoices`.}
  customer_id: {type: VARCHAR, nullable: true, description: Null when the buyer is unknown.}
  invoice_date: {type: DATE, description: The day of its sale.}
  revenue: {type: "DECIMAL(18,6)", description: "Unrounded. Returns and discounts are negative."}
  quantity: {type: DOUBLE, nullable: true, description: "Items, where the file gives them."}
  cost: {type: "DECIMAL(18,6)", nullable: true, description: "Cost of the goods, where the file gives it."}
  currency: {type: VARCHAR, nullable: true, description: "The currency of the sale itself, if its file names one."}
  original_amount: {type: "DECIMAL(18,6)", description: The revenue in that currency.}
  source: {type: VARCHAR, description: The `--source` it was loaded with; empty for the unnamed source.}
  sale_id: {type: BIGINT, description: Its row of `invoices`.}
  line: {type: BIGINT, description: Orders the lines of a sale as the file did.}
figures:
  rows: select coalesce(sum(lines), 0) from store.sales where counts_from is not null and ended_by is null
checks:
  revenue_reconciles:
    description: The stored lines add up to the stored sales, in number and in money.
    offenders: |
      select (select (count(*), coalesce(sum(amount), 0)) from store.lines) as lines,
             (select (coalesce(sum(lines), 0), coalesce(sum(amount), 0)) from store.sales) as sales
      where lines <> sales
