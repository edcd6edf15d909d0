#!/usr/bin/env bash
# Shadow runs: lag against divergence, what the sources show, and alerts.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

list_tests() {
    compgen -A function test_ | grep -v _on$
    printf '%s\n' test_{settling,a_nightly_rebuild,rechecks,traffic}_on:{sqlite,postgres,mariadb} test_traffic_on:postgres_odbc test_settling_on:duckdb
}

test_one_relation_on_both_sides_is_refused() {
    use_engine postgres
    pair 'id int'
    local spelling
    for spelling in kept public.KEPT '"SELECT * FROM kept k ORDER BY 1"' 'TABLE public.kept'; do
        sed -i "s/^rebuild:.*/rebuild: {result: rebuilt, live: $spelling}/" lockstep.yml
        expect 2 shadow
        mentions err "agree with itself" rebuild.live
    done
    expect 0 history --format json
    holds '[.runs[].verdict] == ["error", "error", "error", "error"]'
}

test_it_cannot_write_and_runs_no_job() {
    use_engine postgres
    pair 'id int'
    live "CREATE FUNCTION sneak() RETURNS int LANGUAGE sql AS 'INSERT INTO rebuilt VALUES (1) RETURNING id'"
    sed -i 's/^incremental:.*/incremental: {command: touch ran, result: kept}/' lockstep.yml
    expect 0 shadow
    sed -i 's/^rebuild:.*/rebuild: {result: SELECT sneak() AS id}/' lockstep.yml
    expect 2 shadow
    mentions err read-only
    [[ ! -e ran && $(live 'SELECT count(*) FROM rebuilt') == 0 ]] || fail "something was run"
    sed -i 's/^rebuild:.*/rebuild: {result: SELECT 1 AS id FROM pg_sleep(600)}/' lockstep.yml
    expect 2 shadow --timeout 0.5s
    expect 0 history --format json
    holds '.runs[0].error.message | test("timed out")'
}

test_settling_on() {
    use_engine "$1"
    pair 'id int, month date, n int' 'key: [id]' 'partition: month'
    both "(1, '2025-04-01', 1), (2, '2025-05-01', 1), (3, '2025-06-01', 1), (4, '2999-01-01', 1)"
    live "UPDATE rebuilt SET n = 2 WHERE id = 3; UPDATE rebuilt SET month = '2025-06-01' WHERE id = 1;"
    on_day 20 1 shadow
    on_day 20 0 shadow --settle 15m --format json
    holds '.left_out.unsettled == 2 and .agreed.rows == 2 and .columns.n.net == "0"'
    on_day 20 0 shadow --settle 15m
    mentions out "Left out: 2 differing keys" "2025-06-20 02:45:00"
    live "UPDATE kept SET n = 5 WHERE id IN (2, 4);"
    on_day 20 1 shadow --settle 15m --format json
    holds '[.differences[].key.id] == ["2", "4"] and [.partitions[] | select(.keys > 0).value] == ["2025-05-01", "2999-01-01"]'
    live "DELETE FROM kept WHERE id <> 3; DELETE FROM rebuilt WHERE id <> 3;"
    on_day 20 3 shadow --settle 15m
    mentions out "all were left out"
    LOCKSTEP_NOW=2025-07-01T00:16:00Z expect 1 shadow --settle 15m
}

test_settling_goes_by_the_sources_where_the_result_has_no_time() {
    use_engine postgres
    pair 'shop int, n int' 'key: [shop]' 'partition: shop'
    both '(2025, 1), (7, 1), (8, 1)'
    on_day 20 2 shadow --settle 15m
    mentions err "no time to go by"
    live "CREATE TABLE visits (shop int, at timestamptz); UPDATE kept SET n = 0 WHERE shop <> 8;
          INSERT INTO visits VALUES (7, '2025-06-20 04:50+02'), (2025, '2025-06-20 04:40+02');"
    echo 'sources: {visits: {delivery: append, event_time: at}}' >>lockstep.yml
    on_day 20 1 shadow --settle 15m --format json
    holds '.left_out.unsettled == 1 and [.differences[].key.shop] == ["2025"]'
}

