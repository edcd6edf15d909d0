#!/usr/bin/env bash
# `shadow --rotate`, and what the gate and the history make of such runs.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

list_tests() {
    compgen -A function test_ | grep -v _on$
    printf '%s\n' test_every_kind_of_partition_is_covered_in_turn_on:{sqlite,postgres,mariadb}
}

json=(--format json)

# ten TYPE FORMAT: ten partitions with a row each.
ten() {
    local n rows=
    live 'DROP TABLE IF EXISTS kept; DROP TABLE IF EXISTS rebuilt;'
    rm -rf .lockstep
    pair "id int, part $1" 'key: [id]' 'partition: part'
    for n in 10 12 14 16 18 20 22 24 26 28; do
        rows+=",($n, ${2//@/$n})"
    done
    both "${rows#,}"
}

# turns N: that many runs under --rotate 4. `out` then has a list of their reports.
turns() {
    local n
    for n in $(seq "$1"); do
        LOCKSTEP_NOW=2025-06-0${n}T03:00:00Z lockstep shadow --rotate 4 "${json[@]}" || (($? == 1))
    done | jq -s . >out
}

this_test on mariadb slow
test_every_kind_of_partition_is_covered_in_turn_on() {
    use_engine "$1"
    local kind kinds=("int|@" "date|'2025-03-@'" "timestamp NULL|'2025-03-@ 23:30:00'" "varchar(9)|'2025-@'" "varchar(9)|substr('abcdefghijklmnopqrstuvwxyz0', @ - 9, 1)")
    for kind in "${kinds[@]}"; do
        ten "${kind%|*}" "${kind#*|}"
        live 'UPDATE kept SET id = -id WHERE id = 16;'
        turns 4
        holds '[.[].verdict] == ["equal", "different", "equal", "equal"] and [.[].rows.rebuild] == [4, 4, 4, 4]'
        holds '[.[].rotation.oldest_comparison] == [null, null, "2025-06-01T03:00:00Z", "2025-06-02T03:00:00Z"]'
        live 'UPDATE kept SET id = abs(id); DELETE FROM kept WHERE id IN (10, 20, 28); INSERT INTO rebuilt VALUES (0, NULL);'
        expect 1 shadow --rotate 4 "${json[@]}"
        counts 4 0 0 0 0
    done
}

test_null_is_a_partition_and_the_jobs_own_are_met() {
    use_engine sqlite
    ten int @
    live 'INSERT INTO kept VALUES (1, NULL), (2, 15);'
    turns 4
    holds '[.[].keys.extra] == [1, 1, 0, 1] and .[0].rotation.values == 12'
}

test_among_many_gaps_each_is_met_in_one_turn() {
    use_engine sqlite
    pair 'id int, part int' 'key: [id]' 'partition: part'
    both "$(seq 2 2 400 | sed 's/.*/(&, &)/' | paste -sd,)"
    live 'INSERT INTO rebuilt VALUES (151, 151), (397, 397);'
    turns 4
    holds '[.[].keys.missing] == [0, 1, 0, 1]'
}

test_the_condition_goes_into_the_rebuild() {
    use_engine postgres
    live "CREATE TABLE sales AS SELECT n AS id, timestamptz '2025-03-01 23:30+00' + n % 8 * interval '1 day' AS at FROM generate_series(1, 80) n;
        CREATE TABLE kept AS SELECT at AT TIME ZONE 'UTC' AS at, count(*) AS n FROM sales GROUP BY 1;
        CREATE FUNCTION allowed(at timestamptz) RETURNS int IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN 1 / (extract(day FROM at AT TIME ZONE ''UTC'') IN (1, 2, 8))::int; END';"
    # shellcheck disable=SC2016
    lines lockstep.yml 'database: ${DATABASE_URL}' 'key: [at]' 'partition: at' 'incremental: {result: kept}' \
        'rebuild: {result: "SELECT at, sum(allowed(at)) AS n FROM sales GROUP BY at"}'
    PGTZ=Asia/Tokyo expect 0 shadow --rotate 4 "${json[@]}"
    holds '.rows.rebuild == 3'
    expect 2 shadow
}

test_sqlite_seeks_the_partitions_by_their_index() {
    use_engine sqlite
    pair 'id int, part date' 'key: [id]' 'partition: part'
    both "$(seq 10 29 | sed "s/.*/(&, '2025-03-&')/" | paste -sd,)"
    live 'CREATE INDEX by_part ON rebuilt (part);'
    sed -i 's/result: rebuilt/result: "SELECT max(id) AS id, part FROM rebuilt GROUP BY part"/' lockstep.yml
    expect 0 shadow --rotate 4 --verbose
    live "EXPLAIN QUERY PLAN $(sed 's/.*is read as: //' err);" >plan
    mentions plan 'SEARCH rebuilt USING INDEX by_part'
    lacks plan 'SCAN rebuilt'
}

test_a_number_may_be_text_on_one_side() {
    use_engine sqlite
    ten int @
    sed -i "s/result: rebuilt/result: \"SELECT id, printf('%d', part) AS part FROM rebuilt\"/" lockstep.yml
    turns 3
    holds 'all(.[]; .verdict == "equal" and .rows.rebuild == 4)'
}

