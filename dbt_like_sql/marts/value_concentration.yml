description: How much of the lifetime value rests on how few customers, in a hundred groups from the most valuable down.
group: report
scope: as_of
spread: whole
grain: [percentile]
columns:
  percentile: {type: INTEGER, min: 1, max: 100, description: "1 is the most valuable. With under 100 customers, some are missing."}
  customers: {type: INTEGER, min: 1, description: Customers in the group.}
  lifetime_value: {type: DOUBLE, description: The sum of their lifetime values.}
  customer_share: {type: DOUBLE, min: 0, max: 1, description: The share of customers in this group and those above it.}
  value_share:
    type: DOUBLE
    nullable: true
    description: Their share of all value. It passes 1 if others are served at a loss, and is null unless the total is positive.
figures:
  top_tenth_share: max(value_share) filter (percentile = 10)
checks:
  matches_customer_value:
    description: The groups add up to `customer_value`.
    offenders: |
      select (select sum(lifetime_value) from written) as groups, sum(part) as customers
      from (/* each shard */ select sum(lifetime_value) as part, sum(abs(lifetime_value)) as size from customer_value)
      having abs(coalesce(groups, 0) - customers) > 1e-9 * sum(size)
