-- Everything from the named day on is cleared, so a backfill wipes the days after it.
BEGIN;
DELETE FROM daily_takings WHERE day >= :ds;
INSERT INTO daily_takings
SELECT :ds, method, sum(weight), sum(weight * cents)
FROM (SELECT DISTINCT change_id, weight, method, paid_at, cents
      FROM payments
      WHERE paid_at >= :ds AND paid_at < date(:ds, '+1 day'))
GROUP BY method
HAVING sum(weight) <> 0;
COMMIT;
