-- A phone number that was cleared stays. Accepting deletes does not hide that.
INSERT INTO contacts
SELECT account_id, plan, phone, updated_at
FROM accounts
WHERE updated_at > (SELECT coalesce(max(updated_at), '') FROM contacts)
ON CONFLICT (account_id) DO UPDATE
SET plan = excluded.plan, phone = coalesce(excluded.phone, phone), updated_at = excluded.updated_at;
