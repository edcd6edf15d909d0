#!/usr/bin/env bash
# `cost measure` on real engines.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

# `facts` has 1,000 rows over 20 days, and `fresh` differs from it in 7 rows of two days.
use_facts() {
    use_engine postgres
    live "CREATE TABLE facts (id int, day date, cents int, note json, loaded_at timestamptz DEFAULT now()) ${1:-};
        ${2:-}
        INSERT INTO facts SELECT n, date '2025-03-22' + n % 20, n, '{\"a\": 1}' FROM generate_series(1, 1000) n;
        CREATE TABLE fresh AS SELECT id, day, cents + (id % 20 < 2 AND id < 80)::int AS cents, note FROM facts;"
}

# measured STATUS SQL [OPTION...]
measured() {
    expect "$1" cost measure "$pg" facts -k id --ignore loaded_at --job nightly --format json "${@:3}" -- \
        psql -X -v ON_ERROR_STOP=1 "$pg" -c "$2"
}

wrote() {
    holds ".written == $1 and .changed == $2"
}

update='UPDATE facts t SET cents = s.cents, loaded_at = now() FROM fresh s WHERE s.id = t.id'

test_a_careless_update_is_shown_a_guard_and_partitions_that_work() {
    use_facts
    measured 0 "$update"
    wrote 1000 7
    holds '.gap == 993 and .writes.updated == 1000 and .changes == {inserted: 0, altered: 7, deleted: 0}'
    holds '.wal_bytes > 50000 and .duration_s > 0 and .job == "nightly"'
    holds '.partition == "day" and .partition_count == 20 and [.partitions[].value] == ["2025-03-22", "2025-03-23"]'
    mentions err 'UPDATE 1000'
    local guard narrowing
    guard=$(jq -r .guard out) narrowing=$(jq -r .narrowing out)
    [[ $(live "SELECT count(*) FROM facts WHERE $narrowing") == 100 ]] || fail "not two days: $narrowing"

    live 'UPDATE fresh SET cents = NULL WHERE id <= 3'
    measured 0 "$update AND $guard"
    wrote 3 3
    holds '.guard == null'

    expect 0 cost measure "$pg" facts -k id -- psql -X "$pg" -c "$update"
    mentions out '1,000 rows written, 1,000 keys changed'
    mentions err 'add --ignore loaded_at'
    expect 0 cost measure "$pg" facts -k id --ignore loaded_at -- "psql -X '$pg' -c 'UPDATE facts SET cents = cents + (id = 40)::int'"
    mentions out 'IS DISTINCT FROM' '1 of 20 partitions changed' 2025-03-22 'bills by bytes read'
}

test_two_forms_of_one_job_can_be_set_side_by_side() {
    use_facts
    live "DELETE FROM fresh WHERE id > 998; INSERT INTO fresh VALUES (2000, '2025-04-01', 1, NULL)"
    measured 0 "MERGE INTO facts t USING fresh s ON s.id = t.id WHEN MATCHED AND t.cents <> s.cents THEN UPDATE SET cents = s.cents
        WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.day, s.cents, s.note)" --job merge
    wrote 8 8
    measured 0 'DELETE FROM facts; INSERT INTO facts SELECT * FROM fresh' --job replace
    wrote 2000 2
    holds '.writes == {inserted: 999, updated: 0, deleted: 1001} and .changes.deleted == 2'
    expect 0 cost rank --by wal_bytes --format json
    # The WAL is the whole server's, so the tests that run beside this one can add to either job's.
    holds '([.jobs[].job] | sort) == ["merge", "replace"] and .jobs[0].wal_bytes >= .jobs[1].wal_bytes'
    holds 'all(.jobs[]; .duration_s > 0 and .wal_bytes > (if .job == "replace" then 100000 else 0 end))'
}

test_partitions_are_counted_with_their_table() {
    use_facts 'PARTITION BY RANGE (day)' "CREATE TABLE march PARTITION OF facts FOR VALUES FROM (MINVALUE) TO ('2025-04-01');
        CREATE TABLE later PARTITION OF facts DEFAULT PARTITION BY HASH (id);
        CREATE TABLE april PARTITION OF later FOR VALUES WITH (MODULUS 1, REMAINDER 0);"
    measured 0 "$update"
    wrote 1000 7
    holds '.partition_tables == ["march"]'
    measured 0 "UPDATE facts SET day = '2025-04-02' WHERE id = 1"
    wrote 2 1
    measured 0 "DROP TABLE march; CREATE TABLE march AS SELECT *, now() AS loaded_at FROM fresh WHERE day < '2025-04-01' AND id > 1;
        ALTER TABLE facts ATTACH PARTITION march FOR VALUES FROM (MINVALUE) TO ('2025-04-01')"
    wrote 499 0
}