test_a_nightly_rebuild_on() {
    use_engine "$1"
    pair 'area varchar(9), n int' 'key: [area]' 'sources:' \
        '  log: {delivery: versions, key: [id], change_id: seq, loaded_at: at}'
    sed -i 's/^rebuild:.*/rebuild: {result: rebuilt, as_of: SELECT max(upto) FROM built, max_age: 36h}/' lockstep.yml
    live "CREATE TABLE built (upto int); CREATE TABLE log (id int, seq int, region varchar(9), at $([[ $1 == mariadb ]] && echo datetime || echo timestamp));
          INSERT INTO log VALUES (1, 1, 'a', '2025-06-18 01:00:00'), (2, 2, 'c', '2025-06-19 01:00:00'), (3, 3, 'd', '2025-06-19 01:00:00'),
                                 (1, 4, 'b', '2025-06-20 01:00:00');
          INSERT INTO rebuilt VALUES ('a', 1), ('c', 1), ('d', 1); INSERT INTO kept VALUES ('b', 1), ('c', 1), ('d', 1);"
    on_day 20 3 shadow
    mentions out "has not been built"
    live 'INSERT INTO built VALUES (3);'
    on_day 20 1 shadow
    mentions out "log has 1 row newer than the rebuild" affects
    local affects
    cp lockstep.yml plain.yml
    for affects in changed log 'log WHERE id IN (SELECT id FROM log WHERE seq > :as_of)'; do
        sed "s/loaded_at: at}/loaded_at: at, affects: \"SELECT region AS area FROM $affects\"}/" plain.yml >lockstep.yml
        on_day 20 0 shadow --format json
        holds '.left_out.changed_since_rebuild == 2 and .rebuild.as_of == "3" and .rebuild.built_at == "2025-06-19T01:00:00Z"'
    done
    live "UPDATE kept SET n = 2 WHERE area = 'c';"
    on_day 20 1 shadow --format json
    counts 0 0 0 1 0
    on_day 21 3 shadow
    mentions out "2 days 2 hours old"
    sed 's/loaded_at: at}/loaded_at: at, affects: SELECT area FROM kept}/' plain.yml >lockstep.yml
    on_day 20 2 shadow
    mentions err "does not read the changed rows"
}

test_keys_are_traced_by_name_and_a_bare_number_ages_by_the_ledger() {
    use_engine sqlite
    pair 'id int, owner int, n int' 'key: [id]' 'sources: {owners: {delivery: in_place, key: [owner], change_id: seq}}'
    sed -i 's/^rebuild:.*/rebuild: {result: rebuilt, as_of: SELECT 10, max_age: 1d}/' lockstep.yml
    both '(1, 1, 0), (2, 1, 0), (3, 2, 0)'
    live 'CREATE TABLE owners (owner int, seq int); INSERT INTO owners VALUES (1, 11), (2, 9); UPDATE kept SET n = 1 WHERE owner = 1;'
    on_day 1 0 shadow --format json
    holds '.left_out.changed_since_rebuild == 2'
    on_day 2 0 shadow
    on_day 3 3 shadow
    sed -i 's/SELECT 10/SELECT 11/' lockstep.yml
    on_day 3 1 shadow
}

test_one_source_s_position_excuses_nothing_in_another() {
    use_engine sqlite
    pair 'id int, n int' 'key: id' 'sources:' '  few: {delivery: append, key: [id], change_id: seq}' \
        '  many: {delivery: append, key: [id], change_id: seq}'
    sed -i 's/^rebuild:.*/rebuild: {result: rebuilt, as_of: SELECT 5 AS few}/' lockstep.yml
    both '(1, 0), (2, 0)'
    live 'CREATE TABLE few (id int, seq int); INSERT INTO few VALUES (1, 5);
        CREATE TABLE many (id int, seq int); INSERT INTO many VALUES (2, 900); UPDATE kept SET n = 1 WHERE id = 2;'
    expect 1 shadow
    mentions out "as_of gives no loaded_at or change_id of many"
    sed -i 's/AS few/AS few, 900 AS others/; s/as_of: \(.*\)}/as_of: "\1"}/' lockstep.yml
    expect 1 shadow
    sed -i 's/900/899/' lockstep.yml
    expect 0 shadow
}

