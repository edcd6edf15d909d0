-- Days are cut at a fixed five hours behind UTC, so in summer a ride just after midnight counts towards yesterday.
BEGIN;
WITH dated AS (
    SELECT *, (started_at AT TIME ZONE INTERVAL '-05:00')::date AS day FROM rides
)
INSERT INTO daily_rides
SELECT day, station, count(DISTINCT ride_id)
FROM dated
WHERE day IN (SELECT day FROM dated WHERE loaded_at > (SELECT loaded_at FROM progress))
GROUP BY 1, 2
ON CONFLICT (day, station) DO UPDATE SET rides = excluded.rides;
UPDATE progress SET loaded_at = coalesce((SELECT max(loaded_at) FROM rides), loaded_at);
COMMIT;
