SELECT account_id, plan, seats
FROM (SELECT *, row_number() OVER (PARTITION BY account_id ORDER BY lsn DESC) AS age FROM account_feed)
WHERE age = 1 AND op <> 'd'