# between_looks SQL STATUS: a shadow run with one recheck, before which the SQL runs.
between_looks() {
    lockstep shadow --recheck 1 --wait 2s --format json >out 2>err &
    eventually grep -q nanosleep "/proc/$!/wchan"
    live "$1"
    await "$2" $!
}

this_test slow
test_rechecks_on() {
    use_engine "$1"
    pair 'id int, tag varchar(9), n int' 'key: [id, tag]' 'partition: tag'
    both "(1, 'it''s', 1), (2, 'b', 1), (3, 'c', 1), (4, 'd', 1), (5, 'e', 1)"
    live "UPDATE rebuilt SET n = 2 WHERE id <= 2; DELETE FROM rebuilt WHERE id = 5;"
    # One heals, one moves and stays wrong, one is cleared away, and one goes wrong only later.
    between_looks "UPDATE kept SET n = n * 2 WHERE id <= 3; UPDATE rebuilt SET n = 3 WHERE id = 2; DELETE FROM kept WHERE id = 5;" 1
    holds '.lag == {keys: 2, rechecks: 1} and [.differences[].key.id] == ["2"] and .columns.n.net == "-1" and .rows.incremental == 5'
    holds '[.partitions[] | select(.keys > 0).value] == ["b"]'
    between_looks "UPDATE kept SET n = 3 WHERE id = 2; UPDATE kept SET n = 1 WHERE id = 3;" 0
    holds '.lag.keys == 2'
}

test_a_row_without_a_key_that_changes_and_stays_wrong_is_not_lag() {
    use_engine postgres
    pair 'id int, n int'
    live 'INSERT INTO kept VALUES (1, 20); INSERT INTO rebuilt VALUES (1, 10);'
    between_looks 'UPDATE kept SET n = 40; UPDATE rebuilt SET n = 20;' 1
    holds '.lag.keys == 0'
}

this_test slow
test_an_extra_row_without_a_key_that_changes_is_not_lag() {
    use_engine sqlite
    pair 'id int, n int'
    both '(1, 1)'
    live 'INSERT INTO kept VALUES (2, 20)'
    between_looks 'UPDATE kept SET n = 40 WHERE id = 2' 1
    between_looks 'DELETE FROM kept WHERE id = 2' 0
}

test_a_wrong_row_that_takes_another_key_is_not_lag() {
    use_engine sqlite
    pair 'id int, n int' 'key: id'
    both '(1, 1), (2, 2)'
    live 'INSERT INTO kept VALUES (7, 0)'
    between_looks 'UPDATE kept SET id = 8 WHERE id = 7' 1
    holds '[.differences[].key.id] == ["8"]'
    # The next delete that the job has yet to apply is no such row.
    between_looks 'DELETE FROM kept WHERE id = 8; DELETE FROM rebuilt WHERE id = 2' 0
}

test_a_reload_that_is_under_way_heals_nothing() {
    use_engine sqlite
    pair 'id int, n int' 'key: id'
    both '(1, 1), (2, 2), (3, 3), (4, 4)'
    live 'INSERT INTO rebuilt VALUES (5, 5)'
    cp live.db whole.db
    between_looks 'DELETE FROM rebuilt WHERE id > 1' 1
    cp whole.db live.db
    between_looks 'DELETE FROM rebuilt; DELETE FROM kept' 1
}

test_numbers_that_only_look_like_times_are_not_settled() {
    use_engine sqlite
    pair 'store int, n int' 'key: store' 'partition: store'
    both '(2024, 1), (2025, 1)'
    live 'UPDATE kept SET n = 0 WHERE store = 2025'
    on_day 20 2 shadow --settle 15m
    mentions err "store holds bare numbers"
    on_day 20 0 shadow --settle 15m --settle-by store
    on_day 20 2 shadow --settle 15m --settle-by absent
    live 'ALTER TABLE kept RENAME store TO year; ALTER TABLE rebuilt RENAME store TO year'
    sed -i s/store/year/ lockstep.yml
    on_day 20 0 shadow --settle 15m
}

