#!/usr/bin/env bash
# `shadow` and `explain` reach the same answers when the rows that agree stay in the engine.
# shellcheck source=tests/support/warehouse.sh
source "$(dirname "$0")/../support/warehouse.sh"

list_tests() {
    compgen -A function test_ | grep -v '_on$'
    printf '%s\n' test_{shadow_gives_the_same_record,explain_gives_the_same_causes}_on:{postgres,trino}
}

all_tests needs:postgres
all_tests on trino very_slow

remote='.stats.pushed_down == ["incremental", "rebuild"]'

# alike STATUS COMMAND ARGUMENT...: leaves the two reports in streamed.json and out.
alike() {
    local shared='del(.id, .at, .duration_s, .stats, .digests, .digest_kind, .agreed.digest, .partitions[]?.digest, .settled_before,
        .owed.sample, .owed.since, .owed.after, .owed.paid, .sources, .corrections)'
    expect "$@" --strategy stream --format json
    mv out streamed.json
    expect "$@" --strategy pushdown --format json
    holds '.stats.strategy == "pushdown"'
    diff <(jq "$shared" streamed.json) <(jq "$shared" out) || fail "the reports differ: $*"
}

# orders TABLE [CONDITION]: 3,000 orders over 100 days.
orders() {
    live "CREATE TABLE $1 AS SELECT i AS id, 'r' || CAST(i * i % 11 AS varchar) AS region, day, CAST(i * i % 90001 + 1000 AS bigint) AS cents,
        CAST(day AS timestamp) + (i % 13) * INTERVAL '1' HOUR AS updated_at
        FROM (SELECT i, CAST(DATE '2025-01-01' + (i - 1) / 30 * INTERVAL '1' DAY AS date) AS day FROM $(numbers 3000)) dated WHERE ${2:-true};"
}

project() {
    # shellcheck disable=SC2016
    lines lockstep.yml 'name: pair' 'database: ${DATABASE_URL}' 'incremental: {result: kept}' 'rebuild: {result: rebuilt}' "$@"
}

this_test on postgres threaded sanitized
test_shadow_gives_the_same_record_on() {
    use_engine "$1"
    project 'key: id' 'partition: updated_at'
    orders kept 'i <> 7'
    orders rebuilt 'i <> 2999'
    LOCKSTEP_NOW=2025-04-10T12:00:00Z alike 1 shadow --settle 1d
    holds "$remote and .agreed.rows == 2998 and .left_out.unsettled == 1 and .keys.missing == 1 and (.partitions | length) == 100"
    holds ".digest_kind == \"$([[ $1 == trino ]] && echo xxhash64 || echo md5)\""

    # The digests of rows that were fetched and of rows that were not must be one and the same.
    mv out differing.json
    orders same 'i <> 2999'
    sed -i 's/result: kept/result: same/' lockstep.yml
    expect 0 shadow --strategy pushdown --format json
    holds ".digests.incremental == $(jq .digests.rebuild differing.json) and .agreed.digest == .digests.rebuild"
    holds ".partitions[1:-1] == $(jq '.partitions[1:-1]' differing.json) and .stats.bytes_read < $(jq .stats.bytes_read streamed.json) / 5"
    echo 'where: id <> 7' >>lockstep.yml
    expect 0 shadow --strategy pushdown --format json
    holds ".agreed.digest == $(jq .agreed.digest differing.json)"
}

test_every_kind_of_partition_is_counted_in_the_engine() {
    use_engine postgres
    local column
    live "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TABLE kept AS SELECT i AS id, nullif(i % 3, 0) * 1.50 AS amount, i % 3 / 4.0::float8 AS ratio, i % 2 = 0 AS flag,
            (ARRAY['a', 'A', '', NULL])[i % 4 + 1] COLLATE loose AS name, int4send(i % 3) AS data, md5((i % 3)::text)::uuid AS tag,
            timestamptz '2025-03-04 23:00:00+00' + i * interval '1 minute' AS instant FROM $(numbers 200);
        CREATE TABLE rebuilt AS SELECT * FROM kept WHERE id <> 7;"
    for column in amount ratio flag name data tag instant; do
        project 'key: id' "partition: $column"
        alike 1 shadow
        holds "$remote"
    done
}