test_a_table_that_is_replaced_is_counted_under_its_name() {
    use_facts
    local copy='SELECT *, now() AS loaded_at FROM fresh'
    measured 0 "TRUNCATE facts; INSERT INTO facts $copy"
    wrote 1000 7
    measured 0 "DROP TABLE facts; CREATE TABLE facts AS $copy WHERE id > 1"
    wrote 999 1
    live "CREATE TABLE spare AS $copy"
    measured 0 "TRUNCATE spare; INSERT INTO spare $copy; ALTER TABLE facts RENAME TO old; ALTER TABLE spare RENAME TO facts"
    wrote 1000 1
    measured 0 'ALTER TABLE facts ALTER cents TYPE bigint'
    wrote 1000 0
    measured 0 'VACUUM FULL facts'
    wrote 0 0
    measured 0 'TRUNCATE facts'
    wrote 0 1000
    holds '.gap == 0'
    measured 0 "DROP TABLE facts; CREATE MATERIALIZED VIEW facts AS $copy"
    wrote 1000 1000
    measured 0 'REFRESH MATERIALIZED VIEW facts'
    wrote 1000 0
}

test_writes_that_leave_no_trace_still_cost() {
    use_facts
    measured 0 "BEGIN; $update; ROLLBACK"
    wrote 1000 0
    measured 0 "$update; $update; UPDATE fresh SET cents = 0"
    wrote 2000 7
}

# A session that stays open, as a pool's does, sits on the count of a write that closely follows a report.
test_late_counts_of_earlier_writes_are_not_laid_to_the_command() {
    use_facts
    mkfifo pool
    psql -XAt "$pg" -c 'SELECT pg_stat_force_next_flush()' -c "$update" -c '\! touch written' -f pool >replies &
    eventually test -e written
    lockstep cost measure "$pg" facts -k id --format json -- psql -X "$pg" -c 'DELETE FROM facts WHERE id <= 5' >out 2>err &
    eventually grep -qs 'waiting up to' err
    : >pool # ends the session, which then reports at once
    await 0 $!
    wrote 5 5
}

test_late_counts_of_the_command_are_waited_for() {
    use_facts
    mkfifo pool
    lines pooled.sh "psql -XAt '$pg' -c '$update; SELECT pg_stat_force_next_flush()' -c '$update' -c '\\! touch written' -f pool &" \
        'until [ -e written ]; do sleep 0.02; done'
    lockstep cost measure "$pg" facts -k id --ignore loaded_at --format json -- sh pooled.sh >out 2>err &
    eventually grep -qs 'waiting up to' err
    : >pool
    await 0 $!
    wrote 2000 7
}

test_written_is_null_when_the_counters_cannot_be_trusted() {
    use_facts
    measured 0 "SET track_counts = off; $update"
    holds '.written == null and .gap == null and .changed == 7 and (.written_unknown | contains("row versions"))'
    measured 0 'SET track_counts = off; DELETE FROM facts WHERE id = 1'
    wrote null 1
    measured 0 "SELECT pg_stat_reset(); $update"
    wrote null 0
    live 'CREATE VIEW shown AS SELECT id, cents FROM facts'
    expect 0 cost measure "$pg" shown -k id --format json -- psql -X "$pg" -c 'UPDATE facts SET cents = 0 WHERE id = 9'
    wrote null 1
}

test_an_engine_that_cannot_count_still_tells_what_changed() {
    use_engine sqlite
    live "CREATE TABLE t (id int PRIMARY KEY, at timestamp, body blob, price real);
        WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)
        INSERT INTO t SELECT i, datetime('2025-01-01', i || ' minutes'), randomblob(8), i / 7.0 FROM n"
    expect 0 cost measure sqlite:live.db t --memory 256K --format json -- sqlite3 live.db \
        "UPDATE t SET price = price; UPDATE t SET body = NULL WHERE id < 4; DELETE FROM t WHERE id = 9; SELECT '}noise'"
    holds '.written == null and .wal_bytes == null and .key == ["id"] and .changes == {inserted: 0, altered: 3, deleted: 1}'
    [[ $(live "SELECT count(*) FROM t WHERE $(jq -r .narrowing out)") == 1438 ]] || fail "that is not the first day"
    nothing_left
}

