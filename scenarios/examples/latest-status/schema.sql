CREATE TABLE status_changes (
    change_id   bigint NOT NULL,
    customer_id integer NOT NULL,
    status      text NOT NULL,
    reason      text,
    erased      boolean NOT NULL,
    loaded_at   timestamptz NOT NULL
);
CREATE TABLE customer_state (
    customer_id integer PRIMARY KEY,
    change_id   bigint NOT NULL,
    status      text NOT NULL,
    reason      text,
    erased      boolean NOT NULL
);
CREATE VIEW latest_status AS SELECT customer_id, status, reason FROM customer_state WHERE NOT erased;
CREATE TABLE progress (loaded_at timestamptz NOT NULL);
INSERT INTO progress VALUES ('-infinity');
