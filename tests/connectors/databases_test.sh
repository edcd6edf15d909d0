#!/usr/bin/env bash
# What is particular to each engine, and its ways of failing.
# shellcheck disable=SC2154
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

postgres_is_running() {
    [[ $(on_postgres -c "SELECT count(*) FROM pg_stat_activity WHERE datname = '$pg_name' AND state = 'active' AND query LIKE 'COPY%pg_sleep%'") == "$1" ]]
}

test_a_query_that_fails_after_rows_gives_no_verdict() {
    new_postgres
    new_mariadb
    local failing='SELECT n, 1 / (200000 - n) AS v FROM generate_series(1, 300000) n'
    expect 2 diff "$pg" "$failing" 'SELECT 1 AS n, 0 AS v' -k n --format json
    holds '.verdict == "error" and (.error.message | test("incremental side.*division by zero"))'
    expect 2 diff "$pg_odbc" 'SELECT 1 AS n, 0 AS v' "$failing" -k n
    mentions err "rebuild side" "division by zero"
    expect 2 diff "$mariadb_odbc" 'SELECT seq AS n, exp(seq / 10) AS v FROM seq_1_to_9000' 'SELECT 1 AS n, 0 AS v' -k n
    mentions err "out of range"
    sqlite3 a.db 'CREATE TABLE t AS SELECT value AS n FROM generate_series(1, 50000)'
    for url in sqlite:a.db "odbc:Driver=SQLite3;Database=$PWD/a.db"; do
        expect 2 diff "$url" t 'SELECT CASE WHEN n < 40000 THEN n ELSE abs(-9223372036854775808) END AS n FROM t'
        mentions err "rebuild side" overflow
    done
}

test_a_refused_connection_names_the_side_and_hides_the_password() {
    lines a.csv id 1
    expect 2 diff a.csv "postgresql://ann:hunter2@/shop?host=$PWD" t --format json
    mentions err "rebuild side" "cannot connect" "Check the host"
    lacks err hunter2
    lacks out hunter2
    expect 2 diff "odbc:Driver=Absent;PWD=hunter2" t a.csv
    mentions err "incremental side" odbcinst
    lacks err hunter2
    expect 2 diff "postgresql://ann:hunter2%zz@/shop?host=$PWD" t a.csv
    lacks err hunter2
    expect 2 diff "mysql://ann:hunter2@db/shop" t a.csv
    mentions err ODBC
    lacks err hunter2
}

test_a_killed_backend_gives_no_verdict() {
    new_postgres
    lockstep diff "$pg" 'SELECT n FROM generate_series(1, 90000) n WHERE n < 90000 OR pg_sleep(600) IS NULL' 'SELECT 1 AS n' >out 2>err &
    eventually postgres_is_running 1
    on_postgres -c "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '$pg_name' AND query LIKE 'COPY%pg_sleep%'" >/dev/null
    await 2 $!
    mentions err "incremental side"
    # A server that is blocked on sending does not say why it ends.
    grep -qE 'terminating|was lost' err || fail "the cause is not named"
}

this_test threaded
test_an_interrupt_cancels_the_query() {
    new_postgres
    lockstep diff "$pg" 'SELECT pg_sleep(600)::text AS n' 'SELECT pg_sleep(601)::text AS n' --rows rows.csv --threads 2 >out 2>err &
    eventually postgres_is_running 2
    kill -INT $!
    await 2 $!
    mentions err interrupted
    eventually postgres_is_running 0
    [[ $(ls) == $'err\nout' ]] || fail "left behind: $(ls)"
    nothing_left
}

this_test threaded
test_a_timeout_stops_each_engine() {
    new_postgres
    new_mariadb
    sqlite3 a.db 'CREATE TABLE t (n)'
    expect 2 diff sqlite:a.db 'WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT max(n) AS n FROM c' t --timeout 0.3s
    mentions err "timed out"
    expect 2 diff "$pg_odbc" 'SELECT pg_sleep(600)::text AS n' 'SELECT 1 AS n' --timeout 1s
    mentions err "timed out"
    expect 2 diff "$mariadb_odbc" 'SELECT sleep(600) AS n' 'SELECT 1 AS n' --timeout 1s
    mentions err "timed out"
}

