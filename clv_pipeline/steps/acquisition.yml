acquisition:
  description: >-
    What a new customer is worth, first purchase included, at the prices of the year ahead. Those first seen early in
    the sales are left out, groups are compared at equal ages and seasons, and small ones are drawn towards the rest.
  group: forecast
  scope: as_of
  spread: sum_of_parts
  inputs: [forecast_model, customers, customer_days, first_purchases, daily_sales, daily_purchases, events, calendar, spend]
  grain: [dimension, value]
  order: dimension, if(dimension = 'cohort', 0, -first_year_value)
  columns:
    dimension: {type: VARCHAR, description: "`all`, `channel`, `country`, `first_category`, `first_product` or `cohort`."}
    value: {type: VARCHAR, description: "The group. A cohort is a period's first day. Countries, categories and products of under ten customers are together in `(other)`."}
    customers: {type: INTEGER, min: 1, description: The new customers that the row is measured on.}
    first_purchase: {type: DOUBLE, description: The mean value of their first purchase.}
    first_year_value: {type: DOUBLE, description: "Per customer over 365 days from the first purchase, undiscounted."}
    first_year_value_p10: &low {type: DOUBLE, description: There is a 10% chance that the true mean is lower.}
    first_year_value_p90: &high {type: DOUBLE, description: There is a 10% chance that the true mean is higher.}
    lifetime_value: {type: DOUBLE, description: "Per customer over 50 years, discounted to the first purchase."}
    lifetime_value_p10: *low
    lifetime_value_p90: *high
    is_profit: {type: BOOLEAN, description: "Whether a cost or margin is known. If not, the values, the payback and the ceiling are of revenue."}
    cac_ceiling: {type: DOUBLE, min: 0, description: "The most to pay for one such customer: the low end of `first_year_value`, so that nine times in ten it is back within a year."}
    spend: {type: DOUBLE, nullable: true, description: "From `--spend`, for `all` and for channels, in the whole months that both it and the sales cover."}
    won: {type: INTEGER, min: 0, nullable: true, description: The customers who first bought in those months.}
    cac: {type: DOUBLE, nullable: true, description: "The cost of winning one: `spend` over `won`."}
    payback_months: {type: DOUBLE, min: 0, nullable: true, description: "Until a customer has brought in `cac`, undiscounted. It is 0 if the first purchase does, and null if they never do."}
    value_by_month: {type: "DOUBLE[]", description: "The payback curve: what one has brought in after 0, 1, and so on to 36 months."}
  figures:
    lifetime_value: max(lifetime_value) filter (dimension = 'all')
  checks:
    groups_are_among_all:
      description: No dimension has more new customers than there are, and the cohorts have them all.
      offenders: |
        select dimension, sum(customers) as in_groups, (select customers from written where dimension = 'all') as in_all
        from written group by dimension having in_groups > in_all or (dimension = 'cohort' and in_groups < in_all)
