-- Replaces everything from three days before today, or before the newest stored day if that is earlier.
BEGIN;
CREATE TEMP TABLE lookback AS
SELECT coalesce(date(min(max(day), CURRENT_DATE), '-3 days'), '0001-01-01') AS since FROM daily_spend;
DELETE FROM daily_spend WHERE day >= (SELECT since FROM lookback);
INSERT INTO daily_spend (day, campaign, cents)
SELECT day, campaign, sum(cents) FROM ad_spend WHERE day >= (SELECT since FROM lookback) GROUP BY 1, 2;
DROP TABLE lookback;
COMMIT;
