CREATE SCHEMA raw;
CREATE TABLE raw.orders (
    order_id   bigint PRIMARY KEY,
    ordered_on date NOT NULL,
    coupon     text,
    total      numeric(10, 2) NOT NULL,
    updated_at timestamptz NOT NULL
);