this_test threaded
test_a_timeout_stops_an_odbc_fetch() {
    new_postgres
    sqlite3 a.db 'CREATE TABLE t (n)'
    timeout -s KILL 30 lockstep diff "$pg_odbc" 'SELECT n FROM generate_series(1, 15000) n WHERE n < 15000 OR pg_sleep(60) IS NULL' \
        'SELECT 1 AS n' --timeout 2s >out 2>err &
    await 2 $!
    mentions err "timed out"
    timeout -s KILL 30 lockstep diff "odbc:Driver=SQLite3;Database=$PWD/a.db" \
        'WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c WHERE n < 5' t --timeout 1s >out 2>err &
    await 2 $!
    mentions err "timed out"
}

write_project() {
    lines lockstep.yml 'setup: schema.sql' 'incremental: {run: job.sql, result: t}' 'rebuild: {result: "SELECT id + 0 AS id FROM t"}' \
        'sources: {t: {delivery: append, key: [id]}}'
    lines s.yml 'steps: [run, {insert: {set: {id: 777}}}, run]'
    lines schema.sql 'CREATE TABLE t (id int PRIMARY KEY);'
}

test_a_job_that_fails_after_its_first_rows_has_failed() {
    new_postgres
    new_mariadb
    write_project
    lines job.sql 'SELECT 1 / (15000 - n) FROM generate_series(1, 15000) n;'
    expect 2 test s.yml --sandbox "$pg_odbc"
    mentions err "division by zero"
    echo "CREATE PROCEDURE job() BEGIN SELECT 1; SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'too late'; END;" >>schema.sql
    lines job.sql 'CALL job();'
    expect 2 test s.yml --sandbox "$mariadb_odbc"
    mentions err "too late"
}

test_a_lost_connection_is_no_fault_of_the_job() {
    new_postgres
    new_mariadb
    write_project
    lines job.sql 'SELECT pg_terminate_backend(pg_backend_pid()) FROM t WHERE id = 777;'
    expect 2 test s.yml --sandbox "$pg"
    mentions err terminating
    expect 2 test s.yml --sandbox "$pg_odbc"
    mentions err terminating
    lines job.sql 'BEGIN NOT ATOMIC IF EXISTS (SELECT 1 FROM t WHERE id = 777) THEN KILL CONNECTION_ID(); END IF; END;'
    expect 2 test s.yml --sandbox "$mariadb_odbc"
    mentions err killed
}

this_test threaded
test_a_concurrent_writer_causes_no_false_difference_on_postgres() {
    new_postgres
    on_postgres -c 'CREATE TABLE a (id int PRIMARY KEY, v int); INSERT INTO a SELECT generate_series(1, 300), 0; CREATE TABLE b AS TABLE a; CREATE VIEW over_b AS TABLE b'
    while [[ ! -f stop ]]; do
        echo 'BEGIN; UPDATE a SET v = v + 1; UPDATE b SET v = v + 1; COMMIT;'
        echo 'BEGIN; UPDATE a SET v = v + 1; TRUNCATE b; INSERT INTO b TABLE a; COMMIT;'
        sleep 0.002
    done | on_postgres &
    for _ in {1..25}; do
        expect 0 diff "$pg" a 'SELECT * FROM over_b'
    done
    touch stop
    wait
    (($(on_postgres -c 'SELECT max(v) FROM a') > 25)) || fail "the writer hardly ran"
}

test_a_concurrent_writer_causes_no_false_difference_on_sqlite() {
    sqlite3 a.db 'PRAGMA journal_mode = WAL; CREATE TABLE a (v); CREATE TABLE b (v); INSERT INTO a VALUES (0); INSERT INTO b VALUES (0)' >/dev/null
    {
        echo '.timeout 20000'
        while [[ ! -f stop ]]; do
            echo 'BEGIN IMMEDIATE; UPDATE a SET v = v + 1; UPDATE b SET v = v + 1; COMMIT;'
            sleep 0.001
        done
    } | sqlite3 a.db &
    for _ in {1..40}; do
        expect 0 diff sqlite:a.db a b
    done
    touch stop
    wait
}

