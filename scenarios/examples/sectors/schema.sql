CREATE TABLE companies (
    "Symbol"                TEXT PRIMARY KEY,
    "Security"              TEXT NOT NULL,
    "GICS Sector"           TEXT NOT NULL,
    "GICS Sub-Industry"     TEXT,
    "Headquarters Location" TEXT,
    "Date added"            TEXT,
    "CIK"                   INTEGER,
    "Founded"               TEXT,
    removed                 BOOLEAN NOT NULL,
    updated_at              TIMESTAMP NOT NULL
);
CREATE TABLE counted (symbol TEXT PRIMARY KEY, sector TEXT NOT NULL);
CREATE TABLE companies_by_sector (sector TEXT PRIMARY KEY, companies INTEGER NOT NULL);
CREATE TABLE progress (updated_at TEXT NOT NULL);
INSERT INTO progress VALUES ('');
