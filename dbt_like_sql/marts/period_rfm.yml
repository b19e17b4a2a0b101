description: Recency, frequency and monetary value within each closed period, for customers with any invoice in it.
group: customers
scope: every_period
spread: per_customer
keyed: true
grain: [period, customer_key]
columns:
  customer_id: {type: VARCHAR, description: The customer.}
  recency_days: {type: INTEGER, min: 0, description: "From the period's last purchase (or last invoice, if none) to its last day."}
  frequency: {type: INTEGER, min: 0, description: Purchases in the period; 0 when there were only returns.}
  monetary: {type: "DECIMAL(18,6)", description: Net revenue in the period.}
  profit: {type: "DECIMAL(18,6)", description: Profit in the period.}
  invoices: {type: INTEGER, min: 1, description: "Invoices, returns included."}
  customer_key: {type: UBIGINT, description: A hash of the id; see `customers`.}
figures:
  buyers: count(*) filter (frequency > 0)
  revenue: sum(monetary)
checks:
  revenue_reconciles:
    description: Each period adds up to its invoices that have a customer.
    offenders: |
      with parts as (/* each shard */ select period, sum(monetary) as monetary from written group by all),
      rfm as (select period, sum(monetary) as monetary from parts group by all),
      sold as (
          select period, sum(revenue - unidentified_revenue) as invoices
          from daily_sales join building on day between period and period_end group by all
      )
      select period, monetary, invoices from rfm full join sold using (period)
      where coalesce(monetary, 0) <> coalesce(invoices, 0)