test_rows_hidden_by_a_policy_are_an_error() {
    new_postgres
    on_postgres -c "CREATE ROLE reader_$pg_name LOGIN; CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b (id int); GRANT SELECT ON a, b TO reader_$pg_name; ALTER TABLE a ENABLE ROW LEVEL SECURITY"
    expect 2 diff "${pg/postgres@/reader_$pg_name@}" a b
    mentions err "incremental side" "row-level security"
}

test_names_stay_names() {
    new_postgres
    local schema='CREATE TABLE "odd ""one""; --" ("a b" int PRIMARY KEY); CREATE TABLE "order" ("A B" int); CREATE TABLE "Cased" ("a b" int);
        INSERT INTO "odd ""one""; --" VALUES (1); INSERT INTO "order" VALUES (1); INSERT INTO "Cased" VALUES (2)'
    on_postgres -c "$schema; CREATE SCHEMA \"My s\"; CREATE VIEW \"My s\".v AS TABLE \"order\""
    sqlite3 'odd; name?.db' "$schema"
    for url in "$pg" 'sqlite:odd; name?.db'; do
        expect 0 diff "$url" 'odd "one"; --' order
        expect 1 diff "$url" '"odd ""one""; --"' Cased
    done
    expect 0 diff "$pg" '"My s".v' public.order
}

test_sqlite_is_only_read_and_never_guesses() {
    lines a.csv id 1
    expect 2 diff sqlite:absent.db t a.csv
    expect 2 diff "odbc:Driver=SQLite3;Database=$PWD/absent.db" t a.csv
    [[ ! -e absent.db ]] || fail "the file was created"
    expect 2 diff sqlite:a.csv t a.csv
    mentions err "not a database"
    sqlite3 a.db 'CREATE TABLE t (id)'
    expect 2 diff sqlite:a.db 'SELECT "idd" AS id FROM t' t
    mentions err "no such column"
    expect 1 diff sqlite:a.db "SELECT 1 AS k, 1 AS v" "SELECT 1 AS k, '1' AS v" -k k
    expect 1 diff sqlite:a.db "SELECT 1 AS k, x'41' AS v" "SELECT 1 AS k, 'A' AS v" -k k
    expect 1 diff sqlite:a.db "SELECT 'a' || char(0) || 'b' AS v" "SELECT 'a' || char(0) || 'c' AS v"
    expect 0 diff sqlite:a.db "SELECT 2 AS v" "SELECT 2.0 AS v"
}

test_types_meet_across_engines() {
    new_postgres
    new_mariadb
    lines a.csv code,n,at,f 007,7.0,2025-03-04T12:00:00+02:00,0.1
    expect 0 diff a.csv "$pg" "SELECT '007' AS code, 7 AS n, timestamp '2025-03-04 10:00' AS at, 0.1::real AS f"
    expect 1 diff a.csv "$pg" "SELECT '7' AS code" --columns code
    expect 1 diff "$pg" "SELECT '007' AS v" "SELECT 7 AS v"
    expect 0 diff "$pg" "SELECT 'NaN'::numeric AS v, 'infinity'::date AS d, '{\"a\":1.0,\"b\":2}'::json AS j" "SELECT 'NaN'::float8 AS v, 'infinity'::timestamptz AS d, '{\"b\":2,\"a\":1}'::jsonb AS j"
    on_mariadb -e "SET time_zone = '+02:00'; CREATE TABLE t (at timestamp NULL, f float, n bit(3)); INSERT INTO t VALUES ('2025-03-04 12:00:00', 0.1, 7)"
    expect 0 diff "$mariadb_odbc;INITSTMT=SET time_zone = '-05:00'" t a.csv --ignore code
    expect 1 diff "$mariadb_odbc" 'SELECT CAST(16777216 AS FLOAT) AS f' 'SELECT CAST(16777218 AS FLOAT) AS f'
}

