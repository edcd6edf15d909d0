# shellcheck shell=bash
# The example warehouse on PostgreSQL, and four incidents in it. Each incident leaves the rebuild up to date.
# shellcheck source=tests/support/live.sh
source "$(dirname "${BASH_SOURCE[0]}")/live.sh"

# Copies the example here, and loads it with three weeks of sales into a new live database.
use_warehouse() {
    use_engine postgres
    use_example warehouse
    cat schema.sql procedures.sql shop.sql | live
}

# The shop sends the batch of the day after its last.
send_next_batch() {
    # shellcheck disable=SC2016
    live 'DO $$ DECLARE day date := (SELECT max(loaded_at)::date + 1 FROM sale_events); BEGIN CALL send_batch(day); END $$;'
}

# A night on which nothing goes wrong.
next_night() {
    send_next_batch
    live 'CALL nightly(); CALL full_rebuild();'
}

last_batch() {
    live 'SELECT max(batch_id) FROM sale_events;'
}

# night_with SED_SCRIPT: one night's run of a procedure that was edited so. The sound one is then put back.
night_with() {
    local sound
    sound=$(live "SELECT pg_get_functiondef('nightly'::regproc);")
    [[ $(sed "$1" <<<"$sound") != "$sound" ]] || fail "this changes nothing in nightly(): $1"
    live "$(sed "$1" <<<"$sound"); CALL nightly(); $sound; CALL full_rebuild();"
}

# A new batch goes into stg_sales twice, and is carried downstream.
incident_batch_twice() {
    send_next_batch
    live 'INSERT INTO stg_sales SELECT sale_id, customer_id, sold_on, amount FROM sale_events
        WHERE batch_id = (SELECT max(batch_id) FROM sale_events);'
    night_with 's/ AND NOT EXISTS (SELECT FROM stg_sales s[^)]*)//'
}

# The watermark passes a new batch that never reached stg_sales.
incident_batch_lost() {
    send_next_batch
    live 'UPDATE progress SET sales_read = (SELECT max(loaded_at) FROM sale_events); CALL nightly(); CALL full_rebuild();'
}

# For one night, a redeployed job adds 19% to the amounts of the days that it writes to fact_sales.
incident_scaled_amounts() {
    send_next_batch
    night_with 's/count(\*), sum(amount)/count(*), sum(amount) * 1.19/'
}

# Customer 8 moves from the north to the south.
move_customer() {
    live "UPDATE customers SET region = 'south', updated_at = (SELECT max(updated_at) FROM customers) + interval '1 day'
        WHERE customer_id = 8;"
}

# The watermark passes that change, so that dim_customer never gets it.
incident_region_not_in_dimension() {
    move_customer
    live 'UPDATE progress SET customers_read = (SELECT max(updated_at) FROM customers); CALL nightly(); CALL full_rebuild();'
}

# dim_customer gets it, but region_revenue does not.
incident_region_not_in_mart() {
    move_customer
    night_with 's/ OR updated_at > was.customers_read//'
}
