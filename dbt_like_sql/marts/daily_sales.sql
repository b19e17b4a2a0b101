-- Hashing twice keeps values that swap places between two invoices from cancelling out.
with products as (/* each shard */
    select invoice_date as day, sum(hash(hash(customer_key, revenue, {{ each('line', 'NAME') }}))) as digest
    from {{ ref('invoice_lines') }}
    where product is not null or category is not null
    group by day
),

parts as (/* each shard */
    select
        invoice_date as day,
        count(*) as invoices,
        count(*) filter (is_return) as returns,
        count(cost) as with_cost,
        count(customer_key) filter (cost is null) as customers_without_cost,
        sum(revenue) as revenue,
        coalesce(sum(revenue) filter (customer_key is null), 0) as unidentified_revenue,
        sum(cost) filter (revenue > 0) as cost,
        sum(revenue) filter (revenue > 0 and cost is not null) as costed_revenue,
        sum(hash(hash(customer_key, revenue, quantity, cost, {{ each('sale customer', 'NAME') }}))) as digest
    from {{ ref('invoices') }}
    group by day
),

days as (
    select day, sum(columns(* exclude (day))) from (from parts union all by name from products) group by day
)

select
    * exclude (cost, costed_revenue),
    1 - sum(cost) over so_far / sum(costed_revenue) over so_far as margin_so_far
from days
window so_far as (order by day)
order by day
