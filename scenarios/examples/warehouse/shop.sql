-- Stands in for the shop: 40 made-up customers, and a procedure that sends one day's batch of sales.
INSERT INTO customers
SELECT n, 'Customer ' || upper(left(md5(n::text), 5)), (ARRAY['north', 'south', 'east', 'west'])[1 + n % 4], now() - interval '60 days'
FROM generate_series(1, 40) n;

-- A few of its sales are up to three days late.
CREATE PROCEDURE send_batch(day date) LANGUAGE sql AS $$
    INSERT INTO sale_events
    SELECT batch, batch * 1000 + n, 1 + (batch * 7 + n * n) % 40, day - (n % 10 = 0)::int * (n / 10 % 4),
           (500 + (batch * 7919 + n * 104729) % 20000) / 100.0, day + time '23:00'
    FROM (SELECT coalesce(max(batch_id), 0) + 1 AS batch FROM sale_events) next, generate_series(1, 50) n;
$$;

-- Three weeks have passed already.
DO $$
BEGIN
    FOR ago IN REVERSE 30..10 LOOP
        CALL send_batch(current_date - ago);
        CALL nightly();
    END LOOP;
    CALL full_rebuild();
END $$;