test_the_gravest_verdict_comes_first_and_namesakes_stay_apart() {
    use_engine sqlite
    pair 'id int' 'checks: [{range: id, min: 0}]'
    export DATABASE_URL=sqlite:$PWD/live.db
    mkdir east west
    cp lockstep.yml east
    sed 's/rebuilt/"SELECT 1 AS id"/' lockstep.yml >west/lockstep.yml
    local format
    for format in text markdown html; do
        expect 1 shadow east west --format $format
        [[ $(grep -oE -m 1 '(EQUAL|DIFFERENT): [^<]*' out | head -n 1) == 'DIFFERENT: 1 of 2 projects' ]] || fail "$format opens otherwise"
    done
    expect 2 shadow east west east --format junit --metrics m.prom
    mentions m.prom 'verdict{project="pair",path="west",verdict="different"} 1'
    [[ -z $(sed '/^#/d; s/ [^ ]*$//' m.prom | sort | uniq -d) ]] || fail "a series is there twice"
    [[ $(grep -o '<testcase [^>]*"' out | sort -u | wc -l) == 5 ]] || fail "the cases are not apart"
}

test_a_side_that_is_emptied_heals_nothing() {
    use_engine sqlite
    pair 'id int, n int' 'key: id'
    both '(1, 1), (2, 2)'
    live 'INSERT INTO rebuilt VALUES (3, 3)'
    between_looks 'DELETE FROM rebuilt' 1
    holds '.lag.keys == 0'
}

test_a_recheck_reads_only_the_keys_that_differ() {
    use_engine postgres
    pair 'id int, n int' 'key: [id]'
    live 'INSERT INTO kept SELECT i, i FROM generate_series(1, 5000) i; INSERT INTO rebuilt SELECT id, nullif(n, 7) FROM kept;'
    expect 1 shadow --format json
    local once
    once=$(jq .stats.bytes_read out)
    expect 1 shadow --recheck 3 --wait 0 --format json
    holds ".lag == {keys: 0, rechecks: 3} and .stats.bytes_read < $once + 500"
}

this_test unsanitized very_slow
test_a_writer_and_a_late_job_raise_no_false_alarm() {
    use_ledger_of_sales postgres
    # New sales fall in this month. Each correction moves an old one, in a region of its own.
    live "INSERT INTO sales (change_id, batch_id, weight, sale_id, region, sold_on, cents)
              SELECT i, 1, 1, i, 'r' || i, '2024-01-05', i FROM generate_series(1, 300) i;
          CREATE INDEX ON sales (change_id); CREATE SEQUENCE turns; CREATE TABLE stop ();
          CREATE PROCEDURE write() LANGUAGE plpgsql AS \$\$ DECLARE n int; BEGIN
              WHILE NOT EXISTS (SELECT FROM stop) LOOP
                  n := nextval('turns');
                  INSERT INTO sales (change_id, batch_id, weight, sale_id, region, sold_on, cents)
                      SELECT 1000 + 3 * n, n, 1, 1000 + n, 'north', current_date, n UNION ALL
                      SELECT 1001 + 3 * n + step, n, 2 * step - 1, n % 300 + 1, 'r' || n % 300 + 1,
                             DATE '2024-01-05' - 31 * ((n - 1) / 300 + step), n % 300 + 1 FROM generate_series(0, 1) step;
                  COMMIT; PERFORM pg_sleep(0.1);
              END LOOP; END \$\$"
    live 'CALL write()' &
    local writer=$! job run lag=0 unsettled=0
    while [[ ! -e finished ]]; do live <job.sql && sleep 0.3; done &
    job=$!
    for ((run = 0; run < 100; run++)); do
        lockstep shadow --settle 15m --recheck 100 --wait 0.1s --skip-sources --format json >out 2>err || break
        lag=$((lag + $(jq .lag.keys out)))
        unsettled=$((unsettled + $(jq .left_out.unsettled out)))
    done
    touch finished
    live 'INSERT INTO stop DEFAULT VALUES'
    await 0 $writer
    await 0 $job
    ((run == 100)) || fail "run $run raised an alarm"
    ((lag > 0 && unsettled > 0)) || fail "the job was never behind"
}

