description: What each customer came for, where the sales name products. It is the largest line of their first purchase.
group: customers
scope: as_of
spread: per_customer
keyed: true
grain: [customer_key]
columns:
  customer_key: {type: UBIGINT, description: A hash of the id; see `customers`.}
  customer_id: {type: VARCHAR, description: The customer.}
  first_product: {type: VARCHAR, nullable: true, description: Its product.}
  first_category: {type: VARCHAR, nullable: true, description: Its category.}
checks:
  only_purchasers:
    description: Each row is of a customer who has made a purchase.
    offenders: from written anti join (from customers where purchases > 0) using (customer_key)
