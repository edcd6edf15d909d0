-- Listings with no price are filtered out too early, so one that loses its price keeps the old one.
BEGIN;
CREATE TEMP TABLE fresh AS
SELECT * FROM listings WHERE updated_at > (SELECT updated_at FROM progress) AND price IS NOT NULL;
CREATE TEMP TABLE touched AS
SELECT town FROM fresh UNION SELECT town FROM prices WHERE listing_id IN (SELECT listing_id FROM fresh);
DELETE FROM prices WHERE listing_id IN (SELECT listing_id FROM fresh);
INSERT INTO prices SELECT listing_id, town, price FROM fresh WHERE NOT withdrawn AND price IS NOT NULL;
DELETE FROM median_prices WHERE town IN touched;
INSERT INTO median_prices
SELECT town, n, avg(price)
FROM (SELECT town, price, row_number() OVER (PARTITION BY town ORDER BY price) AS place,
             count(*) OVER (PARTITION BY town) AS n
      FROM (SELECT town, price FROM prices WHERE town IN touched))
WHERE place IN ((n + 1) / 2, (n + 2) / 2)
GROUP BY town, n;
UPDATE progress SET updated_at = coalesce((SELECT max(updated_at) FROM fresh), updated_at);
DROP TABLE fresh;
DROP TABLE touched;
COMMIT;
