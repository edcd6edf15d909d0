CREATE TABLE customer_versions (
    change_id    bigint NOT NULL,
    customer_id  integer NOT NULL,
    tier         text NOT NULL,
    city         text,
    effective_on date NOT NULL,
    loaded_at    timestamptz NOT NULL
);
-- A type 2 slowly changing dimension: one row for each period in which a customer stayed the same.
CREATE TABLE customer_history (
    customer_id integer NOT NULL,
    tier        text NOT NULL,
    city        text,
    valid_from  date NOT NULL,
    valid_to    date,
    PRIMARY KEY (customer_id, valid_from)
);
CREATE TABLE progress (loaded_at timestamptz NOT NULL);
INSERT INTO progress VALUES ('-infinity');
