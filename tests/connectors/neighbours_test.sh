#!/usr/bin/env bash
# Reading leaves nothing behind for a database's other users.
# shellcheck disable=SC2016,SC2154
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# Starts PgBouncer in transaction mode before $pg. Sets `pooled` and `pooled_odbc`.
start_pooler() {
    local user=() folder=$TMPDIR/pooler
    ((EUID != 0)) || user=(-u postgres)
    mkdir -m 777 "$folder"
    lines "$folder/ini" '[databases]' "$pg_name = host=$TEST_PG_SOCKET port=5432 user=postgres" '[pgbouncer]' "unix_socket_dir = $folder" \
        'listen_port = 5432' 'auth_type = any' 'pool_mode = transaction' 'default_pool_size = 3' 'query_wait_timeout = 30'
    pgbouncer "${user[@]}" "$folder/ini" 2>pooler.log &
    pooler=$!
    trap 'kill $pooler; rm -rf "$work"' EXIT
    pooled=${pg/$TEST_PG_SOCKET/$folder} pooled_odbc=${pg_odbc/$TEST_PG_SOCKET/$folder}
    eventually psql -Xq "$pooled" -c '' 2>/dev/null
}

# Prints the process and the leftovers of each server connection. Each client holds its own until all three have one.
pooled_sessions() {
    local clients=()
    on_postgres -c 'DROP SEQUENCE IF EXISTS arrived; CREATE SEQUENCE arrived' 2>/dev/null
    for _ in 1 2 3; do
        psql -XqAt -v ON_ERROR_STOP=1 "$pooled" -1 -c "DO 'BEGIN PERFORM nextval(''arrived'');
            WHILE (SELECT last_value FROM arrived) < 3 LOOP PERFORM pg_sleep(0.01); END LOOP; END'" \
            -c "SELECT pg_backend_pid(), ARRAY(SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
                UNION ALL SELECT name FROM pg_cursors UNION ALL SELECT name FROM pg_prepared_statements)" &
        clients+=($!)
    done | sort
}

this_test needs:pgbouncer
test_a_pool_is_left_as_it_was() {
    local url before
    new_postgres
    start_pooler
    on_postgres -c 'CREATE TABLE sales AS SELECT n AS id, n % 3 AS g, n * 7 AS cents, n % 4 AS batch FROM generate_series(1, 40) n;
        CREATE TABLE totals AS SELECT g, sum(cents) + g AS cents FROM sales GROUP BY g'
    lines lockstep.yml 'name: totals' 'database: ${DATABASE_URL}' 'key: [g]' 'incremental: {result: totals}' 'checks: [{holds: 1 / g > 0}, {not_null: g}]' \
        'rebuild: {result: "SELECT g, sum(cents) AS cents FROM sales GROUP BY g"}' 'sources: {sales: {delivery: append, key: [id], batch: batch}}'
    before=$(pooled_sessions)
    [[ $(grep -c '|{}$' <<<"$before") == 3 ]] || fail "the pool starts as: $before"
    for url in "$pooled" "$pooled_odbc"; do
        export DATABASE_URL=$url
        expect 0 diff "$url" totals 'SELECT * FROM totals WHERE true'
        [[ $url == odbc:* ]] || expect 0 diff "$url" totals 'SELECT * FROM totals WHERE true' --strategy pushdown
        expect 0 diff "$url" "SELECT set_config('search_path', 'x', false) AS v" "SELECT 'x' AS v"
        expect 2 diff "$url" totals 'SELECT g, 1 / g AS cents FROM totals'
        expect 2 check
        expect 1 explain --repair repair.sql
        sed /^checks/d lockstep.yml >plain.yml
        expect 1 shadow -f plain.yml --recheck 1 --wait 0.01s
        [[ $(pooled_sessions) == "$before" ]] || fail "after $url the pool is: $(pooled_sessions), and was: $before"
    done
}

test_no_statement_can_write_even_after_an_error() {
    new_postgres
    new_mariadb
    on_postgres -c "CREATE TABLE t AS SELECT 0 AS n; CREATE SEQUENCE s; CREATE FUNCTION bump() RETURNS bigint LANGUAGE sql AS 'SELECT nextval(''s'')'"
    on_mariadb -e 'CREATE TABLE t AS SELECT 0 AS n; CREATE SEQUENCE s NOCACHE; CREATE FUNCTION bump() RETURNS bigint RETURN nextval(s)'
    lines lockstep.yml 'name: t' 'database: ${DATABASE_URL}' 'incremental: {result: t}' 'rebuild: {result: t}' \
        'checks: [{holds: absent > 0}, {holds: bump() > n}]'
    for DATABASE_URL in "$pg_odbc" "$pg_odbc;Protocol=7.4-1" "$mariadb_odbc"; do
        export DATABASE_URL
        expect 2 check --format json
        holds '.checks[1].message | test("read.only"; "i")'
    done
    [[ $(on_postgres -c 'SELECT bump()') == 1 && $(on_mariadb -e 'SELECT bump()') == 1 ]] || fail "a sequence has moved"
}

as() {
    setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups "${@:2}"
}

test_another_user_does_not_lock_the_owner_out_of_a_wal_file() {
    ((EUID == 0)) || skip "changing users takes root"
    local url urls=("sqlite:$PWD/data/a.db" sqlite:link.db "odbc:Driver=SQLite3;Database=$PWD/data/a.db" odbc:DSN=shop)
    mkdir -m 777 data
    cp "$build/lockstep" .
    ln -s data/a.db link.db
    lines odbc.ini '[shop]' 'Driver = SQLite3' "Database = $PWD/data/a.db"
    chmod 666 odbc.ini # unixODBC passes over one that it cannot write
    export ODBCINI=$PWD/odbc.ini
    # Another user may not reach the list of the drivers' leaks.
    export LSAN_OPTIONS='' ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
    as daemon sqlite3 data/a.db 'PRAGMA journal_mode = WAL; CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 1 AS n' >/dev/null
    # shellcheck disable=SC2317  # `expect` calls it
    lockstep() { as "$reader" ./lockstep "$@"; }
    reader=nobody
    for url in "${urls[@]}"; do
        expect 2 diff "$url" a b
        mentions err "WAL mode" "as the file's owner"
        [[ $(ls data) == a.db ]] || fail "$url left $(ls data)"
    done
    # While the owner has it open, its own side files serve.
    { echo 'SELECT * FROM a;' && eventually test -e stop; } | as daemon sqlite3 data/a.db >/dev/null &
    eventually test -e data/a.db-shm
    for url in "${urls[@]}"; do
        expect 0 diff "$url" a b
    done
    touch stop
    wait
    for reader in daemon root; do
        for url in "${urls[@]}"; do
            expect 0 diff "$url" a b
            [[ $(as daemon sqlite3 data/a.db 'UPDATE a SET n = 1; PRAGMA journal_mode') == wal ]] || fail "$url changed the journal mode"
        done
    done
    chmod 666 data/a.db
    reader=nobody
    expect 0 diff sqlite:data/a.db a b
    as daemon sqlite3 data/a.db 'UPDATE a SET n = 2'
}

main "$@"
