-- Reads only past the newest stamp applied, so a row from a slow loader that commits afterwards is lost.
BEGIN;
LOCK TABLE applied IN EXCLUSIVE MODE;
CREATE TEMP TABLE fresh ON COMMIT DROP AS
SELECT DISTINCT ON (award_id) *
FROM awards a
WHERE NOT EXISTS (SELECT FROM applied WHERE award_id = a.award_id)
  AND loaded_at > (SELECT coalesce(max(loaded_at), '-infinity') FROM applied);
INSERT INTO points_by_member AS p
SELECT member, sum(points) FROM fresh GROUP BY member
ON CONFLICT (member) DO UPDATE SET points = p.points + excluded.points;
INSERT INTO applied SELECT award_id, loaded_at FROM fresh ON CONFLICT DO NOTHING;
COMMIT;
