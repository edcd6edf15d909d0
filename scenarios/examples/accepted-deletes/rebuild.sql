SELECT account_id, plan, phone, updated_at FROM accounts
