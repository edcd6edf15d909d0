-- A NULL reason is read as "unchanged", so the old reason stays.
BEGIN;
INSERT INTO customer_state AS s
SELECT DISTINCT ON (customer_id) customer_id, change_id, status, reason, erased
FROM status_changes
WHERE loaded_at > (SELECT loaded_at FROM progress)
ORDER BY customer_id, change_id DESC
ON CONFLICT (customer_id) DO UPDATE
SET change_id = excluded.change_id, status = excluded.status, reason = coalesce(excluded.reason, s.reason),
    erased = excluded.erased
WHERE excluded.change_id > s.change_id;
UPDATE progress SET loaded_at = coalesce((SELECT max(loaded_at) FROM status_changes), loaded_at);
COMMIT;
