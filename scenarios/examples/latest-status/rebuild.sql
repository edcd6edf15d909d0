SELECT customer_id, status, reason
FROM (SELECT DISTINCT ON (customer_id) * FROM status_changes ORDER BY customer_id, change_id DESC) latest
WHERE NOT erased
