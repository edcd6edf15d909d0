-- New scans go to the end of the list, though one may be late, or sent again.
INSERT INTO baskets
SELECT basket_id, list(item ORDER BY scanned_at, scan_id), max(loaded_at)
FROM scans
WHERE loaded_at > (SELECT coalesce(max(loaded_at), '-infinity') FROM baskets)
GROUP BY ALL
ON CONFLICT DO UPDATE SET items = list_concat(items, excluded.items), loaded_at = excluded.loaded_at;
