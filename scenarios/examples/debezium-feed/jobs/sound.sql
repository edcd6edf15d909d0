-- Reads in order of arrival and keeps each account's highest log position, deletes included.
BEGIN;
INSERT INTO account_state AS s
SELECT account_id, lsn, op, plan, seats
FROM (SELECT *, row_number() OVER (PARTITION BY account_id ORDER BY lsn DESC) AS age
      FROM account_feed
      WHERE arrival > (SELECT arrival FROM progress))
WHERE age = 1
ON CONFLICT (account_id) DO UPDATE
SET lsn = excluded.lsn, op = excluded.op, plan = excluded.plan, seats = excluded.seats
WHERE excluded.lsn > s.lsn;
UPDATE progress SET arrival = (SELECT coalesce(max(arrival), 0) FROM account_feed);
COMMIT;
