two_stage_attributes:
  description: Which customer attributes the two-stage model may use, and why the others are kept out.
  group: two_stage
  scope: latest_period
  spread: sample
  inputs: [customers, customer_days, counted_days]
  grain: [period, attribute]
  columns:
    attribute: {type: VARCHAR, description: A column of `customers` that some sampled customer has a value in.}
    kind: {type: VARCHAR, description: "number, date or text."}
    is_used: {type: BOOLEAN, description: Whether it is a feature.}
    reason: {type: VARCHAR, description: Why.}
  figures:
    kept_out: count(*) filter (not is_used)

two_stage_samples:
  description: >-
    What the two-stage model learns from: a hash sample of customers, with their features at the reference
    date and what they did from then to the period's end. Postcode-level usage (`postcode_*`) and the
    attributes in use (`attribute_*`, `category_*`) follow the columns listed here. Days and amounts
    count as `counted_days` says.
  group: two_stage
  scope: latest_period
  spread: sample
  inputs: [customers, customer_days, counted_days, large_amounts, two_stage_attributes]
  grain: [period, reference_date, customer_id]
  extra_columns: true
  columns:
    reference_date: {type: DATE, description: The last day that the features see.}
    window_length: {type: VARCHAR, description: "The prediction window: the horizon, or less on a short history."}
    customer_id: {type: VARCHAR, description: A customer with a purchase by the reference date.}
    role: {type: VARCHAR, description: "In stage 1: train or validation (both 1:1), test (the natural rate) or unused."}
    stage_2_role: {type: VARCHAR, description: "In stage 2, which trains and validates on all purchasers outside the test set."}
    purchased: {type: BOOLEAN, description: "Stage 1's target: any purchase in the prediction window."}
    profit: {type: DOUBLE, description: "Stage 2's target: profit in the prediction window, net of returns."}
    first_quantity: {type: DOUBLE, nullable: true, description: Items in the first purchase.}
    first_spending: {type: DOUBLE, min: 0, description: Revenue of the first purchase.}
    recency_days: {type: INTEGER, min: 0, description: Since the last purchase.}
    tenure_days: {type: INTEGER, min: 0, description: Since the first purchase.}
    lifetime_frequency: {type: INTEGER, min: 1, description: Purchases so far.}
    lifetime_spending: {type: DOUBLE, description: Net revenue so far.}
    mean_spending: {type: DOUBLE, description: Net revenue per purchase.}
    frequency_0_1yr: {type: INTEGER, min: 0, description: Purchases in the last year.}
    frequency_1_2yr: {type: INTEGER, min: 0, description: Purchases in the year before that.}
    spending_0_1yr: {type: DOUBLE, description: Net revenue in the last year.}
    spending_1_2yr: {type: DOUBLE, description: Net revenue in the year before that.}
    frequency_last_window: {type: INTEGER, min: 0, description: Purchases in the last `window_length`.}
    spending_last_window: {type: DOUBLE, description: Net revenue in the last `window_length`.}
    profit_last_window: {type: DOUBLE, description: "Profit in the last `window_length`: the naive forecast."}
  figures:
    purchase_rate: avg(purchased::int)
    test_customers: count(*) filter (role = 'test')
  checks:
    no_feature_sees_the_target:
      description: Every sales feature can be recomputed from the sales up to the reference date, for customers without a one-off amount.
      offenders: |
        with windows as (
            select distinct period, reference_date, (reference_date + 1 - window_length::interval)::date as window_ago,
                (reference_date + 1 - interval 1 year)::date as year_ago,
                (reference_date + 1 - interval 2 years)::date as two_years_ago
            from written
        ),
        days as (
            select windows.*, counted.day, counted.margin, counted.ceiling,
                reference_date - (counted.open_days_after - reference.open_days_after) as open_day
            from windows
            join counted_days as counted on counted.period = windows.period and counted.day <= reference_date
            join counted_days as reference on reference.period = windows.period and reference.day = reference_date
        ),
        recomputed as (
            select
                days.period, customer_id, bool_or(abs(revenue) > ceiling) as is_large,
                arg_min_null(quantity, day) filter (revenue > 0) as first_quantity,
                arg_min(revenue, day) filter (revenue > 0)::double as first_spending,
                min(reference_date - open_day) filter (revenue > 0) as recency_days,
                max(reference_date - open_day) filter (revenue > 0) as tenure_days,
                count(*) filter (revenue > 0) as lifetime_frequency,
                sum(revenue)::double as lifetime_spending,
                sum(revenue) / count(*) filter (revenue > 0) as mean_spending,
                count(*) filter (revenue > 0 and open_day >= year_ago) as frequency_0_1yr,
                count(*) filter (revenue > 0 and open_day >= two_years_ago and open_day < year_ago) as frequency_1_2yr,
                sum(revenue) filter (open_day >= year_ago)::double as spending_0_1yr,
                sum(revenue) filter (open_day >= two_years_ago and open_day < year_ago)::double as spending_1_2yr,
                count(*) filter (revenue > 0 and open_day >= window_ago) as frequency_last_window,
                sum(revenue) filter (open_day >= window_ago)::double as spending_last_window,
                sum(coalesce(revenue * margin, profit)) filter (open_day >= window_ago)::double as profit_last_window
            from customer_days join customer_ids using (customer_key) join days using (day)
            where customer_key <= (select max(md5_number_lower(customer_id)) from written)
            group by days.period, customer_id
        ),
        paired as (
            select period, customer_id, unnest(features) as feature, unnest(stored) as stored, unnest(from_sales) as recomputed
            from (
                select period, customer_id,
                    ['first_quantity', 'first_spending', 'recency_days', 'tenure_days', 'lifetime_frequency',
                     'lifetime_spending', 'mean_spending', 'frequency_0_1yr', 'frequency_1_2yr', 'spending_0_1yr',
                     'spending_1_2yr', 'frequency_last_window', 'spending_last_window', 'profit_last_window'] as features,
                    [w.first_quantity, w.first_spending, w.recency_days, w.tenure_days, w.lifetime_frequency,
                     w.lifetime_spending, w.mean_spending, w.frequency_0_1yr, w.frequency_1_2yr, w.spending_0_1yr,
                     w.spending_1_2yr, w.frequency_last_window, w.spending_last_window, w.profit_last_window] as stored,
                    [r.first_quantity, r.first_spending, r.recency_days, r.tenure_days, r.lifetime_frequency,
                     r.lifetime_spending, r.mean_spending, r.frequency_0_1yr, r.frequency_1_2yr, r.spending_0_1yr,
                     r.spending_1_2yr, r.frequency_last_window, r.spending_last_window, r.profit_last_window] as from_sales
                from written as w left join recomputed as r using (period, customer_id)
                where is_large is not true
            )
        )
        from paired where abs(coalesce(stored, 0) - coalesce(recomputed, 0)) > 1e-3 + 1e-9 * abs(coalesce(stored, 0))
    targets_match_the_window:
      description: The targets are the sales from the day after the reference date to the period's end.
      offenders: |
        with sold as (
            select days.period, customer_id, bool_or(sold.revenue > 0) as bought,
                sum(coalesce(sold.revenue * margin, profit) * coalesce(share, 1)) as earned
            from (
                select period, day, margin from counted_days
                join (select distinct period, reference_date from written) using (period) where day > reference_date
            ) as days
            join customer_days as sold using (day)
            join customer_ids using (customer_key)
            left join (select period as seen, customer_key, day, share from large_amounts) as odd
                on (odd.seen, odd.customer_key, odd.day) = (days.period, sold.customer_key, sold.day)
            where sold.customer_key <= (select max(md5_number_lower(customer_id)) from written)
            group by all
        )
        select period, customer_id, purchased, bought, profit, earned
        from written left join sold using (period, customer_id)
        where purchased <> coalesce(bought, false) or abs(profit - coalesce(earned, 0)) > 1e-3 + 1e-9 * abs(profit)
    modelling_sample_is_balanced:
      description: Training and validation each hold as many purchasers as others, which equation 4 relies on.
      offenders: |
        select period, role, count(*) filter (purchased) as purchasers, count(*) filter (not purchased) as others
        from written where role in ('train', 'validation') group by all having purchasers <> others