test_the_same_partitions_are_listed_among_too_many() {
    use_engine postgres
    project 'key: id' 'partition: id'
    live "CREATE TABLE kept AS SELECT i AS id FROM $(numbers 45000) ORDER BY md5(i::text); CREATE TABLE rebuilt AS SELECT * FROM kept WHERE id <> 7;"
    alike 1 shadow
    holds '.partitions | length == 20001 and .[0].value == "25001" and (.[-1] | .others and .rows == 25000 and .keys == 1)'
}

test_a_streamed_side_gives_the_digests_of_streaming() {
    use_engine postgres
    orders kept 'i <> 7'
    orders rebuilt
    local side
    for side in kept rebuilt; do
        project 'key: id' 'partition: region'
        on_postgres -c "\\copy $side TO $side.csv CSV HEADER"
        sed -i "s/result: $side/&.csv/" lockstep.yml
        alike 1 shadow
        holds "[.digest_kind, .digests, .partitions] == $(jq '["xxh3", .digests, .partitions]' streamed.json)"
        alike 1 explain
    done
}

gate_on_copies() {
    use_engine postgres
    pair 'id int, month text, n int' 'key: id' 'partition: month' 'gate: {runs: 2, days: 1}' "$@"
    both "(1, '2025-04', 1), (2, '2025-06', 1)"
}

in_both() {
    live "${1//@/kept}; ${1//@/rebuilt};"
}

test_a_change_of_strategy_is_no_change_of_data() {
    gate_on_copies
    on_day 1 0 shadow --strategy stream
    on_day 2 0 shadow --strategy pushdown
    on_day 3 0 shadow --strategy stream
    on_day 4 0 shadow --strategy pushdown
    unmet_live 4 changed correction
    in_both 'UPDATE @ SET n = 2 WHERE id = 1'
    on_day 5 0 shadow --strategy pushdown
    unmet_live 5 correction
}

test_a_change_of_strategy_does_not_hide_a_stall() {
    gate_on_copies 'sources: {src: {delivery: append, key: [id]}}'
    local day strategies=(stream pushdown)
    live 'CREATE TABLE src (id int);'
    for day in 1 2 3 4 5 6; do
        live "INSERT INTO src VALUES ($day);"
        ((day > 2)) || both "($((day + 10)), '2025-06', 1)"
        on_day $day 0 shadow --strategy "${strategies[day % 2]}" --format json
    done
    holds '.sources.src.state | startswith("md5:")'
    unmet_live 6 stillness
}

test_another_spelling_of_json_is_no_change_of_data() {
    use_engine postgres
    pair 'id int, doc json' 'key: id' 'gate: {runs: 2, days: 1}'
    both "(1, '{\"a\": 1, \"b\": 2}')"
    on_day 1 0 shadow --strategy pushdown
    in_both "UPDATE @ SET doc = '{\"b\": 2, \"a\": 1}'"
    on_day 2 0 shadow --strategy pushdown
    unmet_live 2 changed correction
}

test_an_owed_key_is_paid_only_if_it_is_found() {
    gate_on_copies
    live "INSERT INTO kept VALUES (3, '2025-06', 1), (4, '2025-06', 1);"
    on_day 1 0 shadow --settle 15m --strategy pushdown --format json
    holds '.owed.sample | sort == [["3"], ["4"]]'
    live 'DELETE FROM kept WHERE id = 3;'
    on_day 2 0 shadow --settle 15m --strategy pushdown --format json
    holds '.owed | .keys == 1 and .paid == 0'
    live "INSERT INTO rebuilt VALUES (4, '2025-06', 1); INSERT INTO kept VALUES (5, '2025-06', 1);"
    on_day 3 0 shadow --settle 15m --strategy pushdown --format json --no-values
    holds '.owed | .keys == 1 and .paid == 1 and .sample == null'
    live 'DELETE FROM kept WHERE id = 5;'
    on_day 4 0 shadow --settle 15m --strategy pushdown --format json
    holds '.owed | .keys == 0 and .paid == 0'
}

# The one row that differs is on the first of a month. Only those that agree show that the column holds days.
test_settling_goes_by_the_rows_that_agree_too() {
    use_engine postgres
    pair 'id int, day date' 'key: id' 'partition: day'
    both "(1, '2025-05-17')"
    live "INSERT INTO kept VALUES (2, '2025-06-01');"
    LOCKSTEP_NOW=2025-06-20T03:00:00Z alike 1 shadow --settle 15m
    in_both "UPDATE @ SET day = '2025-05-01' WHERE id = 1"
    LOCKSTEP_NOW=2025-06-20T03:00:00Z alike 0 shadow --settle 15m
}

