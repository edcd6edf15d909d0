SELECT order_date, store, count(*) AS orders, sum(total) AS total
FROM orders
WHERE NOT cancelled
GROUP BY 1, 2