test_results_without_a_partition_are_compared_whole() {
    use_engine sqlite
    ten int @
    expect 2 shadow --rotate 0
    sed -i /partition/d lockstep.yml
    expect 2 shadow --rotate 2
    mentions err 'it has no partition'
    [[ ! -e .lockstep/ledger.db ]] || fail 'a mistake in the call was recorded'
    # shellcheck disable=SC2016
    lines lockstep.yml 'database: ${DATABASE_URL}' 'results:' '  a: {incremental: kept, rebuild: rebuilt, partition: part}' \
        '  b: {incremental: kept, rebuild: rebuilt}'
    turns 3
    holds 'all(.[]; [.results[].rows.rebuild] == [4, 10]) and .[2].rotation.oldest_comparison == "2025-06-01T03:00:00Z"'
}

# sale MONTH: a new sale, and a run of the job.
sale() {
    sequence=$((${sequence:-0} + 1))
    send "($sequence, $sequence, 1, $sequence, 'north', '2025-0$1-01', 5)"
    live <job.sql
}

open_gate() {
    use_ledger_of_sales sqlite
    echo 'gate: {runs: 2, days: 1, require_correction: false}' >>lockstep.yml
    # shellcheck disable=SC2016
    echo 'on_difference: echo $LOCKSTEP_VERDICT >>alerts' >>lockstep.yml
    for month in 1 2 3 4; do
        sale $month
    done
    on_day 1 0 test "${unguided[@]}"
    on_day 1 0 shadow "$@"
    sale 4
    on_day 2 0 shadow "$@"
}

test_such_runs_keep_a_gate_open_until_one_differs() {
    open_gate
    on_day 2 0 gate
    for day in 3 4 5 6; do
        on_day $day 0 shadow --rotate 4
    done
    on_day 7 0 gate
    expect 0 history "${json[@]}"
    holds '.oldest_comparison == "2025-06-04T03:00:00Z"'
    live "UPDATE revenue SET cents = 0 WHERE month = '2025-02';"
    on_day 7 1 shadow --rotate 4
    on_day 7 1 gate
    # The next run does not look there, so it is no all-clear.
    on_day 8 0 shadow --rotate 4
    mentions out 'may still be there'
    expect 0 history
    mentions out 'has differed since'
    [[ $(<alerts) == different ]] || fail "alerts: $(<alerts)"
    live "UPDATE revenue SET cents = 5 WHERE month = '2025-02';"
    for day in 9 10 11; do
        sale 4
        on_day $day 0 shadow --rotate 4
    done
    [[ $(<alerts) == $'different\nequal' ]] || fail "alerts: $(<alerts)"
    on_day 11 3 gate
}

test_such_runs_never_open_a_gate() {
    open_gate --rotate 1
    on_day 2 3 gate
    on_day 3 0 shadow
    sale 4
    on_day 4 0 shadow --rotate 2
    on_day 4 3 gate
    on_day 5 0 shadow
    on_day 5 0 gate
    on_day 9 0 shadow --rotate 2
    on_day 9 3 gate "${json[@]}"
    unmet rotation
}

test_such_runs_do_not_wait_for_a_test() {
    open_gate
    rm -r .lockstep
    on_day 1 0 shadow
    sale 4
    on_day 2 0 shadow
    on_day 4 0 shadow --rotate 2
    on_day 6 0 shadow --rotate 2
    on_day 6 0 test "${unguided[@]}"
    on_day 6 3 gate "${json[@]}"
    unmet rotation
}

test_two_stored_results_that_have_stopped_keep_no_gate_open() {
    use_engine sqlite
    pair 'id int, part int' 'key: [id]' 'partition: part' 'gate: {runs: 2, days: 1}' 'sources: {src: {delivery: append}}'
    live 'CREATE TABLE src (id int);'
    for day in 1 2; do
        both "($day, $day)"
        on_day $day 0 shadow
    done
    for day in 3 4 5 6 7; do
        live "INSERT INTO src VALUES ($day);"
        on_day $day 0 shadow --rotate 2
        ((day != 5)) || unmet_live 5
    done
    unmet_live 7 rotation
}

test_the_query_takes_the_place_of_a_nightly_copy() {
    use_ledger_of_sales sqlite
    sale 1
    live "CREATE TABLE nightly AS SELECT * FROM revenue;"
    sed -i 's/result: rebuild.sql/&, live: nightly, as_of: SELECT 1/' lockstep.yml
    sale 2
    live "UPDATE revenue SET cents = 0 WHERE month = '2025-02';"
    expect 1 shadow --rotate 2 "${json[@]}"
    counts 0 0 0 1 0
}

# As text, each time is a partition of its own, and most fall among "the others".
test_the_pulse_stands_still_among_too_many_partitions() {
    use_engine sqlite
    pair 'id int, at text' 'key: id' 'partition: at'
    live "INSERT INTO kept SELECT value, datetime('2025-01-01', '+' || (4 * value) || ' seconds') FROM generate_series(1, 86000);
        INSERT INTO rebuilt SELECT * FROM kept;"
    expect 0 shadow --rotate 4 --format json
    mv out first.json
    expect 0 shadow --rotate 4 --format json
    holds ".partitions[-1].others and .rotation.pulse == $(jq .rotation.pulse first.json)"
}

main "$@"