test_a_correction_counts_only_inside_where() {
    gate_on_copies 'where: id <> 2' 'sources: {src: {delivery: versions, key: [id], change_id: seq}}'
    live 'CREATE TABLE src (id int, seq int); INSERT INTO src VALUES (1, 1), (2, 2);'
    on_day 1 0 shadow --strategy pushdown
    live 'INSERT INTO src VALUES (2, 3);'
    on_day 2 0 shadow --strategy pushdown --format json
    holds '.corrections.agreed == 0'
    live 'INSERT INTO src VALUES (1, 4);'
    on_day 3 0 shadow --strategy pushdown --format json
    holds "$remote and .corrections.agreed == 1"
}

# Without a key, a suspect that is not found again would make every other difference count.
this_test slow
test_a_recheck_finds_the_keys_that_healed() {
    use_engine postgres
    project
    live "CREATE TABLE rebuilt AS SELECT i FROM $(numbers 200000); CREATE TABLE kept AS SELECT * FROM rebuilt WHERE i > 1100; ANALYZE;"
    lockstep shadow --recheck 1 --wait 2s --strategy pushdown --format json >out 2>err &
    eventually grep -q nanosleep "/proc/$!/wchan"
    live 'INSERT INTO kept SELECT * FROM rebuilt WHERE i <= 1100; INSERT INTO kept VALUES (0);'
    await 0 $!
    holds "$remote and .lag.keys == 1100"
}

test_rotation_narrows_the_scan() {
    use_engine postgres
    project 'key: id' 'partition: day'
    orders kept
    orders rebuilt
    expect 0 shadow --rotate 10 --strategy pushdown --format json --verbose
    holds "$remote and .rows.rebuild == 330 and .rotation.compared == 11"
    [[ $(sed -n '/on both sides/,/paired/p' err | grep -c '"day" <') == 2 ]] || fail "the condition is not in both sides' scans"
}

# explains SQL CAUSE KEYS: the incremental side is that query on the rebuild.
explains() {
    alike 1 explain "$DATABASE_URL" "$1" rebuilt -k "${4:-id}"
    holds "$remote and [.causes[] | [.cause, .keys]] == [[\"$2\", $3]] and .unexplained == 0"
}

this_test on postgres threaded sanitized
test_explain_gives_the_same_causes_on() {
    use_engine "$1"
    orders rebuilt
    explains 'SELECT * FROM rebuilt WHERE id <= 2940' tail 60
    explains "SELECT * FROM rebuilt UNION ALL SELECT id, region, DATE '2024-12-01', cents, updated_at FROM rebuilt WHERE id % 150 = 0" moved 20 id,day
    if [[ $1 == trino ]]; then # a total that overflows costs no other
        local huge='SELECT id, cents, day, 1e30 AS mass FROM rebuilt'
        expect 1 explain "$trino" "$huge WHERE id <= 2940" "$huge" -k id --strategy pushdown --format json
        holds '.causes[0].cause == "tail" and .columns.cents.total != null and .columns.mass.total == null'
        return
    fi
    explains "SELECT id, region, day, cents * CASE WHEN region = 'r3' AND id % 5 = 0 THEN 3 ELSE 1 END AS cents, updated_at FROM rebuilt" doubled 109
    mentions out '"r3"'
    # Newer rows agree, so this is no tail.
    alike 1 explain "$pg" 'SELECT * FROM rebuilt WHERE id NOT BETWEEN 2881 AND 2940' rebuilt -k id
    holds 'all(.causes[]; .cause != "tail")'
}

