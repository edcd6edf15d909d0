CREATE PROCEDURE nightly() LANGUAGE plpgsql AS $$
DECLARE
    was progress := (SELECT progress FROM progress);
    days date[];
    months date[];
BEGIN
    INSERT INTO dim_customer (customer_id, name, region)
    SELECT customer_id, name, region FROM customers WHERE updated_at > was.customers_read
    ON CONFLICT (customer_id) DO UPDATE SET name = excluded.name, region = excluded.region;

    INSERT INTO stg_sales
    SELECT DISTINCT sale_id, customer_id, sold_on, amount
    FROM sale_events e
    WHERE loaded_at > was.sales_read AND NOT EXISTS (SELECT FROM stg_sales s WHERE s.sale_id = e.sale_id);

    days := ARRAY(SELECT DISTINCT sold_on FROM sale_events WHERE loaded_at > was.sales_read);
    DELETE FROM fact_sales WHERE day = ANY (days);
    INSERT INTO fact_sales
    SELECT sold_on, customer_sk, count(*), sum(amount)
    FROM stg_sales JOIN dim_customer USING (customer_id)
    WHERE sold_on = ANY (days)
    GROUP BY 1, 2;

    DELETE FROM daily_revenue WHERE day = ANY (days);
    INSERT INTO daily_revenue SELECT day, sum(sales), sum(amount) FROM fact_sales WHERE day = ANY (days) GROUP BY 1;

    -- A customer who changes region takes their past sales along.
    months := ARRAY(SELECT DISTINCT date_trunc('month', day)::date
                    FROM fact_sales JOIN dim_customer USING (customer_sk) JOIN customers USING (customer_id)
                    WHERE day = ANY (days) OR updated_at > was.customers_read);
    DELETE FROM region_revenue WHERE month = ANY (months);
    INSERT INTO region_revenue
    SELECT date_trunc('month', day)::date, region, sum(amount)
    FROM fact_sales JOIN dim_customer USING (customer_sk)
    WHERE date_trunc('month', day)::date = ANY (months)
    GROUP BY 1, 2;

    UPDATE progress SET customers_read = coalesce((SELECT max(updated_at) FROM customers), customers_read),
                        sales_read = coalesce((SELECT max(loaded_at) FROM sale_events), sales_read);
END $$;

CREATE PROCEDURE full_rebuild() LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM rebuilt.stg_sales;
    INSERT INTO rebuilt.stg_sales SELECT DISTINCT sale_id, customer_id, sold_on, amount FROM sale_events;

    DELETE FROM rebuilt.dim_customer;
    INSERT INTO rebuilt.dim_customer
    SELECT row_number() OVER (ORDER BY name, customer_id), customer_id, name, region FROM customers;

    DELETE FROM rebuilt.fact_sales;
    INSERT INTO rebuilt.fact_sales
    SELECT sold_on, customer_sk, count(*), sum(amount)
    FROM rebuilt.stg_sales JOIN rebuilt.dim_customer USING (customer_id)
    GROUP BY 1, 2;

    DELETE FROM rebuilt.daily_revenue;
    INSERT INTO rebuilt.daily_revenue SELECT day, sum(sales), sum(amount) FROM rebuilt.fact_sales GROUP BY 1;

    DELETE FROM rebuilt.region_revenue;
    INSERT INTO rebuilt.region_revenue
    SELECT date_trunc('month', day)::date, region, sum(amount)
    FROM rebuilt.fact_sales JOIN rebuilt.dim_customer USING (customer_sk)
    GROUP BY 1, 2;
END $$;
