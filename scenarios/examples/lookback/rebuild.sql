SELECT day, campaign, sum(cents) AS cents, CURRENT_TIMESTAMP AS refreshed_at
FROM ad_spend
GROUP BY 1, 2
