-- Two changes to one customer between runs hit the same row twice, and the job fails.
BEGIN;
INSERT INTO customer_state AS s
SELECT DISTINCT customer_id, change_id, status, reason, erased
FROM status_changes
WHERE loaded_at > (SELECT loaded_at FROM progress)
ON CONFLICT (customer_id) DO UPDATE
SET change_id = excluded.change_id, status = excluded.status, reason = excluded.reason, erased = excluded.erased
WHERE excluded.change_id > s.change_id;
UPDATE progress SET loaded_at = coalesce((SELECT max(loaded_at) FROM status_changes), loaded_at);
COMMIT;
