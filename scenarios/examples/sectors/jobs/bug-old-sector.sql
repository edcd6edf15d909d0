-- A company that is already counted keeps its old sector when it is reclassified.
BEGIN;
CREATE TEMP TABLE changed AS
SELECT "Symbol" AS symbol, "GICS Sector" AS sector, removed FROM companies
WHERE updated_at > (SELECT updated_at FROM progress);
CREATE TEMP TABLE touched AS
SELECT sector FROM changed UNION SELECT sector FROM counted WHERE symbol IN (SELECT symbol FROM changed);
DELETE FROM counted WHERE symbol IN (SELECT symbol FROM changed WHERE removed);
INSERT OR IGNORE INTO counted SELECT symbol, sector FROM changed WHERE NOT removed;
DELETE FROM companies_by_sector WHERE sector IN touched;
INSERT INTO companies_by_sector SELECT sector, count(*) FROM counted WHERE sector IN touched GROUP BY sector;
UPDATE progress SET updated_at = (SELECT coalesce(max(updated_at), '') FROM companies);
COMMIT;
