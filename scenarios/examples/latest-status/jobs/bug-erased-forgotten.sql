-- Erased customers are forgotten, so an old batch sent again brings one back.
BEGIN;
INSERT INTO customer_state AS s
SELECT DISTINCT ON (customer_id) customer_id, change_id, status, reason, erased
FROM status_changes
WHERE loaded_at > (SELECT loaded_at FROM progress)
ORDER BY customer_id, change_id DESC
ON CONFLICT (customer_id) DO UPDATE
SET change_id = excluded.change_id, status = excluded.status, reason = excluded.reason, erased = excluded.erased
WHERE excluded.change_id > s.change_id;
DELETE FROM customer_state WHERE erased;
UPDATE progress SET loaded_at = coalesce((SELECT max(loaded_at) FROM status_changes), loaded_at);
COMMIT;
