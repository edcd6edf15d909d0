-- Reads only past the highest log position stored, so a change that arrives out of order is lost.
BEGIN;
INSERT INTO account_state AS s
SELECT account_id, lsn, op, plan, seats
FROM (SELECT *, row_number() OVER (PARTITION BY account_id ORDER BY lsn DESC) AS age
      FROM account_feed
      WHERE lsn > (SELECT coalesce(max(lsn), -1) FROM account_state))
WHERE age = 1
ON CONFLICT (account_id) DO UPDATE
SET lsn = excluded.lsn, op = excluded.op, plan = excluded.plan, seats = excluded.seats
WHERE excluded.lsn > s.lsn;
COMMIT;