test_traffic_on() {
    use_engine "$1"
    pair 'id int' 'sources:' '  moves: {delivery: signed, key: [id], weight: w, change_id: seq}' \
        '  states: {delivery: versions, key: [id], deleted: gone}' '  feed: {delivery: versions, key: [id], change_id: seq, op: {column: op}}' \
        '  hits: {delivery: append, key: [id]}' '  rows_now: {delivery: in_place, key: [id], loaded_at: at}' '  absent: {delivery: append}'
    live "CREATE TABLE moves (id int, w int, seq int); CREATE TABLE states (id int, n int, gone boolean); CREATE TABLE hits (id int);
          CREATE TABLE feed (id int, seq int, op char(1)); CREATE TABLE rows_now (id int, at timestamp NULL);
          INSERT INTO moves VALUES (1, 1, 1), (2, 1, 2); INSERT INTO states VALUES (1, 1, false), (2, 1, false); INSERT INTO hits VALUES (1);
          INSERT INTO feed VALUES (1, 1, 'c'), (2, 2, 'c'); INSERT INTO rows_now VALUES (1, '2025-01-01 10:00:00'), (2, '2025-01-01 10:00:00');"
    expect 0 shadow --format json
    holds '[.sources[].new] == [null, null, null, null, null]'
    mentions err "cannot tell what reached the source absent"
    live "INSERT INTO moves VALUES (1, -1, 3), (1, 1, 4), (2, -1, 5), (3, 1, 6), (4, 1, 7), (3, 1, 6), (4, 1, 7), (1, 1, 1);
          INSERT INTO states VALUES (1, 2, false), (2, 1, true), (3, 1, false), (3, 1, false); INSERT INTO hits VALUES (1), (2), (3);
          INSERT INTO feed VALUES (1, 3, 'r'), (2, 4, 'r'), (1, 5, 'u'), (2, 6, 'd');
          INSERT INTO rows_now VALUES (3, '2025-01-02 10:00:00'); UPDATE rows_now SET at = '2025-01-02 10:00:00' WHERE id = 1;"
    expect 0 shadow --format json
    holds '.sources | map_values([.new, .corrections, .deletes, .replays]) ==
           {moves: [2, 1, 1, 3], states: [1, 1, 1, 1], feed: [0, 1, 1, 0], hits: [2, 0, 0, 1], rows_now: [1, 1, 0, null]}'
    live 'DELETE FROM moves WHERE seq < 3; DELETE FROM states WHERE n = 1; DELETE FROM rows_now WHERE id = 2;'
    expect 0 shadow --format json
    holds '.corrections.since_last == 0 and .sources.rows_now.deletes == 1'
}

test_the_alert_comes_when_the_state_changes_and_until_it_is_heard() {
    use_engine sqlite
    # shellcheck disable=SC2016
    pair 'id int' 'on_difference: test ! -e deaf && echo "$LOCKSTEP_VERDICT $(jq .keys.extra)" >>heard'
    expect 0 shadow
    live 'INSERT INTO kept VALUES (1)'
    touch deaf
    expect 1 shadow
    mentions err "on_difference exited 1"
    rm deaf
    expect 1 shadow
    expect 1 shadow
    DATABASE_URL=sqlite:absent.db expect 2 shadow
    expect 1 shadow
    live 'DELETE FROM kept'
    expect 0 shadow
    expect 0 shadow
    [[ $(<heard) == $'different 1\nequal 0' ]] || fail "it heard: $(<heard)"
}

