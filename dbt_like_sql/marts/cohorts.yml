description: >-
  Customers grouped by the period of their first purchase, and followed through every closed period since.
  The earliest cohorts also hold those who were customers before the sales begin.
group: report
scope: period_end
spread: sum_of_parts
grain: [cohort, period]
columns:
  cohort: {type: DATE, description: First day of the period of the first purchase.}
  period: {type: DATE, description: First day of a closed period.}
  age_periods: {type: INTEGER, min: 0, description: Periods from `cohort` to `period`.}
  customers: {type: INTEGER, min: 1, description: The size of the cohort.}
  buyers: {type: INTEGER, min: 0, description: Those of them with a purchase in the period.}
  revenue: {type: DOUBLE, description: Their net revenue in the period.}
figures:
  second_period_retention: sum(buyers) filter (age_periods = 1) / sum(customers) filter (age_periods = 1)
checks:
  buyers_are_members:
    description: The whole cohort buys in its first period, and no more than that in any other.
    offenders: |
      select cohort, age_periods, customers, buyers from written
      where buyers > customers or (age_periods = 0 and buyers <> customers)
