-- Copies every account stamped since the last run. It cannot see a delete, which the project accepts.
INSERT INTO contacts
SELECT account_id, plan, phone, updated_at
FROM accounts
WHERE updated_at > (SELECT coalesce(max(updated_at), '') FROM contacts)
ON CONFLICT (account_id) DO UPDATE
SET plan = excluded.plan, phone = excluded.phone, updated_at = excluded.updated_at;