test_several_projects_and_their_metrics() {
    use_engine sqlite
    pair 'id int'
    sed 's/^name:.*/name: "odd \\" \\\\ \\n name"/; s/rebuilt/"SELECT 1 AS id"/' lockstep.yml >differs.yml
    sed 's/^name:.*/name: broken/; s/rebuilt/absent/' lockstep.yml >broken.yml
    on_day 1 2 shadow broken.yml nowhere.yml -f differs.yml . --metrics m.prom --record records/ --format json
    holds '.verdict == "error" and [.projects[].verdict] == ["different", "error", "error", "equal"] and (.error.message | test("absent"))'
    mentions m.prom 'lockstep_shadow_keys{project="odd \" \\ \n name",kind="missing"} 1' \
        'lockstep_shadow_verdict{project="broken",verdict="error"} 1' 'lockstep_shadow_last_clean_timestamp_seconds{project="pair"} 1748746800'
    lacks m.prom 'lockstep_shadow_keys{project="broken"'
    [[ $(find records -name '*.json' | wc -l) == 3 ]] || fail "not one record for each project"
    on_day 2 1 shadow . differs.yml
    live 'INSERT INTO kept VALUES (1)'
    on_day 3 1 shadow --metrics m.prom
    mentions m.prom 'last_clean_timestamp_seconds{project="pair"} 1748833200' 'last_run_timestamp_seconds{project="pair"} 1748919600'
    expect 2 shadow . lockstep.yml
    mentions err "share a ledger"
    expect 2 shadow . differs.yml --record one.json
}

test_a_check_that_cannot_run_is_an_error_with_a_message() {
    use_engine sqlite
    pair 'id int'
    sed 's/^name:.*/name: other/' lockstep.yml >other.yml
    echo 'checks: [{holds: nonsense}]' >>lockstep.yml
    expect 2 shadow . other.yml --format json
    holds '[.projects[].verdict] == ["error", "equal"] and .error.message == "1 of 1 check could not run"'
    expect 2 check --format json
    holds '.error.message == "1 of 1 check could not run"'
}

test_a_failing_check_is_no_difference_and_hides_none() {
    use_engine sqlite
    # shellcheck disable=SC2016
    pair 'id int' 'key: id' 'checks: [{range: id, min: 0}]' 'on_difference: echo "$LOCKSTEP_VERDICT" >>heard'
    both '(1)'
    on_day 1 0 shadow
    both '(-1)'
    on_day 2 1 shadow
    on_day 3 1 shadow
    expect 0 history
    mentions out "pair failed a check at 2025-06-03"
    on_day 3 1 gate
    lacks out "found a difference"
    live 'INSERT INTO kept VALUES (2)'
    on_day 4 1 shadow
    expect 1 explain --format json
    holds '.since | .last_clean == "2025-06-03T03:00:00Z" and .first_seen == "2025-06-04T03:00:00Z"'
    [[ $(xargs <heard) == 'fail different' ]] || fail "it heard: $(<heard)"
}

has_runs() {
    (($(lockstep history --format json | jq '[.runs[] | select(.verdict == "'"$1"'")] | length') >= $2))
}

test_every_outlives_errors_and_ends_on_a_signal() {
    use_engine sqlite
    pair 'id int'
    live 'DROP TABLE rebuilt'
    lockstep shadow --every 0.1s >out 2>err &
    local shadow=$! status=0
    eventually has_runs error 2
    live 'CREATE TABLE rebuilt (id int)'
    eventually has_runs equal 2
    kill -TERM $shadow
    wait $shadow || status=$?
    ((status == 0 || status == 2)) || fail "it exited $status"
    expect 0 history --format json
    holds '.runs[0].verdict == "equal"'
}

test_no_values_keeps_row_data_out() {
    use_engine postgres
    pair 'name text, n int' 'key: [name]' 'partition: name' 'on_difference: cat >alert'
    live "INSERT INTO kept VALUES ('Secretive', 987654); INSERT INTO rebuilt VALUES ('SECRETIVE', 1);"
    local format
    for format in text json markdown junit html; do
        expect 1 shadow --no-values --format $format --record record.json -o "report.$format"
    done
    expect 1 diff "$pg" kept rebuilt -k name --no-values -o report.diff
    sed -i 's/^rebuild:.*/rebuild: {result: "SELECT name, name::int AS n FROM kept"}/' lockstep.yml
    expect 2 shadow --no-values --format json
    ! grep -riE 'secretive|98765[34]' report.* record.json alert out err .lockstep || fail "a value got out"
    jq -e '.keys.extra == 1' record.json >/dev/null
}

test_no_password_reaches_the_ledger() {
    use_engine sqlite
    pair 'id int'
    DATABASE_URL="postgresql://me:hunter2@/shop?host=$PWD" expect 2 shadow --record record.json
    ! grep -r hunter2 .lockstep record.json err || fail "the password got out"
}

main "$@"
