description: "`counted_days` by period, for the methods that count in periods."
group: customers
scope: latest_period
grain: [period, past_period]
columns:
  past_period: {type: DATE, description: "First day of this period, or of an earlier one."}
  past_period_end: {type: DATE, description: Its last day.}
  is_open: {type: BOOLEAN, description: "False if the business was closed for most of it. It then gave no chance to buy."}
  margin: {type: DOUBLE, nullable: true, max: 1, description: "If it began before the first cost: the margin that stands in for its own."}
  periods_ago: {type: INTEGER, min: 0, description: 0 for the period itself.}
checks:
  reaches_the_period:
    description: The last row is the period itself.
    offenders: |
      select period, max(past_period) as last from written group by period having last <> period
