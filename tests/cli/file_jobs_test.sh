#!/usr/bin/env bash
# `lockstep test` on jobs that read and write files.
# shellcheck source=tests/support/shell.sh
# shellcheck disable=SC2016  # the jobs are shell scripts
source "$(dirname "$0")/../support/shell.sh"

list_tests() {
    compgen -A function test_ | sed '/_by$/{h;s/$/:overlay/p;g;s/$/:copy/}'
}

use_workspace() {
    export LOCKSTEP_WORKSPACE=$1
    [[ $1 == copy ]] || ((EUID == 0)) || unshare -rm true 2>/dev/null || skip "this user may not mount an overlay"
}

# project [LINE...]: sums of n by shop. The job is job.sh, and `totals` prints the sums of the files that it is given.
project() {
    lines sales.csv id,shop,n 1,a,10 2,b,20
    lines totals '#!/bin/sh' 'awk -F, '\''BEGIN { print "shop,n" } FNR > 1 && !seen[$1]++ { n[$2] += $3 } END { for (s in n) print s "," n[s] }'\'' /dev/null "$@"'
    chmod +x totals
    lines rebuild.sh 'mkdir -p full; ./totals $(find landing -type f | sort) >full/totals.csv'
    lines job.sh 'mkdir -p result; ./totals $(find landing -type f | sort) >result/.draft; mv result/.draft result/totals.csv'
    lines lockstep.yml 'sandbox: files' 'key: [shop]' 'incremental: {command: sh job.sh, result: result}' \
        'rebuild: {command: sh rebuild.sh, result: full/totals.csv}' 'state: [done]' \
        'sources: {sales: {folder: landing, delivery: append, seed: sales.csv, key: [id], values: {shop: [c]}}}' "$@"
    lines crash.yml 'steps: [run, insert, {crash: {after: 1}}, run]'
}

# crashes_at POINT...: a scenario for each, which inserts a row, is killed there, and runs again.
crashes_at() {
    local point
    for point in "$@"; do
        lines "crash-$point.yml" "steps: [run, insert, {crash: {after: $point}}, run]"
    done
}

test_a_sound_job_passes_and_real_files_stay_as_they_are_by() {
    use_workspace "$1"
    project
    mkdir -p landing result full
    lines landing/real.csv id,shop,n 9,z,90
    lines result/old.csv shop,n y,1
    lines 'done' real
    echo 'test ! -e result/old.csv && ! grep -qs real done && echo own >done' >>job.sh
    find landing result full 'done' -printf '%p %s %T@\n' >"$work/before"
    expect 0 test --depth quick --format json
    holds '.hazards.crash.status == "pass" and .hazards.replay.status == "pass" and .workspace_changes == []'
    find landing result full 'done' -printf '%p %s %T@\n' | cmp - "$work/before"
    nothing_left
}

