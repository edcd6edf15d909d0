CREATE TABLE account_feed (
    arrival    INTEGER PRIMARY KEY AUTOINCREMENT,
    lsn        INTEGER NOT NULL,
    op         TEXT NOT NULL,
    account_id INTEGER NOT NULL,
    plan       TEXT,
    seats      INTEGER,
    CHECK (op = 'd' OR plan IS NOT NULL)
);
CREATE TABLE account_state (account_id INTEGER PRIMARY KEY, lsn INTEGER NOT NULL, op TEXT NOT NULL, plan TEXT, seats INTEGER);
CREATE VIEW accounts AS SELECT account_id, plan, seats FROM account_state WHERE op <> 'd';
CREATE TABLE progress (arrival INTEGER NOT NULL);
INSERT INTO progress VALUES (0);