this_test slow
test_explain_of_a_large_table_takes_a_sample_and_is_the_same_each_time() {
    use_engine postgres
    live "CREATE TABLE rebuilt AS SELECT i AS id, 'r' || i % 7 AS region, i % 1000 / 8.0::float8 AS ratio, $(seq -s , -f 'i AS n%.0f' 40) FROM $(numbers 100000);
        CREATE TABLE kept AS SELECT * FROM rebuilt WHERE id % 700 <> 3; ANALYZE;"
    expect 1 explain "$pg" kept rebuilt -k id --strategy stream --format json
    mv out streamed.json
    expect 1 explain "$pg" kept rebuilt -k id --strategy pushdown --format json
    mv out first.json
    expect 1 explain "$pg" kept rebuilt -k id --strategy pushdown --format json
    diff <(jq 'del(.stats)' first.json) <(jq 'del(.stats)' out)
    holds ".stats.bytes_read < $(jq .stats.bytes_read streamed.json) / 5 and .columns == $(jq .columns streamed.json)"
    holds '.where[0] | .values == ["r3"] and (.share_of_rows - 1 / 7 | fabs) < 0.02'
}

test_explain_follows_a_fault_downstream_and_repairs_it() {
    use_warehouse
    incident_batch_twice
    expect 1 explain --strategy stream --format json --repair streamed.sql
    jq '[.results[] | [.name, .causes, .unexplained]]' out >streamed.json
    expect 1 explain --strategy pushdown --format json --repair pushed.sql
    holds "any(.results[]; $remote) and [.results[] | [.name, .causes, .unexplained]] == $(<streamed.json)"
    diff <(grep -v '^--' streamed.sql) <(grep -v '^--' pushed.sql)
}

log_of_versions() {
    pair 'id int' 'key: id' 'sources: {src: {delivery: versions, key: [id], change_id: seq, loaded_at: at, deleted: gone}}'
    both '(1)'
    live "CREATE TABLE src AS SELECT i AS id, i AS seq, timestamp '2025-01-01' AS at, false AS gone FROM $(numbers 100100);"
}

# counted HOW: the counts are those of a ledger that starts afresh.
counted() {
    expect 0 shadow --state "$TMPDIR/fresh$RANDOM" --format json
    jq '.sources.src | [.totals, .newest_stamp, .state]' out >whole.json
    expect 0 shadow --format json
    holds ".sources.src | .counted == \"$1\" and [.totals, .newest_stamp, .state] == $(<whole.json)"
}

this_test slow
test_a_large_log_is_counted_on_from_the_run_before() {
    use_engine postgres
    log_of_versions
    expect 0 shadow
    live "INSERT INTO src VALUES (0, 200001, '2025-01-02', false), (5, 200002, '2025-01-02', false), (6, 200003, '2025-01-02', true),
        (7, 7, '2025-01-03', false);"
    counted fresh
    holds '.sources.src | [.new, .corrections, .deletes, .replays] == [1, 1, 1, 1]'
    live "INSERT INTO src VALUES (6, 200003, '2025-01-04', true);"
    counted fresh
    holds '.sources.src | [.new, .corrections, .deletes, .replays] == [0, 0, 0, 1]'
    live "INSERT INTO src VALUES (8, 200004, '2024-12-31', false);"
    counted whole
    holds '.sources.src.corrections == 1'
}

this_test needs:trino very_slow
test_iceberg_tables_are_read_at_one_snapshot() {
    use_engine trino
    local lake=iceberg.$trino_name url=$TEST_TRINO_URL/iceberg/$trino_name snapshot
    live "CREATE SCHEMA $lake;
        CREATE TABLE $lake.kept AS SELECT 1 AS id, 5 AS n;
        CREATE TABLE $lake.rebuilt AS SELECT 1 AS id, 5 AS n;"
    snapshot=$(live "SELECT CAST(snapshot_id AS varchar) FROM $lake.\"kept\$snapshots\";")
    DATABASE_URL=$url project 'key: id'
    sed -i "s/result: rebuilt/result: SELECT r.* FROM rebuilt r/" lockstep.yml
    DATABASE_URL=$url expect 0 shadow --strategy pushdown --format json --verbose
    holds ".snapshots.incremental == {\"$lake.kept\": \"$snapshot\"} and (.snapshots.rebuild | has(\"$lake.rebuilt\"))"
    mentions err "FOR VERSION AS OF $snapshot"

    # Its last snapshot still has the old values under that name.
    live "ALTER TABLE $lake.kept DROP COLUMN n;
        ALTER TABLE $lake.kept ADD COLUMN n integer;"
    expect 1 diff "$url" kept rebuilt -k id --format json
    holds '.keys.changed == 1 and (.warnings[0] | contains("kept was not held at one snapshot: its columns have changed"))'
}

main "$@"
