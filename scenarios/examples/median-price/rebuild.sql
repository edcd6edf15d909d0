SELECT town, n AS listings, avg(price) AS median
FROM (SELECT town, price, row_number() OVER (PARTITION BY town ORDER BY price) AS place,
             count(*) OVER (PARTITION BY town) AS n
      FROM listings
      WHERE NOT withdrawn AND price IS NOT NULL)
WHERE place IN ((n + 1) / 2, (n + 2) / 2)
GROUP BY town, n