test_a_link_never_leads_to_real_files_by() {
    use_workspace "$1"
    project
    mkdir -p ../data/landing ../data/result
    lines ../data/landing/real.csv id,shop,n 9,z,90
    lines ../data/result/real.csv shop,n y,1
    ln -s "$work/data" data
    sed -i 's|\blanding\b|data/landing|; s|result: result|result: data/result|; /^mkdir -p result/s|result|data/result|g' job.sh rebuild.sh lockstep.yml
    expect 0 test crash.yml
    [[ $(cd ../data && echo */*) == "landing/real.csv result/real.csv" ]] || fail "the real files changed"
}

test_a_path_from_the_root_never_changes_real_files_by() {
    use_workspace "$1"
    project
    echo "echo x >'$PWD/done'" >>job.sh
    if [[ $1 == overlay ]]; then
        expect 0 test crash.yml
    else
        expect 2 test crash.yml
        mentions err "about to change $PWD/done"
    fi
    [[ ! -e 'done' ]] || fail "the real file was written"
}

test_places_outside_the_workspace_are_refused() {
    project
    mkdir ../elsewhere
    sed -i "s|folder: landing|folder: $work/elsewhere|" lockstep.yml
    expect 2 test crash.yml
    mentions err "outside the test's private workspace"
    sed -i "s|folder: $work/elsewhere|folder: .|" lockstep.yml
    expect 2 test crash.yml
    mentions err "holds the whole project"
}

this_test slow sanitized
test_the_story_names_the_files_around_a_crash() {
    project
    lines job.sh 'new=$(find landing -type f | sort | grep -vxFf done 2>/dev/null || { test -e done || find landing -type f; })' 'test -n "$new" || exit 0' \
        'echo "$new" >>done' 'mkdir -p result/day=1; ./totals $(find landing -type f) >result/.draft; mv result/.draft result/day=1/part.csv'
    sed -i '$a ignore: [day]' lockstep.yml
    expect 1 test --depth quick
    mentions out "(crash)" "The job runs, and is killed after writing done, before writing result/.draft." "rename"
    expect 1 test .lockstep/scenarios/*.yml
}

test_a_half_written_part_is_a_finding() {
    project
    lines job.sh 'mkdir -p result; part=result/$(ls landing | tail -n 1); test -e "$part" || test -z "$(ls landing)" && exit 0' \
        'rm -f result/*; ./totals landing/* >"$part"'
    crashes_at 2
    expect 1 test crash-2.yml
    mentions out "is killed while writing result/sales-00000" "result/ cannot be read: sales-00000"
    lacks out /proc/
}

this_test slow
test_hundreds_of_changes_are_sampled_down_to_the_last() {
    project
    lines job.sh 'mkdir -p result scratch; for i in $(seq 400); do echo x >>scratch/$((i % 2)).log; done' \
        'test "$(cat done 2>/dev/null)" = "$(ls landing)" && exit 0' 'ls landing >done' './totals $(find landing -type f) >result/.draft; mv result/.draft result/a.csv'
    crashes_at 104 120
    expect 1 test crash-104.yml
    mentions out "after writing done, before writing result/.draft"
    expect 3 test crash-120.yml
}

this_test needs:strace unsanitized slow
test_a_crash_is_not_covered_where_tracing_is_not_allowed() {
    project
    strace -f -o /dev/null -e trace=none lockstep test --depth quick --format json >out 2>err || true
    holds '.hazards.crash.status == "not_covered" and (.hazards.crash.reason | contains("does not allow tracing")) and .hazards.insert.status == "pass"'
}

test_two_runs_overlap() {
    project 'also: [overlap]'
    lines job.sh 'mkdir -p result; test -e result/a.csv || echo shop,n >result/a.csv; touch done' \
        'for file in $(find landing -type f | sort | grep -vxFf done); do ./totals $file | tail -n +2 >>result/a.csv; echo $file >>done; done'
    lines rebuild.sh 'mkdir -p full; echo shop,n >full/totals.csv; for file in $(find landing -type f); do ./totals $file | tail -n +2 >>full/totals.csv; done'
    lines overlap.yml 'steps: [run, insert, {overlap: {after: 1}}, run]'
    expect 1 test overlap.yml --format json
    holds '.findings[0].hazards == ["overlap"]'
}

# shows FORMAT DELIVERY: the job fails, having printed what it was given after an insert and a replay.
shows() {
    lines schema.sql 'CREATE TABLE sales (id INTEGER NOT NULL, note TEXT, amount DECIMAL(8, 2), at TIMESTAMP, day DATE, paid BOOLEAN);'
    lines sales.csv id,note,amount,at,day,paid '1,"",1.5,2025-03-04 00:00:00,2025-03-04,true' '2,"a,""b",,2025-03-04 10:30:00.25,,false'
    lines lockstep.yml 'sandbox: files' 'setup: schema.sql' "incremental: {command: 'cp landing/* $TMPDIR; echo id >result.csv', result: result.csv}" \
        "rebuild: {command: 'echo id >full.csv', result: full.csv}" "sources: {sales: {folder: landing, format: $1, delivery: $2, seed: sales.csv, key: [id]}}"
    lines replay.yml 'steps: [run, replay, run]'
    lockstep test replay.yml >out 2>err || true
}

test_batches_are_spelled_as_the_manual_says() {
    shows csv append
    lines wanted id,note,amount,at,day,paid '1,"",1.50,2025-03-04T00:00:00,2025-03-04,true' '2,"a,""b",,2025-03-04T10:30:00.25,,false'
    cmp wanted "$TMPDIR/sales-000001.csv"
    cmp wanted "$TMPDIR/sales-000002.csv"
    shows csv in_place
    cmp wanted "$TMPDIR/sales.csv"
    shows jsonl append
    mentions "$TMPDIR/sales-000002.jsonl" '{"id":1,"note":"","amount":1.50,"at":"2025-03-04T00:00:00","day":"2025-03-04","paid":true}' '"amount":null'
    shows parquet append
    expect 0 diff "$TMPDIR/sales-000002.parquet" wanted
    lines types.csv column_type INTEGER VARCHAR '"DECIMAL(8,2)"' TIMESTAMP DATE BOOLEAN
    expect 0 diff types.csv duckdb: "SELECT column_type FROM (DESCRIBE '$TMPDIR/sales-000001.parquet')"
}

test_results_that_are_never_written_are_no_pass() {
    project
    sed -i 's|result: result|result: nowhere|; s|full/totals.csv}|nothing.csv}|' lockstep.yml
    expect 2 test --depth quick
    mentions err "the rebuild wrote no nothing.csv" full/totals.csv
}

test_a_result_that_cannot_be_reached_is_not_taken_for_no_rows() {
    project
    sed -i 's|result: result|result: totals.csv|' lockstep.yml
    lines job.sh 'ln -sf totals.csv circle; ln -sfT circle totals.csv'
    lines once.yml 'steps: [run]'
    expect 2 test once.yml
    mentions err "totals.csv cannot be read"
}

test_a_rebuild_cannot_read_the_jobs_result() {
    project
    mkdir result
    ./totals sales.csv >result/totals.csv
    lines rebuild.sh 'mkdir -p full; cp result/totals.csv full'
    expect 2 test --depth quick
}

test_checks_hold_of_a_file() {
    project 'checks: [{range: n, max: 15}]'
    expect 1 test crash.yml --format json
    holds '.findings[0].cause == "check fails"'
}

test_state_beside_a_database_is_cut_at_too() {
    lines schema.sql 'CREATE TABLE sales (id INTEGER PRIMARY KEY, n int NOT NULL); CREATE TABLE kept (id int, n int);'
    lines sales.csv id,n 1,10
    lines job.sh 'from=$(cat mark 2>/dev/null || echo 0); sqlite3 "$LOCKSTEP_DB" "SELECT coalesce(max(id), 0) FROM sales" >.mark; mv .mark mark' \
        'sqlite3 "$LOCKSTEP_DB" "INSERT INTO kept SELECT * FROM sales WHERE id > $from"'
    lines mark 1000
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'state: [mark]' 'incremental: {command: sh job.sh, result: kept}' 'rebuild: {result: sales}' \
        'sources: {sales: {delivery: append, seed: sales.csv, key: [id], never: [replay]}}'
    expect 1 test --depth quick
    mentions out "has 1 finding" "is killed just after saving mark."
}

this_test needs:duckdb
test_a_command_has_duckdbs_file_to_itself() {
    lines schema.sql 'CREATE TABLE sales (id int NOT NULL, n int NOT NULL); CREATE TABLE kept (n int); CREATE TABLE seen (id int);'
    lines sales.csv id,n 1,10
    lines job.sql 'INSERT INTO kept SELECT n FROM sales ANTI JOIN seen USING (id); INSERT INTO seen SELECT id FROM sales;'
    lines lockstep.yml 'sandbox: duckdb' 'setup: schema.sql' 'incremental: {command: duckdb -bail "$LOCKSTEP_DB" -f job.sql, result: kept}' \
        'rebuild: {result: SELECT n FROM sales}' 'sources: {sales: {delivery: append, seed: sales.csv, key: [id], never: [replay]}}'
    expect 1 test --depth quick --format json
    holds '[.findings[].hazards] == [["crash"]] and .hazards.insert.status == "pass"'
    sed -i 's/"$LOCKSTEP_DB"/other.duckdb -c "SELECT 1"/; s/ -f job.sql//' lockstep.yml
    expect 2 test --depth quick
    mentions err "never touched the sandbox"
}

this_test needs:polars very_slow
test_polars_counts_twice_after_a_crash_until_it_is_mended() {
    mkdir project
    (cd project && use_example polars-sales)
    crashes_at 3 4 # a new day's folder is one change more
    JOB=jobs/bug-adds-again.py expect 1 test -f project crash-[34].yml
    mentions out "double counting (crash)" "/part.parquet, before"
    expect 0 test -f project crash-[34].yml
}

main "$@"
