-- The days to refresh are picked in UTC, so an evening ride's own day is not counted again.
BEGIN;
WITH dated AS (
    SELECT *, (started_at AT TIME ZONE 'America/New_York')::date AS day FROM rides
)
INSERT INTO daily_rides
SELECT day, station, count(DISTINCT ride_id)
FROM dated
WHERE day IN (SELECT (started_at AT TIME ZONE 'UTC')::date FROM rides
              WHERE loaded_at > (SELECT loaded_at FROM progress))
GROUP BY 1, 2
ON CONFLICT (day, station) DO UPDATE SET rides = excluded.rides;
UPDATE progress SET loaded_at = coalesce((SELECT max(loaded_at) FROM rides), loaded_at);
COMMIT;
