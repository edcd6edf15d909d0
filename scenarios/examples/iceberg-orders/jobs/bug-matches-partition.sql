-- Matches on the partition column too, to scan less. An order that changes its day is then inserted a second time.
MERGE INTO order_facts t
USING (
    SELECT * FROM orders
    WHERE updated_at > (SELECT coalesce(max(updated_at), TIMESTAMP '1970-01-01 00:00:00') FROM order_facts)
) s
ON t.order_id = s.order_id AND t.ordered_on = s.ordered_on
WHEN MATCHED THEN UPDATE SET cents = s.cents, updated_at = s.updated_at
WHEN NOT MATCHED THEN INSERT VALUES (s.order_id, s.ordered_on, s.cents, s.updated_at);
