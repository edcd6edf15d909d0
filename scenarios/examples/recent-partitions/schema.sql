CREATE TABLE orders (
    order_id   bigint PRIMARY KEY,
    order_date date NOT NULL,
    store      text NOT NULL,
    total      numeric(10, 2) NOT NULL,
    cancelled  boolean NOT NULL,
    updated_at timestamptz NOT NULL
);
CREATE TABLE daily_sales (order_date date NOT NULL, store text NOT NULL, orders bigint NOT NULL, total numeric NOT NULL);
-- The day under which each order was last counted.
CREATE TABLE counted (order_id bigint PRIMARY KEY, order_date date NOT NULL);
CREATE TABLE progress (updated_at timestamptz NOT NULL);
INSERT INTO progress VALUES ('-infinity');
