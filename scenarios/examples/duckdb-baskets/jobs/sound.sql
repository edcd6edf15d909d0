-- Lists each basket that has a new scan afresh.
INSERT OR REPLACE INTO baskets
SELECT basket_id, list(item ORDER BY scanned_at, scan_id), max(loaded_at)
FROM (FROM scans QUALIFY row_number() OVER (PARTITION BY scan_id ORDER BY loaded_at DESC) = 1)
WHERE basket_id IN (SELECT basket_id FROM scans WHERE loaded_at > (SELECT coalesce(max(loaded_at), '-infinity') FROM baskets))
GROUP BY ALL;
