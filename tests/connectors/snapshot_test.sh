#!/usr/bin/env bash
# One snapshot on PostgreSQL, under what ignores snapshots and for readers who may not LOCK.
# shellcheck disable=SC2154
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests needs:postgres

# The planner calls the function in this query, which is after the snapshot is taken.
kept='SELECT g, v FROM kept WHERE write_now()'

# with_writer SETUP WRITE: each time that $kept is planned, another session adds one to `kept` and runs WRITE, in one
# transaction, unless a lock is in its way. Sets `reader` to the URL of a role that may read only the columns of `kept`.
with_writer() {
    new_postgres
    reader=${pg/postgres@/$pg_name@}
    on_postgres <<SQL
CREATE EXTENSION dblink;
CREATE ROLE $pg_name LOGIN;
CREATE TABLE kept AS SELECT 1 AS g, 0 AS v;
GRANT SELECT (g, v) ON kept TO $pg_name;
${1//READER/$pg_name};
CREATE FUNCTION write_now() RETURNS boolean IMMUTABLE SECURITY DEFINER LANGUAGE plpgsql AS \$\$ BEGIN
    RETURN dblink_exec('$pg', \$w\$SET lock_timeout = 20; UPDATE kept SET v = v + 1; $2\$w\$, false) IS NOT NULL;
END \$\$;
SQL
}

# stays_equal SIDE: to $kept, though the writer got its turn. A real difference is still found.
stays_equal() {
    local strategy
    for strategy in stream pushdown; do
        expect 0 diff "$reader" "$kept" "$1" -k g --strategy $strategy --format json
        holds '.warnings == [] and .rows.rebuild == 1'
    done
    (($(on_postgres -c 'SELECT v FROM kept') > 1)) || fail "the writer hardly ran"
    expect 1 diff "$reader" 'SELECT g, v + 1 AS v FROM kept' "$1" -k g
}

test_a_refresh_makes_no_false_difference() {
    with_writer 'CREATE MATERIALIZED VIEW m AS TABLE kept; CREATE VIEW inner_view AS TABLE m; CREATE VIEW outer_view AS TABLE inner_view;
        GRANT SELECT ON m, outer_view TO READER' 'REFRESH MATERIALIZED VIEW m'
    stays_equal m
    stays_equal outer_view
}

test_a_truncate_under_column_grants_makes_no_false_difference() {
    with_writer 'CREATE TABLE r (g int, v int) PARTITION BY LIST (g); CREATE TABLE part PARTITION OF r DEFAULT; INSERT INTO r TABLE kept;
        GRANT SELECT (g, v) ON r TO READER' 'TRUNCATE part; INSERT INTO r TABLE kept'
    stays_equal r
}

test_a_swap_of_names_makes_no_false_difference() {
    with_writer 'CREATE TABLE r AS TABLE kept; CREATE TABLE spare AS TABLE kept; GRANT SELECT (g, v) ON r, spare TO READER' \
        'UPDATE spare SET v = (SELECT v FROM kept); ALTER TABLE r RENAME TO old; ALTER TABLE spare RENAME TO r; ALTER TABLE old RENAME TO spare'
    stays_equal r
}

test_a_view_that_cannot_be_locked_is_read() {
    with_writer 'CREATE TABLE r AS SELECT g, v, 0 AS private FROM kept; GRANT SELECT (g, v) ON r TO READER;
        CREATE VIEW owned AS SELECT g, v FROM r; ALTER VIEW owned OWNER TO READER' 'TRUNCATE r; INSERT INTO r TABLE kept'
    stays_equal owned
    if on_postgres -c 'CREATE VIEW invoked WITH (security_invoker) AS SELECT g, v FROM r; GRANT SELECT ON invoked TO PUBLIC'; then
        stays_equal invoked
    fi
    expect 2 diff "$reader" "$kept" 'SELECT g, private AS v FROM r'
    mentions err "rebuild side" "permission denied"
}

test_what_no_snapshot_holds_is_named() {
    with_writer "CREATE TABLE r AS TABLE kept;
        CREATE FUNCTION hidden() RETURNS SETOF r LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE r; END'" 'TRUNCATE r; INSERT INTO r TABLE kept'
    expect 1 diff "$pg" "$kept" 'SELECT * FROM hidden()' -k g
    mentions err "r was altered or replaced" snapshot
    on_postgres <<SQL
CREATE EXTENSION postgres_fdw;
CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$TEST_PG_SOCKET', port '5432', dbname '$pg_name');
CREATE USER MAPPING FOR postgres SERVER here;
CREATE TABLE whole (g int, v int) PARTITION BY LIST (g);
CREATE FOREIGN TABLE far PARTITION OF whole DEFAULT SERVER here OPTIONS (table_name 'kept');
CREATE VIEW over_far AS TABLE whole;
SQL
    lines lockstep.yml 'name: far' "database: $pg" 'key: [g]' 'incremental: {result: kept}' 'rebuild: {result: over_far}'
    local command
    for command in "diff $pg kept far -k g" "diff $pg over_far kept -k g --strategy pushdown" shadow explain; do
        # shellcheck disable=SC2086  # a command and its arguments
        expect 0 $command
        mentions err "no snapshot of foreign tables (far)"
    done
}

main "$@"
