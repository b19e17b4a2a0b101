period_clusters:
  description: >-
    Each buyer's K-Means segment in each period, from log recency, frequency and money, and their quintile
    scores. A customer who has bought before and has no row is in state 0.
  group: segments
  scope: every_period
  spread: per_customer
  inputs: [period_rfm, calendar, customer_ids]
  keyed: true
  grain: [period, customer_key]
  columns:
    customer_id: {type: VARCHAR, description: A customer with a purchase in the period.}
    segment: {type: INTEGER, min: 1, description: "1 to k, numbered by rising spend when the segments were founded."}
    previous_segment: {type: INTEGER, min: 0, nullable: true, description: The state one period before; null for a first-time buyer.}
    recency_score: {type: INTEGER, min: 1, max: 5, description: Quintile among the period's buyers; 5 is the most recent.}
    frequency_score: {type: INTEGER, min: 1, max: 5, description: Quintile among the period's buyers; 5 is the most frequent.}
    monetary_score: {type: INTEGER, min: 1, max: 5, description: Quintile among the period's buyers; 5 spent the most.}
    customer_key: {type: UBIGINT, description: A hash of the id; see `customers`.}
  figures:
    new_customers: count(*) - count(previous_segment)
  checks:
    every_buyer_has_a_segment:
      description: Each period has as many customers in segments as it has buyers.
      offenders: |
        select period, buyers, in_segments
        from (select period, count(*) as in_segments from written group by all)
        full join (
            select period, count(*) as buyers from period_rfm semi join building using (period)
            where frequency > 0 group by all
        ) using (period)
        where buyers is distinct from in_segments

segment_elbow:
  description: The elbow curve, on the buyers on whom the segments were founded.
  group: segments
  scope: latest_period
  spread: sample
  inputs: [period_rfm, calendar]
  grain: [period, segments]
  columns:
    segments: {type: INTEGER, min: 1, description: "A candidate k, up to 10 or the number of different buyers."}
    inertia: {type: DOUBLE, min: 0, description: "Mean squared distance to the centroid, in standard deviations of log RFM."}
    explained: {type: DOUBLE, min: 0, max: 1, description: The share of the variation that k segments explain.}
    is_elbow: {type: BOOLEAN, description: Whether the curve bends most here.}
    is_used: {type: BOOLEAN, description: Whether this is the project's k.}
  figures:
    elbow: max(segments) filter (is_elbow)
  checks:
    has_one_elbow:
      description: The curve bends most at one k.
      offenders: |
        select period, count(*) filter (is_elbow) as elbows from written group by period having elbows <> 1

segment_profiles:
  description: >-
    Each segment's name, size and centroid, which is the mean of its customers. A segment without buyers
    keeps its last centroid. State 0 has no centroid; its size is in `segment_forecast`.
  group: segments
  scope: every_period
  spread: sum_of_parts
  inputs: [period_clusters, period_rfm, calendar]
  grain: [period, segment]
  columns:
    segment: {type: INTEGER, min: 1, description: The segment.}
    name: {type: VARCHAR, description: "The centroid in words, beside the period's average buyer."}
    customers: {type: INTEGER, min: 0, description: Buyers in the segment.}
    new_customers: {type: INTEGER, min: 0, description: The number of them whose first purchase is in the period.}
    recency_days: {type: DOUBLE, min: 0, description: Mean days from the last purchase to the period's last day.}
    frequency: {type: DOUBLE, min: 1, description: Mean purchases in the period.}
    monetary: {type: DOUBLE, description: Mean net revenue in the period.}
    profit: {type: DOUBLE, description: Mean profit in the period.}
  figures:
    largest_share: max(customers) / greatest(sum(customers), 1)
  checks:
    names_are_distinct:
      description: No two segments of a period share a name.
      offenders: select period, name, count(*) as segments from written group by all having count(*) > 1
    centroids_are_steady:
      description: >-
        From one period to the next, no segment of 30 or more buyers doubles or halves its orders or its
        money, or moves its recency by a third of a period.
      severity: warn
      offenders: |
        select
            now.period, now.segment,
            round(was.recency_days) || ' to ' || round(now.recency_days) as days,
            round(was.frequency, 1) || ' to ' || round(now.frequency, 1) as orders,
            round(was.monetary, 2) || ' to ' || round(now.monetary, 2) as money
        from written as now
        join calendar on calendar.day = now.period - 1
        join segment_profiles as was on was.period = calendar.period and was.segment = now.segment
        where least(now.customers, was.customers) >= 30 and (
            abs(now.recency_days - was.recency_days) > getvariable('period_days') / 3
            or greatest(now.frequency, was.frequency) > 2 * least(now.frequency, was.frequency)
            or greatest(now.monetary, was.monetary) > 2 * least(now.monetary, was.monetary)
        )

transition_matrix:
  description: >-
    How customers move between states from one period to the next, pooled over all periods so far.
    State 0 is a customer who has bought before but not in the period.
  group: segments
  scope: every_period
  spread: sum_of_parts
  inputs: [period_clusters, calendar]
  grain: [period, from_segment, to_segment]
  columns:
    from_segment: {type: INTEGER, min: 0, description: The state in one period.}
    to_segment: {type: INTEGER, min: 0, description: The state in the next.}
    transitions: {type: BIGINT, min: 0, description: Such moves up to the period.}
    probability: {type: DOUBLE, min: 0, max: 1, description: "Their share of the row. A row without moves borrows the nearest segment's."}
    period_transitions: {type: BIGINT, min: 0, description: Such moves into this period alone.}
  figures:
    buyers_retained: >-
      sum(period_transitions) filter (from_segment > 0 and to_segment > 0)
      / nullif(sum(period_transitions) filter (from_segment > 0), 0)
  checks:
    rows_sum_to_one:
      description: The probabilities out of each state add up to 1.
      offenders: |
        select period, from_segment, sum(probability) as total from written
        group by all having abs(total - 1) > 1e-9

segment_forecast:
  description: >-
    Customers expected in each state over the next six periods. Those known at the period follow the
    transition matrix; those yet to arrive are forecast separately.
  group: segments
  scope: every_period
  spread: sum_of_parts
  inputs: [transition_matrix, period_clusters, calendar]
  grain: [period, steps_ahead, segment]
  columns:
    steps_ahead: {type: INTEGER, min: 1, description: Periods after `period`.}
    segment: {type: INTEGER, min: 0, description: The state; 0 is no purchase in that period.}
    customers_now: {type: INTEGER, min: 0, description: Customers in the state in `period` itself.}
    customers: {type: DOUBLE, min: 0, description: Expected among the customers who had bought by the end of `period`.}
    new_customers: {type: DOUBLE, min: 0, description: "The number of people expected among later arrivals, if they keep coming as they did in `period`."}
  figures:
    buyers_next_period: sum(customers + new_customers) filter (steps_ahead = 1 and segment > 0)
  checks:
    nobody_is_lost:
      description: Every step places all the known customers.
      offenders: |
        select period, steps_ahead, sum(customers_now) as known, round(sum(customers), 2) as placed
        from written group by all having abs(placed - known) > 0.01

segment_value:
  description: What a customer now in each state is worth over the horizon by the Markov chain, and where the chain settles.
  group: segments
  scope: latest_period
  spread: sum_of_parts
  inputs: [
    segment_forecast, segment_profiles, transition_matrix, period_clusters, customer_days, large_amounts, counted_periods
  ]
  grain: [period, segment]
  columns:
    segment: {type: INTEGER, min: 0, description: "The state in `period`; 0 is no purchase."}
    name: {type: VARCHAR, description: The segment's name.}
    customers: {type: INTEGER, min: 0, description: Customers in the state.}
    discounted_revenue: {type: DOUBLE, min: 0, description: "Per customer, over the horizon that follows the period."}
    discounted_profit: {type: DOUBLE, description: "Per customer, over the horizon that follows the period."}
    total_discounted_profit: {type: DOUBLE, description: For all the customers in the state.}
    long_run_share: {type: DOUBLE, min: 0, max: 1, description: The state's share of these customers if the matrix held for ever.}
  figures:
    total_discounted_profit: sum(total_discounted_profit)
  checks:
    shares_sum_to_one:
      description: The chain settles with every customer in some state.
      offenders: |
        select period, round(sum(long_run_share), 4) as total from written group by period having abs(total - 1) > 0.001
