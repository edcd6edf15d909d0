-- No lock: two runs at once both see the same new awards, and both add them.
BEGIN;
CREATE TEMP TABLE fresh ON COMMIT DROP AS
SELECT DISTINCT ON (award_id) *
FROM awards a
WHERE NOT EXISTS (SELECT FROM applied WHERE award_id = a.award_id);
INSERT INTO points_by_member AS p
SELECT member, sum(points) FROM fresh GROUP BY member
ON CONFLICT (member) DO UPDATE SET points = p.points + excluded.points;
INSERT INTO applied SELECT award_id, loaded_at FROM fresh ON CONFLICT DO NOTHING;
COMMIT;
