description: >-
  Every sale that counts, from all loads, each once and in its latest version. Lines of one invoice that fall on
  different days, such as a later refund under the same number, stay on their own days.
group: sales
scope: loads
spread: per_customer
keyed: true
is_view: true
grain: [sale_id]
order: invoice_date, source, invoice_id, customer_id, revenue
dimensions: sale customer
columns:
  invoice_id: {type: VARCHAR, description: "The file's invoice number, which other sales may share. Rows without one get an id starting with `row-`."}
  customer_id: {type: VARCHAR, nullable: true, description: Null when the buyer is unknown. Joined ids show as the one that survives.}
  invoice_date: {type: DATE, description: "The day written in the file, or that in `--timezone`."}
  revenue: {type: "DECIMAL(18,6)", description: "The sum of the invoice's lines in the project's currency, unrounded. Returns are negative."}
  is_return: {type: BOOLEAN, description: Whether the revenue is negative.}
  quantity: {type: DOUBLE, nullable: true, description: "Items, where the file gives them."}
  cost: {type: "DECIMAL(18,6)", nullable: true, description: "Cost of the goods, where the file gives it."}
  currency: {type: VARCHAR, nullable: true, description: "The currency of the sale itself, if its file names one."}
  original_amount: {type: "DECIMAL(18,6)", description: The revenue in that currency.}
  rate: {type: DOUBLE, nullable: true, description: "What one unit of it is worth in the project's currency; null if it is that one."}
  source: {type: VARCHAR, description: The `--source` it was loaded with; empty for the unnamed source.}
  load_id: {type: INTEGER, description: The load that this version came from.}
  sale_id: {type: BIGINT, description: Joins it to `invoice_lines`. It may change when a load is taken back.}
  customer_key: {type: UBIGINT, nullable: true, description: A hash of the id; see `customers`.}
figures:
  rows: select count(*) from store.sales where counts_from is not null and ended_by is null
checks:
  revenue_reconciles:
    description: All the money of each file is in the store, as a sale of its own or as the repeat of one.
    offenders: |
      with stored as (/* each shard */
          select load_id, sum(amount) as amount from (
              select load_id, amount from store.sales where not cancelled
              union all select repeats.load_id, amount from store.repeats join store.sales using (sale_id)
              union all select load_id, -lines.amount from store.lines join store.sales using (sale_id) where borrowed
          ) group by load_id
      )
      select file, in_file, stored
      from (select load_id, sum(amount) as in_file from store.statements group by all)
      full join (select load_id, sum(amount) as stored from stored group by all) using (load_id)
      left join store.loads using (load_id)
      where coalesce(in_file, 0) <> coalesce(stored, 0)