test_a_value_that_a_driver_cuts_short_gives_no_verdict() {
    new_mariadb
    # Past max_allowed_packet, the server answers NULL with only a warning.
    on_mariadb -e "CREATE TABLE a (v longtext); CREATE TABLE b LIKE a; INSERT INTO a VALUES (concat(repeat('x', 9000000), 'a')); INSERT INTO b VALUES (concat(repeat('x', 9000000), 'b'))"
    expect 2 diff "$mariadb_odbc" a b
    mentions err "cut short"
    on_mariadb -e 'ALTER TABLE a MODIFY v longblob; ALTER TABLE b MODIFY v longblob'
    expect 2 diff "$mariadb_odbc" a b
    mentions err "cut short"
}

test_a_limit_in_the_session_hides_no_rows() {
    new_mariadb
    expect 1 diff "$mariadb_odbc;INITSTMT=SET sql_select_limit = 2" 'SELECT seq FROM seq_1_to_3' 'SELECT seq FROM seq_1_to_4'
}

# TLS can hold bytes that the socket no longer shows. Here it shows none, once the session has started.
this_test needs:strace
test_postgres_is_read_to_the_end_though_its_socket_is_silent() {
    new_postgres
    { echo n && seq 50000; } >a.csv
    ASAN_OPTIONS=detect_leaks=0 strace -f -o /dev/null -e trace=poll -e inject=poll:retval=0:when=12+ \
        lockstep diff "$pg" 'SELECT n FROM generate_series(1, 50000) n' a.csv --threads 1 --timeout 20s >out 2>err &
    await 0 $!
}

test_a_host_that_does_not_answer_is_passed_over() {
    new_postgres
    # Once the queue of a stopped listener is full, it answers nothing.
    "$build/tests/fake_trino" >port &
    local listener=$! port status=0
    eventually test -s port
    port=$(<port)
    kill -STOP $listener
    while timeout 1 bash -c ": <>/dev/tcp/127.0.0.1/$port"; do :; done
    lockstep diff "postgresql://postgres@127.0.0.1:$port/x?connect_timeout=1" t t 2>alone || true
    lockstep diff "postgresql://postgres@/$pg_name?host=127.0.0.1,$TEST_PG_SOCKET&port=$port,5432&connect_timeout=1" \
        'SELECT 1 AS n' 'SELECT 2 AS n' >out 2>err || status=$?
    kill -KILL $listener
    mentions alone "did not answer in time"
    ((status == 1)) || fail "the second host was not tried"
}

test_text_in_another_encoding_arrives_exactly_or_not_at_all() {
    local encoding
    lines a.csv v 'é?😀'
    for encoding in UTF-16le UTF-16be; do
        sqlite3 $encoding.db "PRAGMA encoding = '$encoding'; CREATE TABLE t AS SELECT 'é?😀' AS v"
        expect 0 diff "sqlite:$encoding.db" t a.csv
        expect 0 diff "odbc:Driver=SQLite3;Database=$PWD/$encoding.db" t a.csv
    done
    new_mariadb
    on_mariadb -e "CREATE TABLE t (v text CHARSET utf16); INSERT INTO t VALUES ('é?😀'); SET sql_mode = '';
        CREATE TABLE a (v text CHARSET ascii); CREATE TABLE b LIKE a; INSERT INTO a VALUES (x'81'); INSERT INTO b VALUES (x'82')"
    expect 0 diff "$mariadb_odbc" t a.csv
    expect 2 diff "$mariadb_odbc" a b
    mentions err "not valid Unicode"
}

# The visitor stands for autovacuum, which an ordinary role may not end either.
# shellcheck disable=SC2016
test_a_sandbox_is_dropped_once_a_visitor_has_left() {
    new_postgres
    on_postgres -c "CREATE ROLE $pg_name LOGIN CREATEDB"
    write_project
    sed -i 's/run: job.sql/command: sh job.sh/' lockstep.yml
    lines job.sh 'setsid psql -Xq -h "$TEST_PG_SOCKET" -p 5432 -U postgres -c "\! touch $TMPDIR/came" -c "SELECT pg_sleep(2)" &' \
        'until [ -e "$TMPDIR/came" ]; do sleep 0.05; done; exit 1'
    expect 2 test s.yml --sandbox "${pg/postgres@/$pg_name@}"
    [[ -e $TMPDIR/came ]] || fail "no visitor came"
    [[ $(on_postgres -c "SELECT count(*) FROM pg_database WHERE datdba = '$pg_name'::regrole") == 0 ]] || fail "a database was left"
}

