-- Only the days that changed get a new balance, so a backdated posting never reaches the days after it.
BEGIN;
CREATE TEMP TABLE fresh AS
SELECT DISTINCT change_id, weight, account, booked_on, cents
FROM postings
WHERE arrival > (SELECT arrival FROM progress) AND change_id NOT IN (SELECT change_id FROM applied);
INSERT INTO daily_balances (account, day, postings, net)
SELECT account, booked_on, sum(weight), sum(weight * cents) FROM fresh GROUP BY 1, 2
ON CONFLICT (account, day) DO UPDATE
SET postings = postings + excluded.postings, net = net + excluded.net;
DELETE FROM daily_balances WHERE postings = 0;
UPDATE daily_balances AS b
SET balance = (SELECT sum(net) FROM daily_balances e WHERE e.account = b.account AND e.day <= b.day)
WHERE day IN (SELECT booked_on FROM fresh f WHERE f.account = b.account);
INSERT INTO applied SELECT change_id FROM fresh;
UPDATE progress SET arrival = (SELECT coalesce(max(arrival), 0) FROM postings);
DROP TABLE fresh;
COMMIT;
