#!/usr/bin/env bash
# What is particular to `sandbox: duckdb`.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# project JOB REBUILD [SCHEMA]
project() {
    lines schema.sql "${3:-CREATE TABLE sales (id int PRIMARY KEY, day date NOT NULL);} CREATE TABLE kept (id int);"
    lines sales.csv id,day "1,$(date +%F)"
    lines job.sql "$1"
    lines rebuild.sql "$2"
    lines lockstep.yml 'sandbox: duckdb' 'setup: schema.sql' 'incremental: {run: job.sql, result: kept}' 'rebuild: {result: rebuild.sql}' \
        'sources:' '  sales: {delivery: in_place, seed: sales.csv, event_time: day}'
}

test_every_way_to_ask_the_time_gets_the_sandboxs() {
    local recent
    lines days.yml 'steps: [run, {time: {for: 5d}}]'
    for recent in 'day > current_date - 3' 'age(day::TIMESTAMP) < INTERVAL 3 DAY' 'day > today() - 3' 'day > now() - INTERVAL 3 DAY'; do
        project "INSERT INTO kept SELECT id FROM sales ANTI JOIN kept USING (id) WHERE $recent;" "SELECT id FROM sales WHERE $recent"
        expect 1 test days.yml --format json
        holds '.findings[0].hazards == ["time"]'
    done
}

this_test slow
test_reach_is_measured_and_workers_change_nothing() {
    project 'BEGIN; DELETE FROM kept; INSERT INTO kept SELECT id FROM sales WHERE id IS NOT NULL AND (id > 1 OR id <> id); COMMIT;' 'SELECT id FROM sales WHERE id > 1'
    expect 0 test --histories 6 --jobs 1 --format json
    jq -c '[.hazards, .reach]' out >alone
    expect 0 test --histories 6 --jobs 2 --format json
    jq -c '[.hazards, .reach]' out | cmp - alone
    holds '.reach.reached > 3 and any(.reach.unreached[]; .text == "id <> id" and .needs == "true") and .hazards.crash.status == "pass"'
    nothing_left
}

test_sources_with_foreign_keys_reach_the_rebuild() {
    project 'BEGIN; DELETE FROM kept; INSERT INTO kept SELECT s.id FROM sales s JOIN shops ON shops.id = shop WHERE is_open; COMMIT;' \
        'SELECT s.id FROM sales s JOIN shops ON shops.id = shop WHERE is_open' \
        'CREATE TABLE shops (id int PRIMARY KEY, is_open boolean NOT NULL);
         CREATE TABLE sales (id int PRIMARY KEY, day date NOT NULL, shop int NOT NULL REFERENCES shops (id), twice int AS (2 * id));'
    lines sales.csv id,day,shop 1,2025-03-04,1
    lines shops.csv id,is_open 1,true 2,false
    echo '  shops: {delivery: in_place, seed: shops.csv}' >>lockstep.yml
    expect 0 test --depth quick --format json
    holds '.hazards.correct.status == "pass" and .hazards.delete.status == "pass"'
}

test_sql_reads_the_projects_files_and_writes_none() {
    local statement
    mkdir project
    cd project
    lines run.yml 'steps: [run, insert, run]'
    project "BEGIN; DELETE FROM kept; INSERT INTO kept SELECT id FROM sales UNION ALL SELECT id FROM 'sales.csv'; COMMIT;" 'SELECT id FROM sales UNION ALL SELECT 1'
    cd ..
    expect 0 test -f project project/run.yml
    for statement in "COPY kept TO 'x.csv'" "COPY (FROM kept) TO 'x.csv'" "ATTACH 'x.duckdb'" "EXPLAIN ANALYZE COPY kept TO 'x.csv'" "EXPORT DATABASE 'x'"; do
        lines project/job.sql "$statement;"
        expect 2 test -f project project/run.yml
        mentions err "outside the sandbox"
    done
    [[ -z $(find . -name 'x*') ]] || fail "it wrote a file"
}

test_an_endless_job_times_out() {
    project 'INSERT INTO kept SELECT count(*) FROM range(1000000000000000) WHERE hash(range) = 0;' 'SELECT id FROM sales'
    echo 'timeout: 200ms' >>lockstep.yml
    expect 2 test
    mentions err "timed out"
}

this_test needs:duckdb
test_init_writes_a_project_that_passes() {
    duckdb live.duckdb -c "CREATE SCHEMA raw; CREATE SEQUENCE numbers; CREATE TYPE size AS ENUM ('small', 'it''s large');
        CREATE TABLE raw.sales (id int PRIMARY KEY DEFAULT nextval('numbers'), size size NOT NULL, cents int NOT NULL, sold_on date NOT NULL);
        CREATE MACRO doubled(n) AS 2 * n; CREATE VIEW totals_now AS SELECT size, sum(doubled(cents)) AS cents FROM raw.sales GROUP BY ALL;
        CREATE TABLE totals (size size PRIMARY KEY, cents bigint);
        INSERT INTO raw.sales (size, cents, sold_on) VALUES ('small', 10, '2025-03-04'), ('it''s large', 20, '2025-03-05');"
    lines job.sql 'BEGIN; DELETE FROM totals; INSERT INTO totals SELECT size, sum(2 * cents) FROM raw.sales GROUP BY ALL; COMMIT;'
    expect 0 init duckdb:live.duckdb --job job.sql --rebuild totals_now
    mentions lockstep.yml 'sandbox: duckdb'
    expect 0 test --depth quick
}

main "$@"
