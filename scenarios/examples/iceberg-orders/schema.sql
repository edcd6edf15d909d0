CREATE TABLE orders (order_id bigint NOT NULL, ordered_on date NOT NULL, cents integer, updated_at timestamp(6) NOT NULL);

CREATE TABLE order_facts (order_id bigint, ordered_on date, cents integer, updated_at timestamp(6))
WITH (partitioning = ARRAY['ordered_on']);
