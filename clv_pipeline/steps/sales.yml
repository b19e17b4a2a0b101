calendar:
  description: Each day from the first sale to the as-of date, with its period. SQL models take their periods from here.
  group: customers
  scope: as_of
  inputs: [daily_sales]
  grain: [day]
  columns:
    day: {type: DATE, description: The day.}
    period: {type: DATE, description: First day of its period.}
    period_end: {type: DATE, description: Last day of its period.}
    period_number: {type: INTEGER, description: Consecutive periods have consecutive numbers.}
    is_closed: {type: BOOLEAN, description: Whether the as-of date has reached the period's last day.}
  figures:
    closed_periods: count(distinct period) filter (is_closed)
  checks:
    days_are_complete:
      description: No day is missing, and each lies within its period.
      offenders: |
        select day, period, period_end from written
        qualify day not between period and period_end or day - lag(day) over (order by day) > 1

project_currency:
  description: The currency of every amount in the tables.
  group: sales
  scope: loads
  spread: sum_of_parts
  grain: []
  columns:
    currency: {type: VARCHAR, nullable: true, description: "`--currency`, or else the one that the sales name; null if they name none."}
    is_chosen: {type: BOOLEAN, description: Whether it was given with `--currency`.}

exchange_rates:
  description: For each day with a sale in another currency, the latest rate that a `--rates` file gives by then.
  group: sales
  scope: loads
  spread: sum_of_parts
  inputs: [project_currency]
  grain: [currency, day]
  columns:
    currency: {type: VARCHAR, description: The currency of the sale.}
    day: {type: DATE, description: The day of the sale.}
    rate: {type: DOUBLE, min: 0, nullable: true, description: "What one unit is worth in the project's currency; null if the sales have only their own rates."}

events:
  description: The promotions and closures of the `--events` files. A file replaces an earlier one of the same name.
  group: sales
  scope: loads
  grain: [first_day, last_day, name]
  columns:
    first_day: {type: DATE, description: "Its first day, past or planned."}
    last_day: {type: DATE, description: Its last day.}
    name: {type: VARCHAR, description: "A name such as `Closed for refit` makes it a closure. Promotions of one name, figures aside, share an effect."}

spend:
  description: What the `--spend` files say was spent on winning customers. For each day and channel, the latest file counts.
  group: sales
  scope: loads
  grain: [day, channel]
  columns:
    day: {type: DATE, description: "The day, or the first day of a month."}
    channel: {type: VARCHAR, description: "As in the sales, in any letter case."}
    amount: {type: DOUBLE, description: In the project's currency.}

customer_links:
  description: >-
    The ids that count under another id, because they share a person's own e-mail address or phone number, or
    because a `--merge` file says so. Only sales up to the as-of date are used.
  group: sales
  scope: loads
  spread: whole
  grain: [source, customer_id]
  columns:
    source: {type: VARCHAR, nullable: true, description: The source whose sales have the id; null if none has.}
    customer_id: {type: VARCHAR, description: The id as the files give it.}
    same_as: {type: VARCHAR, description: "The customer that it counts as: of the joined ids, that with the earliest sale."}
    reason: {type: VARCHAR, description: "`e-mail`, `phone`, `merge file`, or `another person in this source`."}
  figures:
    customers: count(distinct same_as)
  checks:
    links_end_at_a_customer:
      description: No id counts as one that is itself joined to another.
      offenders: |
        with joined as (from written where reason <> 'another person in this source')
        select one.customer_id, one.same_as, next.same_as as then_as
        from joined as one join joined as next on next.customer_id = one.same_as and next.source is not distinct from one.source
        where next.same_as <> next.customer_id

customer_attributes:
  description: >-
    What the `--customers` files say about each customer; the latest file that lists a customer counts.
    The files' own columns follow the ones listed here.
  group: sales
  scope: loads
  spread: across_customers
  inputs: [customer_links]
  grain: [customer_id]
  extra_columns: true
  dimensions: customer
  columns:
    customer_id: {type: VARCHAR, description: "The customer, who may have no invoice."}
    customer_key: {type: UBIGINT, description: A hash of the id; see `customers`.}
  checks:
    keys_match_the_ids:
      description: Each row has the key that the customer's sales have.
      offenders: |
        select customer_id from written where customer_key <> md5_number_lower(customer_id)
