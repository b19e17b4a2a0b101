description: Every version of a sale that counts or once counted, in the project's currency. It shows what a load replaced or removed.
group: sales
scope: loads
spread: per_customer
is_view: true
grain: [sale_id]
dimensions: sale customer
columns:
  sale_id: {type: BIGINT, description: This version.}
  load_id: {type: INTEGER, description: The load that it came from.}
  source: {type: VARCHAR, description: As in `invoices`.}
  invoice_id: {type: VARCHAR, nullable: true, description: The file's invoice number.}
  buyer: {type: INTEGER, nullable: true, description: See `buyer_keys`.}
  invoice_date: {type: DATE, description: As in `invoices`.}
  revenue: {type: "DECIMAL(18,6)", description: As in `invoices`.}
  quantity: {type: DOUBLE, nullable: true, description: As in `invoices`.}
  cost: {type: "DECIMAL(18,6)", nullable: true, description: As in `invoices`.}
  currency: {type: VARCHAR, nullable: true, description: As in `invoices`.}
  original_amount: {type: "DECIMAL(18,6)", description: As in `invoices`.}
  rate: {type: DOUBLE, nullable: true, description: As in `invoices`.}
  counts_from: {type: INTEGER, description: The load from which it counted.}
  ended_by: {type: INTEGER, nullable: true, description: The load that ended it; null while it counts.}
  ended_as: {type: VARCHAR, nullable: true, description: "`replaced`, `removed`, or `repeated` if its money lives on in a fuller version."}
figures:
  rows: select count(counts_from) from store.sales
checks:
  endings_are_recorded:
    description: A version that has ended says how, and by which load. That is no earlier load than it counted from.
    offenders: |
      select sale_id, counts_from, ended_by, ended_as
      from store.sales
      where (ended_by is null) <> (ended_as is null) or ended_by < counts_from
