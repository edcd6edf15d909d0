CREATE TABLE accounts (
    account_id INTEGER PRIMARY KEY,
    plan       TEXT NOT NULL,
    phone      TEXT,
    updated_at TIMESTAMP NOT NULL
);
CREATE TABLE contacts (
    account_id INTEGER PRIMARY KEY,
    plan       TEXT NOT NULL,
    phone      TEXT,
    updated_at TIMESTAMP NOT NULL
);
