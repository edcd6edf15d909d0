-- A version dated before the customer's current period is taken as old news and skipped.
BEGIN;
CREATE TEMP TABLE touched ON COMMIT DROP AS
SELECT DISTINCT customer_id FROM customer_versions v WHERE loaded_at > (SELECT loaded_at FROM progress)
  AND NOT EXISTS (SELECT FROM customer_history h WHERE h.customer_id = v.customer_id AND h.valid_from > v.effective_on);
DELETE FROM customer_history WHERE customer_id IN (SELECT customer_id FROM touched);
INSERT INTO customer_history
WITH daily AS (
    SELECT DISTINCT ON (customer_id, effective_on) customer_id, tier, city, effective_on
    FROM customer_versions
    WHERE customer_id IN (SELECT customer_id FROM touched)
    ORDER BY customer_id, effective_on, change_id DESC
), compared AS (
    SELECT *, lag(tier) OVER w AS old_tier, lag(city) OVER w AS old_city
    FROM daily
    WINDOW w AS (PARTITION BY customer_id ORDER BY effective_on)
)
SELECT customer_id, tier, city, effective_on AS valid_from,
       lead(effective_on) OVER (PARTITION BY customer_id ORDER BY effective_on) AS valid_to
FROM compared
WHERE old_tier IS NULL OR tier <> old_tier OR city IS DISTINCT FROM old_city;
UPDATE progress SET loaded_at = coalesce((SELECT max(loaded_at) FROM customer_versions), loaded_at);
COMMIT;
