WITH daily AS (
    SELECT DISTINCT ON (customer_id, effective_on) customer_id, tier, city, effective_on
    FROM customer_versions
    ORDER BY customer_id, effective_on, change_id DESC
), compared AS (
    SELECT *, lag(tier) OVER w AS old_tier, lag(city) OVER w AS old_city
    FROM daily
    WINDOW w AS (PARTITION BY customer_id ORDER BY effective_on)
)
SELECT customer_id, tier, city, effective_on AS valid_from,
       lead(effective_on) OVER (PARTITION BY customer_id ORDER BY effective_on) AS valid_to
FROM compared
WHERE old_tier IS NULL OR tier <> old_tier OR city IS DISTINCT FROM old_city