test_mariadb_tells_what_changed() {
    use_engine mariadb
    live "CREATE TABLE t (g int, n int); INSERT INTO t VALUES (1, 1), (1, 2), (2, 1)"
    expect 0 cost measure "$DATABASE_URL" t -k g --format json -- \
        mariadb --no-defaults -S "$TEST_MARIADB_SOCKET" -u root "$mariadb_name" -e 'DELETE FROM t WHERE n = 1'
    holds '.written == null and .changes == {inserted: 0, altered: 1, deleted: 1}'
}

this_test needs:trino
test_trino_tells_what_changed() {
    use_engine trino
    live "CREATE TABLE t AS SELECT * FROM (VALUES (1, TIMESTAMP '2025-03-04 10:00:00'), (2, TIMESTAMP '2025-03-05 10:00:00')) v (id, at)"
    expect 0 cost measure "$trino" t -k id --format json -- "$root/scripts/trino-sql" "$trino_name" \
        <<<"INSERT INTO t VALUES (3, TIMESTAMP '2025-03-05 23:00:00')"
    holds '.written == null and .changed == 1'
    expect 0 diff "$trino" "SELECT id FROM t WHERE $(jq -r .narrowing out)" 'SELECT id FROM t WHERE id > 1'
}

test_mistakes_stop_it_before_the_command_and_failures_record_nothing() {
    use_facts
    expect 2 cost measure "$pg" fatcs -- touch ran
    mentions err 'Did you mean facts?'
    expect 2 cost measure "$pg" facts -k nope -- touch ran
    mentions err 'no column named nope' 'was not run'
    expect 2 cost measure "$pg" facts -k id --ignore id -- touch ran
    expect 2 cost measure "$pg" facts --by gap -- touch ran
    mentions err '--by is for cost rank'
    expect 2 cost measure "$pg" facts -k id
    [[ ! -e ran ]] || fail "the command ran"
    expect 2 cost measure "$pg" facts -- no-such-program
    mentions err 'cannot run no-such-program'
    measured 2 'SELECT 1 / 0'
    holds '.verdict == "error" and (.error.message | contains("status 1"))'
    mentions err 'division by zero'
    measured 2 'DROP TABLE facts'
    mentions err 'the command ran, but'
    expect 0 cost rank --format json
    holds '.jobs == []'
}

test_an_interrupt_stops_the_command() {
    use_engine sqlite
    live 'CREATE TABLE t (id int)'
    # shellcheck disable=SC2016
    lockstep cost measure sqlite:live.db t -- sh -c 'echo $$ >pid; exec sleep 600' >out 2>err &
    eventually test -s pid
    kill -TERM $!
    await 2 $!
    ! kill -0 "$(<pid)" 2>/dev/null || fail "the command lives on"
}

test_measurements_are_ranked_and_leave_the_evidence_alone() {
    use_facts
    export LOCKSTEP_NOW=2025-06-01T03:00:00Z
    pair 'id int' && both '(1)'
    expect 0 shadow
    expect 3 gate --format json
    mv out gate.json
    measured 0 "$update" --job pair --record records/
    expect 0 cost measure "$pg&password=hunter2" facts -k id --job small --record records/ -- \
        env PGPASSWORD=hunter2 psql -X "$pg" -c 'UPDATE facts SET cents = cents WHERE id <= 50'
    expect 0 cost measure "$pg" 'SELECT id FROM facts' --job unknown -- true
    ! grep -rq hunter2 .lockstep records || fail "a password was recorded"
    expect 0 cost rank --format json
    holds '[.jobs[] | [.job, .gap]] == [["pair", 993], ["small", 50], ["unknown", null]]'
    measured 0 "$update AND t.cents <> s.cents" --job pair
    expect 0 cost rank --format json
    holds '[.jobs[] | [.job, .gap, .runs]][:2] == [["small", 50, 1], ["pair", 0, 2]]'

    expect 3 gate --format json
    cmp out gate.json
    rm lockstep.yml
    expect 0 history --state .lockstep --format json
    holds '[.runs[].kind] == ["shadow"]'
    expect 0 history import records --state elsewhere
    expect 0 cost rank --state elsewhere
    mentions out '2 jobs' 993
}

main "$@"
