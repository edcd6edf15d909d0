#!/usr/bin/env bash
# lockstep init: the project that it writes runs, and its schema behaves as the live one does.
# shellcheck disable=SC2016,SC2154
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

test_collations_are_kept_on_postgres() {
    local url urls
    new_postgres
    urls=("$pg" "$pg_odbc")
    on_postgres <<'SQL'
CREATE SCHEMA "Odd @'s";
CREATE COLLATION "Odd @'s".caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE COLLATION numbered (provider = icu, locale = 'und-u-kn');
CREATE COLLATION bytes (locale = 'C');
CREATE COLLATION in_view (provider = icu, locale = 'de');
CREATE DOMAIN label AS text COLLATE numbered;
CREATE TABLE visits (id int PRIMARY KEY, email text COLLATE "Odd @'s".caseless, tags text[] COLLATE "und-x-icu", room label, note text);
CREATE UNIQUE INDEX ON visits (note COLLATE bytes);
CREATE TABLE visitors (email text COLLATE "Odd @'s".caseless PRIMARY KEY, n bigint);
CREATE VIEW sorted AS SELECT note FROM visits ORDER BY note COLLATE in_view;
SQL
    for url in "${urls[@]}"; do
        rm -rf new
        expect 0 init "$url" visitors --source visits -f new/lockstep.yml
        mentions new/schema.sql 'tags text[] COLLATE "und-x-icu"'
        lacks new/schema.sql '"default"'
        new_postgres
        on_postgres -f new/schema.sql
        [[ $(on_postgres -c "INSERT INTO visitors VALUES ('Ann', 1)" -c "SELECT email = 'ann', 'a9'::label < 'a10' FROM visitors") == 't|t' ]] ||
            fail "through $url a collation was lost"
    done
}

test_the_default_collation_of_a_database_is_named() {
    new_postgres
    on_postgres -c "CREATE DATABASE icu_$pg_name TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'sv'" || skip "needs PostgreSQL 15"
    pg=${pg/$pg_name/icu_$pg_name}
    on_postgres -c 'CREATE TABLE t (name text)'
    expect 0 init "$pg" t
    mentions schema.sql "default collation is sv"
}

test_collations_are_kept_through_odbc() {
    local query="INSERT INTO visitors VALUES ('Ann', 'Ann'); SELECT email = 'ann', code = 'ann' FROM visitors;"
    sqlite3 live.db 'CREATE TABLE visitors (email text COLLATE NOCASE PRIMARY KEY, code text)'
    expect 0 init "odbc:Driver=SQLite3;Database=$PWD/live.db" visitors -f lite/lockstep.yml
    [[ $(sqlite3 fresh.db '.read lite/schema.sql' "$query") == '1|0' ]] || fail "SQLite's collation was lost"
    new_mariadb
    on_mariadb -e 'CREATE TABLE visitors (email varchar(20) CHARSET latin1 PRIMARY KEY, code varchar(20) NOT NULL COLLATE utf8mb4_bin)'
    expect 0 init "$mariadb_odbc" visitors
    mentions schema.sql latin1_swedish_ci
    new_mariadb
    on_mariadb <schema.sql
    [[ $(on_mariadb -e "$query") == $'1\t0' ]] || fail "MariaDB's collation was lost"
}

test_a_schema_copied_through_odbc_comes_with_the_rows_that_it_needs() {
    new_postgres
    on_postgres -c "CREATE TABLE shops (town text, street text, PRIMARY KEY (town, street)); CREATE TABLE totals (n int);
        CREATE TABLE sales (id int PRIMARY KEY, town text NOT NULL, street text NOT NULL, FOREIGN KEY (town, street) REFERENCES shops);
        INSERT INTO shops VALUES ('Bath', 'High'), ('Bath', 'Low'), ('York', 'Low'); INSERT INTO sales VALUES (1, 'York', 'Low'), (2, 'Bath', 'Low')"
    expect 0 init "$pg_odbc" totals --source sales --seed-rows 1
    [[ $(xargs <shops.csv) == 'town,street York,Low' ]] || fail "the seed of shops is $(<shops.csv)"
}

fixtures=$root/tests/fixtures/init

# parts NAME:PART...: what the report in `out` took each table for.
parts() {
    holds "[.tables[] | \"\(.name):\(.part)\"] | sort == $(jq -nc '$ARGS.positional | sort' --args "$@")"
}

plays() {
    lines steps.yml "steps: [run, insert, run, ${2:-insert}, run]"
    expect "$1" test steps.yml --jobs 1 --format json
}

