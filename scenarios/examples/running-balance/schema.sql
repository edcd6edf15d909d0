CREATE TABLE postings (
    arrival    INTEGER PRIMARY KEY AUTOINCREMENT,
    change_id  INTEGER NOT NULL,
    weight     INTEGER NOT NULL,
    posting_id INTEGER NOT NULL,
    account    TEXT NOT NULL,
    booked_on  DATE NOT NULL,
    cents      INTEGER NOT NULL
);
CREATE TABLE daily_balances (
    account  TEXT NOT NULL,
    day      DATE NOT NULL,
    postings INTEGER NOT NULL,
    net      INTEGER NOT NULL,
    balance  INTEGER,
    PRIMARY KEY (account, day)
);
CREATE TABLE applied (change_id INTEGER PRIMARY KEY);
CREATE TABLE progress (arrival INTEGER NOT NULL);
INSERT INTO progress VALUES (0);
