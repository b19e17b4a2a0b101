description: What each load of sales did to the revenue. Sales that a file only repeats are in none of the figures.
group: sales
scope: loads
spread: sum_of_parts
grain: [load_id]
columns:
  load_id: {type: INTEGER, description: "The load's number, as `clv status` lists it."}
  file: {type: VARCHAR, description: What was loaded.}
  added: {type: "DECIMAL(38,6)", description: "New sales and refunds, and the new versions of corrected ones."}
  replaced: {type: "DECIMAL(38,6)", description: The old versions of the sales that it corrected.}
  removed: {type: "DECIMAL(38,6)", description: The sales that it cancelled.}
  revenue_after: {type: "DECIMAL(38,6)", description: "The revenue before it, plus `added`, less `replaced` and `removed`."}
figures:
  revenue: sum(added - replaced - removed)
checks:
  revenue_reconciles:
    description: What the loads added, less what they replaced and removed, is the revenue of the sales that count.
    offenders: |
      select (select coalesce(sum(added - replaced - removed), 0) from written) as ledger,
             (select coalesce(sum(part), 0) from (/* each shard */
                 select sum(revenue) as part from sale_versions where ended_by is null)) as invoices
      where ledger <> invoices
