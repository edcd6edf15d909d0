-- What the shop sends. A batch of sales may come twice.
CREATE TABLE customers (
    customer_id integer PRIMARY KEY,
    name        text NOT NULL,
    region      text NOT NULL,
    updated_at  timestamptz NOT NULL
);
CREATE TABLE sale_events (
    batch_id    integer NOT NULL,
    sale_id     bigint NOT NULL,
    customer_id integer NOT NULL REFERENCES customers,
    sold_on     date NOT NULL,
    amount      numeric(12, 2) NOT NULL,
    loaded_at   timestamptz NOT NULL
);

-- What the nightly job keeps.
CREATE TABLE stg_sales (
    sale_id     bigint NOT NULL,
    customer_id integer NOT NULL,
    sold_on     date NOT NULL,
    amount      numeric(12, 2) NOT NULL
);
CREATE INDEX ON stg_sales (sale_id);
CREATE TABLE dim_customer (
    customer_sk bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer_id integer NOT NULL UNIQUE,
    name        text NOT NULL,
    region      text NOT NULL
);
CREATE TABLE fact_sales (
    day         date,
    customer_sk bigint REFERENCES dim_customer,
    sales       bigint NOT NULL,
    amount      numeric(14, 2) NOT NULL,
    PRIMARY KEY (day, customer_sk)
);
CREATE TABLE daily_revenue (day date PRIMARY KEY, sales bigint NOT NULL, amount numeric(14, 2) NOT NULL);
CREATE TABLE region_revenue (month date, region text, amount numeric(14, 2) NOT NULL, PRIMARY KEY (month, region));
CREATE TABLE progress (customers_read timestamptz NOT NULL, sales_read timestamptz NOT NULL);
INSERT INTO progress VALUES ('-infinity', '-infinity');

-- What the old rebuild makes.
CREATE SCHEMA rebuilt;
CREATE TABLE rebuilt.stg_sales (LIKE stg_sales);
CREATE TABLE rebuilt.dim_customer (customer_sk bigint, customer_id integer, name text, region text);
CREATE TABLE rebuilt.fact_sales (LIKE fact_sales);
CREATE TABLE rebuilt.daily_revenue (LIKE daily_revenue);
CREATE TABLE rebuilt.region_revenue (LIKE region_revenue);