test_the_warehouse_is_found_from_its_procedure_alone() {
    new_postgres
    on_postgres -f "$examples/warehouse/schema.sql" -f "$examples/warehouse/procedures.sql" -f "$examples/warehouse/shop.sql"
    expect 0 init "$pg" --job nightly --format json
    parts {customers,sale_events}:source {dim_customer,stg_sales,fact_sales,daily_revenue,region_revenue}:result progress:position
    mentions lockstep.yml 'surrogate: customer_sk' 'through: {customer_sk: dim_customer}' 'rebuild: rebuilt.fact_sales' '# within: {late: 3d}'
    mentions rebuild.sql 'CALL full_rebuild();'
    ! grep -E '^ *(never|within):' lockstep.yml || fail "a guess rules a hazard out"
    lacks schema.sql send_batch
    expect 0 init "$pg" daily_revenue -f one/lockstep.yml --format json
    holds '(.sources | sort) == ["customers", "sale_events"] and .routines == ["public.nightly()"]'
    expect 0 init "$pg" fact_sales --job nightly -f fact/lockstep.yml --format json
    holds '.results == ["fact_sales", "dim_customer"]'
    on_postgres -c "CREATE ROLE reader_$pg_name LOGIN" -c "GRANT SELECT ON customers TO reader_$pg_name"
    expect 0 init "${pg/postgres@/reader_$pg_name:hunter2@}" --job nightly --rebuild full_rebuild -f reader/lockstep.yml
    mentions out 'may not look at rebuilt.fact_sales' 'The rows of sale_events could not be read'
    lacks reader/lockstep.yml hunter2
    expect 2 init "$pg" --job nightyl -f none/lockstep.yml
    mentions err 'Did you mean nightly?'
}

test_a_job_is_followed_through_functions_views_and_triggers() {
    new_postgres
    on_postgres -f "$fixtures/depths.sql"
    expect 0 init "$pg" --job 'Run Load' --format json
    parts '"Raw Data"."Orders":source' '"Raw Data".countries:lookup' 'etl.settings:lookup' 'etl."Job State":position' \
        'etl.run_log:bookkeeping' 'mart."OrderFacts":result' 'mart."By #Country: ${x}":result'
    holds '.notes | any(contains("countries is taken as fixed"))'
    mentions rebuild.sql rebuild_facts rebuild_totals
    ! grep -r 'hunter2\|unrelated' . --include=*.sql --include=*.yml || fail "that should not have been written"
    plays 0 correct
}

test_a_live_search_path_and_zone_are_carried_over() {
    new_postgres
    on_postgres -c "ALTER DATABASE $pg_name SET search_path = dw, landing" -c "ALTER DATABASE $pg_name SET TimeZone = 'Asia/Tokyo'"
    on_postgres <<'SQL'
CREATE SCHEMA dw; CREATE SCHEMA landing;
CREATE TABLE landing.sales (id int PRIMARY KEY, cents int NOT NULL); CREATE TABLE totals (cents bigint); CREATE TABLE totals_full (cents bigint);
CREATE PROCEDURE load(day date) LANGUAGE sql AS 'DELETE FROM totals; INSERT INTO dw.totals SELECT sum(cents) FROM sales';
CREATE PROCEDURE again() LANGUAGE sql AS 'DELETE FROM totals_full; INSERT INTO totals_full SELECT sum(cents) FROM landing.sales';
SQL
    expect 0 init "$pg" --job load --format json
    parts landing.sales:source dw.totals:result
    mentions job.sql 'CALL dw.load(:ds);'
    mentions lockstep.yml 'timezone: Asia/Tokyo'
    sed -i '/params:/d' lockstep.yml
    sed -i 's/:ds/NULL/' job.sql
    plays 0
}

