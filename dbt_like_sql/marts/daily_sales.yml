description: Totals for each day with an invoice. Its digests tell which periods a load has made stale.
group: sales
scope: loads
spread: sum_of_parts
grain: [day]
columns:
  day: {type: DATE, description: A day with at least one invoice.}
  invoices: {type: BIGINT, min: 1, description: "Invoices, returns included."}
  returns: {type: BIGINT, min: 0, description: Those of them with negative revenue.}
  with_cost: {type: BIGINT, min: 0, description: Those of them that have a cost.}
  customers_without_cost: {type: BIGINT, min: 0, description: Those that have a customer and no cost.}
  revenue: {type: "DECIMAL(38,6)", description: Net revenue.}
  unidentified_revenue: {type: "DECIMAL(38,6)", description: The part of `revenue` that has no customer.}
  margin_so_far: {type: DOUBLE, nullable: true, description: "Profit over revenue, of the sales up to this day that have a cost."}
  digest: {type: VARCHAR, description: Changes whenever the day's invoices do.}
figures:
  revenue: sum(revenue)
  revenue_without_customer: sum(unidentified_revenue)
checks:
  revenue_reconciles:
    description: The days add up to the sales that count.
    offenders: |
      select (select sum(revenue) from written) as days,
             (select sum(part) from (/* each shard */
                 select sum(revenue) as part from sale_versions where ended_by is null)) as invoices
      where days is distinct from invoices
  no_export_is_missing:
    description: >-
      No unusually long stretch without sales lies between two files. Load the missing export;
      if there really were no sales, load the earlier file again with --complete-through.
    severity: warn
    offenders: |
      with files as (
          select first_day, greatest(last_sale, complete_through) as last_day
          from store.statements join store.loads using (load_id)
      ),
      silences as (
          select lag(day) over (order by day) + 1 as first_silent, day - 1 as last_silent,
                 last_silent - first_silent + 1 as days
          from written where invoices > returns and day <= getvariable('covered_through')
      ),
      judged as (
          select *, exists (from files where first_day < first_silent and last_day >= last_silent) as is_covered
          from silences where days is not null
      )
      select first_silent as no_sales_from, last_silent as no_sales_to from judged
      where not is_covered
          and days > greatest(6, (select 3 * quantile_disc(days, 0.95) from judged where is_covered))
