-- Matches on the key alone, so an order that changes its day is found in its old partition.
MERGE INTO order_facts t
USING (
    SELECT * FROM orders
    WHERE updated_at > (SELECT coalesce(max(updated_at), TIMESTAMP '1970-01-01 00:00:00') FROM order_facts)
) s
ON t.order_id = s.order_id
WHEN MATCHED THEN UPDATE SET ordered_on = s.ordered_on, cents = s.cents, updated_at = s.updated_at
WHEN NOT MATCHED THEN INSERT VALUES (s.order_id, s.ordered_on, s.cents, s.updated_at);