two_stage_models:
  description: >-
    Each stage's four learners and their four ensembles. The winner is stored as JSON, and scoring reads it
    from here.
  group: two_stage
  scope: latest_period
  spread: sample
  inputs: [two_stage_samples, customers, customer_days, counted_days]
  grain: [period, stage, candidate]
  columns:
    stage: {type: INTEGER, min: 1, max: 2, description: "1: will they buy? 2: log profit, given that they do."}
    candidate: {type: VARCHAR, description: "Boosting with its shrinkage and depth, a network with its units and decay, or the mean of both."}
    validation_ase: {type: DOUBLE, min: 0, description: Average squared error on the validation set.}
    is_winner: {type: BOOLEAN, description: Whether it has the stage's lowest error.}
    transforms: {type: VARCHAR, nullable: true, description: "For a winner: each input and its best transform."}
    correction: {type: DOUBLE, nullable: true, min: 0, description: "For stage 2's winner: what equation 5 is multiplied by to give the right total."}
    model: {type: VARCHAR, nullable: true, description: "For a winner: the fitted stage, as JSON."}
  figures:
    purchase_ase: min(validation_ase) filter (stage = 1)
    log_profit_ase: min(validation_ase) filter (stage = 2)
  checks:
    best_candidate_is_stored:
      description: Each stage has one winner, which has the lowest error and is stored.
      offenders: |
        select period, stage, count(*) filter (is_winner) as winners, min(validation_ase) as lowest,
            min(validation_ase) filter (is_winner and json_valid(model)) as stored
        from written group by all having winners <> 1 or stored is distinct from lowest

two_stage_scores:
  description: >-
    Every customer's expected profit from the day after the period to `window_end`: the probability of a
    purchase times the profit given one.
  group: two_stage
  scope: latest_period
  spread: per_customer
  inputs: [customers, customer_attributes, customer_days, counted_days, two_stage_attributes, two_stage_models]
  keyed: true
  grain: [period, customer_key]
  columns:
    customer_id: {type: VARCHAR, description: A customer with a purchase by the period's end.}
    window_end: {type: DATE, description: "The last day covered: the horizon's, or earlier on a short history."}
    p_purchase: {type: DOUBLE, min: 0, max: 1, description: Probability of at least one purchase (equation 4).}
    conditional_profit: {type: DOUBLE, min: 0, description: "Profit if they do buy (equation 5, corrected)."}
    expected_profit: {type: DOUBLE, min: 0, description: "The product of the two (equation 2), undiscounted."}
    customer_key: {type: UBIGINT, description: A hash of the id; see `customers`.}
  figures:
    expected_buyers: sum(p_purchase)
    expected_profit: sum(expected_profit)
  checks:
    everyone_is_scored:
      description: There is a score for every customer with a purchase by the period's end.
      offenders: |
        select period, (select count(*) from written where written.period = building.period) as scored,
            (select count(*) from customers where first_purchase_date <= period_end) as customers
        from building where scored <> customers

two_stage_test:
  description: The stored model's predictions for the test customers, whom it never saw, beside what they did.
  group: two_stage
  scope: latest_period
  inputs: [two_stage_samples, two_stage_models]
  grain: [period, target, customer_id]
  columns:
    target: {type: VARCHAR, description: purchase (1 or 0) or profit.}
    customer_id: {type: VARCHAR, description: A customer of the test set.}
    predicted: {type: DOUBLE, min: 0, description: From the features at the reference date.}
    actual: {type: DOUBLE, description: In the prediction window.}
    baseline: {type: DOUBLE, description: "The naive forecast: the same as in the window before."}
  checks:
    customers_were_held_out:
      description: Every customer tested has the role `test` in the samples.
      offenders: |
        select period, customer_id from written
        anti join (from two_stage_samples where role = 'test') using (period, customer_id)

two_stage_value_by_attribute:
  description: The two-stage scores by acquisition source, and by every other attribute that the model may use.
  group: two_stage
  scope: latest_period
  spread: whole
  inputs: [customers, two_stage_attributes, two_stage_scores]
  grain: [period, attribute, position]
  columns:
    attribute: {type: VARCHAR, description: A column of `customers`.}
    position: {type: INTEGER, min: 1, description: The order in which to list the values.}
    value: {type: VARCHAR, description: "A value, a range of numbers or a year; (other) for rare ones and (missing) for gaps."}
    customers: {type: INTEGER, min: 1, description: Customers with that value.}
    p_purchase: {type: DOUBLE, min: 0, max: 1, description: Their mean probability of a purchase.}
    expected_profit: {type: DOUBLE, min: 0, description: Their mean expected profit.}
    total_profit: {type: DOUBLE, min: 0, description: Their expected profit together.}
  checks:
    groups_hold_everyone:
      description: Each attribute's groups hold every scored customer once.
      offenders: |
        with parts as (/* each shard */ select period, count(*) as part from two_stage_scores group by all)
        select period, attribute, sum(customers) as grouped, scored
        from written join (select period, sum(part) as scored from parts group by all) using (period)
        group by all having grouped <> scored
