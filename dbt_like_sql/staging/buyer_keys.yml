description: The customer behind each buyer in the store. Sales name their buyer by an integer, so a new link changes none of them.
group: sales
scope: loads
spread: per_customer
grain: [buyer]
columns:
  buyer: {type: INTEGER, description: An id with one set of contact details. Its number depends on the order of the loads.}
  customer_key: {type: UBIGINT, description: A hash of the customer's id; see `customers`.}
checks:
  every_buyer_has_a_key:
    description: No sale loses its customer on the way to `invoices`.
    offenders: |
      select customer_id from store.buyers anti join written using (buyer)
