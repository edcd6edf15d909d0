SELECT date(paid_at) AS day, method, sum(weight) AS payments, sum(weight * cents) AS cents
FROM (SELECT DISTINCT change_id, weight, method, paid_at, cents FROM payments)
GROUP BY 1, 2
HAVING sum(weight) <> 0