test_a_job_file_on_sqlite_with_a_type_2_dimension() {
    cp "$fixtures"/star/*.sql .
    sqlite3 live.db '.read schema.sql' '.read rows.sql' '.read job.sql' '.read rebuild.sql'
    cp live.db before.db
    expect 0 init sqlite:live.db --job job.sql --format json
    cmp live.db before.db
    parts {tier_events,order_changes}:source {dim_customer,fact_sales}:result progress:position work_days:'not compared'
    mentions lockstep.yml 'setup: lockstep-schema.sql' 'key: [customer_id, valid_from]' 'through: {customer_sk: dim_customer}' \
        'rebuild: rb_dim_customer' 'rebuild: fact_sales_full' 'delivery: versions' 'insert: I, update: U, delete: D' '# within: {late: 2d}'
    mentions lockstep-schema.sql "VALUES ('orders', 0, 500)" "VALUES (-1, -1,"
    expect 0 test --depth quick --histories 5
    sed -i 's/ AND o.op <> .D.//' job.sql
    expect 1 test --depth quick --format json
    holds '.findings[0].result == "fact_sales"'
    expect 0 init sqlite:live.db dim_customer --job job.sql --rebuild rebuild.sql -f deep/er/lockstep.yml --format json
    holds '.results == ["dim_customer"] and (.notes | any(contains("also keeps fact_sales")))'
    mentions deep/er/lockstep.yml 'run: "../../job.sql"' 'ignore: [customer_sk]'
}

test_a_queue_that_a_trigger_fills_is_no_source() {
    sqlite3 live.db "CREATE TABLE parcels (id int PRIMARY KEY, depot text NOT NULL, weight int NOT NULL);
        CREATE TABLE pending (depot text); CREATE TABLE loads (depot text PRIMARY KEY, weight int);
        CREATE VIEW loads_full AS SELECT depot, sum(weight) AS weight FROM parcels GROUP BY 1;
        CREATE VIEW loads_shown AS SELECT * FROM loads; CREATE TABLE loads_backup (depot text, weight int);
        CREATE TRIGGER added AFTER INSERT ON parcels BEGIN INSERT INTO pending VALUES (new.depot); END;
        INSERT INTO parcels VALUES (1, 'a', 30)"
    lines job.sql 'BEGIN; INSERT OR REPLACE INTO loads SELECT depot, sum(weight) FROM parcels WHERE depot IN (SELECT depot FROM pending) GROUP BY 1;' \
        'DELETE FROM pending; COMMIT;'
    expect 0 init sqlite:live.db --job job.sql --format json
    parts parcels:source loads:result
    mentions lockstep.yml 'result: loads_full' '# never: [correct, move, delete]'
    lacks lockstep.yml 'weight: weight'
    expect 1 test --depth quick
    sed -i 's/# never/never/' lockstep.yml
    expect 0 test --depth quick --histories 5
    lines idle.sql 'SELECT 1;'
    expect 2 init sqlite:live.db --job idle.sql -f idle/lockstep.yml
    [[ ! -e idle ]] || fail "something was written"
}

test_a_query_is_the_rebuild_of_the_table_that_has_its_columns() {
    sqlite3 live.db <"$examples/revenue/schema.sql"
    expect 0 init sqlite:live.db --job "$examples/revenue/jobs/sound.sql" --rebuild "$examples/revenue/rebuild.sql" --format json
    parts sale_changes:source monthly_revenue:result progress:position applied:bookkeeping
    expect 0 test --depth quick --histories 5
    local feed=$examples/debezium-feed
    sqlite3 feed.db <"$feed/schema.sql"
    expect 0 init sqlite:feed.db --job "$feed/jobs/sound.sql" --rebuild "$feed/rebuild.sql" -f feed/lockstep.yml --format json
    holds '.results == ["accounts"]'
    expect 0 test -f feed --depth quick --histories 5
}

test_a_stamp_that_corrections_leave_alone_hides_no_fault() {
    sqlite3 live.db 'CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL, inserted_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP);
        CREATE TABLE kept (id int PRIMARY KEY, n int, seen_at timestamp)'
    lines job.sql "INSERT OR REPLACE INTO kept SELECT * FROM t WHERE inserted_at >= coalesce((SELECT max(seen_at) FROM kept), '');"
    lines rebuild.sql 'SELECT id, n FROM t'
    expect 0 init sqlite:live.db --job job.sql --format json
    holds '.notes == ["Only the job has the column seen_at of kept, so that is not compared."]'
    lacks lockstep.yml loaded_at
}

test_mariadb_gives_its_routines_views_and_triggers() {
    new_mariadb
    on_mariadb <<'SQL'
CREATE TABLE zones (id int PRIMARY KEY); CREATE TABLE totals (cents bigint); CREATE TABLE rb_totals (cents bigint);
CREATE TABLE sales (id int AUTO_INCREMENT PRIMARY KEY, zone int, cents int NOT NULL, FOREIGN KEY (zone) REFERENCES zones (id));
CREATE FUNCTION doubled(n int) RETURNS int DETERMINISTIC RETURN 2 * n;
CREATE VIEW valued AS SELECT doubled(cents) AS cents FROM sales; CREATE VIEW paid AS SELECT * FROM valued WHERE cents > 0;
CREATE TRIGGER rounding BEFORE INSERT ON sales FOR EACH ROW SET new.cents = new.cents + 1;
DELIMITER //
CREATE PROCEDURE nightly() BEGIN DELETE FROM totals; INSERT INTO totals SELECT sum(cents) FROM paid; END//
CREATE PROCEDURE anew() INSERT INTO rb_totals SELECT sum(2 * cents) FROM sales WHERE cents > 0//
SQL
    expect 0 init "$mariadb_odbc" --job nightly --format json
    parts sales:source totals:result
    lacks schema.sql DEFINER=
    lacks schema.sql test_
    new_mariadb
    SANDBOX_URL=$mariadb_odbc plays 0
    new_mariadb
    on_mariadb <schema.sql
    [[ $(on_mariadb -e "INSERT INTO sales (cents) VALUES (4); $(cat job.sql rebuild.sql) SELECT * FROM totals, rb_totals") == $'10\t10' ]] ||
        fail "the copy behaves otherwise"
}

main "$@"
