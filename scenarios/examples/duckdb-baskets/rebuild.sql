SELECT basket_id, list(item ORDER BY scanned_at, scan_id) AS items, max(loaded_at) AS loaded_at
FROM (FROM scans QUALIFY row_number() OVER (PARTITION BY scan_id ORDER BY loaded_at DESC) = 1)
GROUP BY ALL
