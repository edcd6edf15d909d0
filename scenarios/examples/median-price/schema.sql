CREATE TABLE listings (
    listing_id INTEGER PRIMARY KEY,
    town       TEXT NOT NULL,
    price      INTEGER,  -- NULL is "price on request"
    withdrawn  BOOLEAN NOT NULL,
    updated_at TIMESTAMP NOT NULL
);
CREATE TABLE prices (listing_id INTEGER PRIMARY KEY, town TEXT NOT NULL, price INTEGER);
CREATE TABLE median_prices (town TEXT PRIMARY KEY, listings INTEGER NOT NULL, median REAL);
CREATE TABLE progress (updated_at TEXT NOT NULL);
INSERT INTO progress VALUES ('');
