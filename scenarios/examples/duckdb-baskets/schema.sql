CREATE TABLE scans (
    scan_id    BIGINT NOT NULL,
    basket_id  INTEGER NOT NULL,
    item       VARCHAR NOT NULL,
    scanned_at TIMESTAMP NOT NULL,
    loaded_at  TIMESTAMP NOT NULL
);
CREATE TABLE baskets (basket_id INTEGER PRIMARY KEY, items VARCHAR[], loaded_at TIMESTAMP);
