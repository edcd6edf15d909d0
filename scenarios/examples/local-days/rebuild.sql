SELECT started_at::date AS day, station, count(DISTINCT ride_id) AS rides
FROM rides
GROUP BY 1, 2
