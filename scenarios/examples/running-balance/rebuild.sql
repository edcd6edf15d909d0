SELECT account, booked_on AS day, sum(weight) AS postings, sum(weight * cents) AS net,
       sum(sum(weight * cents)) OVER (PARTITION BY account ORDER BY booked_on) AS balance
FROM (SELECT DISTINCT change_id, weight, account, booked_on, cents FROM postings)
GROUP BY account, booked_on
HAVING sum(weight) <> 0
