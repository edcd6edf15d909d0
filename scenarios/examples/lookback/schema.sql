CREATE TABLE ad_spend (
    spend_id INTEGER PRIMARY KEY,
    day      DATE NOT NULL,
    campaign TEXT NOT NULL,
    cents    INTEGER NOT NULL
);
CREATE TABLE daily_spend (
    day          DATE NOT NULL,
    campaign     TEXT NOT NULL,
    cents        INTEGER NOT NULL,
    refreshed_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
);
