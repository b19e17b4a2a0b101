description: >-
  Each closed period's buyers as new, retained or reactivated, and the buyers of the period before who lapsed, in
  people and in money. The first periods' new customers include those who were customers before the sales begin.
group: report
scope: period_end
spread: sum_of_parts
grain: [period]
columns:
  period: {type: DATE, description: First day of a closed period.}
  new_customers: {type: INTEGER, min: 0, description: The number of people whose first purchase is in the period.}
  retained_customers: {type: INTEGER, min: 0, description: Those who bought in it and in the period before.}
  reactivated_customers: {type: INTEGER, min: 0, description: "Those who bought in it and earlier, but not in the period before."}
  lapsed_customers: {type: INTEGER, min: 0, description: "Those who bought in the period before, but not in this one."}
  retention_rate: {type: DOUBLE, min: 0, max: 1, nullable: true, description: The retained as a share of the buyers of the period before.}
  new_revenue: {type: "DECIMAL(38,6)", description: The new customers' net revenue in the period.}
  retained_revenue: {type: "DECIMAL(38,6)", description: That of the retained.}
  reactivated_revenue: {type: "DECIMAL(38,6)", description: That of the reactivated.}
  lapsed_revenue: {type: "DECIMAL(38,6)", description: What the lapsed spent in the period before.}
  retained_revenue_before: {type: "DECIMAL(38,6)", description: What the retained spent in the period before.}
  other_refunds: {type: "DECIMAL(38,6)", max: 0, description: Refunds to customers with no purchase in the period.}
  unidentified_revenue: {type: "DECIMAL(38,6)", description: Sales without a customer.}
  revenue: {type: "DECIMAL(38,6)", description: "All the period's net revenue: new, retained, reactivated, other refunds and unidentified."}
figures:
  retention_rate: arg_max(retention_rate, period)
checks:
  people_reconcile:
    description: A period's buyers are new, retained or reactivated, and in the next period they are retained or lapsed.
    offenders: |
      select period, coalesce(counted, 0) as buyers, new_customers + retained_customers + reactivated_customers as came,
             lead(retained_customers + lapsed_customers) over (order by period) as went
      from written
      left join (
          select period, sum(part) as counted
          from (/* each shard */ select period, count(*) as part from period_rfm where frequency > 0 group by all)
          group by all
      ) using (period)
      qualify came <> buyers or went <> buyers
  money_reconciles:
    description: The parts add up to the period's sales, and the buyers' revenue is accounted for in the next period.
    offenders: |
      with sold as (select period, sum(revenue) as sales from daily_sales join calendar using (day) group by all)
      select period, coalesce(sales, 0) as sold, revenue, new_revenue + retained_revenue + reactivated_revenue as came,
             lead(retained_revenue_before + lapsed_revenue) over (order by period) as went
      from written left join sold using (period)
      qualify revenue <> coalesce(sales, 0) or came + other_refunds + unidentified_revenue <> revenue or went <> came
