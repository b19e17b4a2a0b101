description: >-
  Every invoice that counts, from all loads. A later load's version of an invoice replaces the earlier one,
  and cancelled invoices are left out. Lines of one invoice that fall on different days, such as a later
  refund under the same number, stay on their own days.
group: sales
scope: loads
touched_rows: >-
  (source, invoice_id) in (select source, invoice_id from store.sales where load_id > getvariable('built_through'))
grain: [source, invoice_id, invoice_date, customer_id, is_return]
columns:
  invoice_id: {type: VARCHAR, description: "The file's invoice number. Rows without one get an id starting with `row-`."}
  customer_id: {type: VARCHAR, nullable: true, description: Null when the buyer is unknown.}
  invoice_date: {type: DATE, description: The day written in the file.}
  revenue: {type: "DECIMAL(18,6)", description: "The sum of the invoice's lines, unrounded. Returns are negative."}
  is_return: {type: BOOLEAN, description: Whether the revenue is negative.}
  quantity: {type: DOUBLE, nullable: true, description: "Items, where the file gives them."}
  cost: {type: "DECIMAL(18,6)", nullable: true, description: "Cost of the goods, where the file gives it."}
  postcode: {type: VARCHAR, nullable: true, description: As written in the file.}
  country: {type: VARCHAR, nullable: true, description: As written in the file.}
  channel: {type: VARCHAR, nullable: true, description: As written in the file.}
  source: {type: VARCHAR, description: The `--source` it was loaded with; empty for the unnamed source.}
  load_id: {type: INTEGER, description: The load that this version came from.}
figures:
  revenue: sum(revenue)
  revenue_without_customer: sum(revenue) filter (customer_id is null)
checks:
  revenue_reconciles:
    description: Each load's stored revenue equals its file's total, and the latest load counts in full.
    offenders: |
      with in_file as (
          select load_id, file, (reading ->> 'revenue')::decimal(38, 6) as in_file
          from store.loads where kind = 'sales' and not unloaded
      ),
      stored as (select load_id, sum(revenue) as stored from store.sales where not cancelled group by all),
      counted as (select load_id, sum(revenue) as counted from written group by all)
      select file, in_file, stored, counted
      from in_file left join stored using (load_id) left join counted using (load_id)
      where abs(in_file - coalesce(stored, 0)) >= 0.005
          or (load_id = (select max(load_id) from in_file) and abs(in_file - coalesce(counted, 0)) >= 0.005)
