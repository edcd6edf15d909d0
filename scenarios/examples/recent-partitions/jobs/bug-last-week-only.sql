-- Changes more than a week behind the newest stored day are ignored.
BEGIN;
CREATE TEMP TABLE fresh ON COMMIT DROP AS
SELECT * FROM orders WHERE updated_at > (SELECT updated_at FROM progress)
  AND order_date >= (SELECT coalesce(max(order_date) - 7, '-infinity') FROM daily_sales);
CREATE TEMP TABLE days ON COMMIT DROP AS
SELECT order_date FROM fresh
UNION
SELECT c.order_date FROM counted c JOIN fresh USING (order_id);
DELETE FROM daily_sales WHERE order_date IN (SELECT order_date FROM days);
INSERT INTO daily_sales
SELECT order_date, store, count(*), sum(total)
FROM orders
WHERE NOT cancelled AND order_date IN (SELECT order_date FROM days)
GROUP BY 1, 2;
INSERT INTO counted SELECT order_id, order_date FROM fresh
ON CONFLICT (order_id) DO UPDATE SET order_date = excluded.order_date;
UPDATE progress SET updated_at = coalesce((SELECT max(updated_at) FROM fresh), updated_at);
COMMIT;