# The rows end at each place around that where ODBC's first part does, and PostgreSQL takes 100 arguments in a call.
test_rows_of_any_length_and_width_come_whole_through_odbc() {
    new_postgres
    local long="SELECT i, repeat('x', i) || 'é\"' AS t FROM generate_series(8160, 8200) i" wide
    expect 0 diff "$pg_odbc" "$long" "$pg" "$long" -k i
    wide="SELECT $(seq 130 | sed "s/.*/nullif(& % 7, 0) AS n&, ',&' AS t&/" | paste -sd,)"
    expect 0 diff "$pg_odbc" "$wide" "$pg" "$wide"
}

# Two PostgreSQL sides are copied in binary, and one that faces a file as text.
test_binary_and_text_copies_give_the_same_values() {
    new_postgres
    on_postgres <<'SQL'
CREATE TABLE edges AS SELECT row_number() OVER () AS id, n::numeric, t::timestamp, t::timestamptz AS instant, t::timestamp::date AS day,
    f::float8, f::float8::float4 AS small, i::bigint, (i::bigint % 32768)::smallint AS short, i::bigint > 0 AS flag, nullif(t, 'infinity') AS note
FROM (VALUES ('0', 'infinity', 'NaN', '0'), ('-0.00001', '-infinity', '-0', '-9223372036854775808'), ('NaN', '4713-01-01 00:00:01 BC', '1e30', '1'),
    ('Infinity', '294276-12-31 23:59:59.999999', '-Infinity', '9223372036854775807'), ('-Infinity', '1999-12-31 23:59:59.5', '0.1', '-1'),
    ('1e40', '0001-01-01', '16777217', '70000'), ('-9999999999999999', '10000-01-01 12:00', '1e-30', '2'), ('10000.00010', NULL, NULL, NULL),
    ('99999999.99999999', '2000-01-01', '1', '3'), ('0.0000000000000000000012', '1969-12-31 00:00:00.000001', '2', '4'), (NULL, NULL, '3', '5')) v (n, t, f, i);
CREATE TABLE empty (LIKE edges);
SQL
    on_postgres -c '\copy empty TO empty.csv CSV HEADER'
    expect 1 diff "$pg" edges empty -k id --rows binary.csv
    expect 1 diff "$pg" edges empty.csv -k id --rows text.csv
    diff binary.csv text.csv
    mentions binary.csv 294276-12-31 0.0000000000000000000012
    expect 0 diff "$pg" 'SELECT 5 AS n, 1.50 AS x' 'SELECT 1.5 AS x, 5.00 AS n'
    expect 1 diff "$pg" 'SELECT 1.50 AS x' 'SELECT 1.5 AS x' --type x=text
}

# The last amount shows how the file spells them, which makes the comparison start again.
test_columns_keep_their_places_when_a_file_is_read_again() {
    new_postgres
    on_postgres -c "CREATE TABLE kept AS SELECT now() AS loaded, i AS id, 1234.5 AS amount FROM generate_series(1, 200000) i"
    (echo id,amount && seq -f '%.0f,1234.50' 199999 && echo '200000,"1,234.50"') >rebuilt.csv
    expect 0 diff "$pg" kept rebuilt.csv -k id --ignore loaded
}

test_an_ignored_column_is_not_fetched() {
    new_postgres
    on_postgres -c "CREATE TABLE kept AS SELECT i, repeat('x', 1000) AS note FROM generate_series(1, 100) i"
    (echo i && seq 100) >rebuilt.csv
    expect 0 diff "$pg" kept 'SELECT note, i FROM kept' --ignore note --format json
    holds '.stats.bytes_read < 5000'
    expect 0 diff "$pg" kept rebuilt.csv --ignore note --format json
    holds '.stats.bytes_read < 5000'
}

main "$@"
