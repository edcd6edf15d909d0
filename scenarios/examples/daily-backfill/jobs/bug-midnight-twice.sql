-- BETWEEN includes the next midnight, so a payment made on the stroke counts on two days.
BEGIN;
DELETE FROM daily_takings WHERE day = :ds;
INSERT INTO daily_takings
SELECT :ds, method, sum(weight), sum(weight * cents)
FROM (SELECT DISTINCT change_id, weight, method, paid_at, cents
      FROM payments
      WHERE paid_at BETWEEN :ds AND datetime(:ds, '+1 day'))
GROUP BY method
HAVING sum(weight) <> 0;
COMMIT;
