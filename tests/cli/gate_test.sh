#!/usr/bin/env bash
# The gate, from recorded tests and shadow runs.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

# day N [STATUS]: a sale arrives, the job runs, and a shadow run follows.
day() {
    send "($1, $1, 1, $1, 'north', '2025-05-04', 100)"
    live <job.sql
    on_day "$1" "${2:-0}" shadow
}

# A project whose gate is open on day 3.
open_gate() {
    use_ledger_of_sales sqlite
    echo 'gate: {runs: 2, days: 1, require_correction: false}' >>lockstep.yml
    on_day 1 0 test "${unguided[@]}"
    day 2
    day 3
}

this_test slow
test_a_sound_pipeline_earns_the_gate_and_loses_it() {
    use_ledger_of_sales postgres
    on_day 1 3 gate --format json
    unmet test runs days recent not_empty changed correction
    [[ ! -e .lockstep ]] || fail "the gate made a ledger"
    on_day 1 0 test --histories 25
    local n
    for n in 1 2 3 4 5 6 7; do
        day $n
    done
    on_day 7 3 gate --format json
    unmet days correction
    on_day 7 3 gate
    mentions out "not enough evidence" "Keep it running until 2025-06-08 03:00:00 UTC"
    send "(101, 101, -1, 1, 'north', '2025-05-04', 100), (102, 101, 1, 1, 'north', '2025-04-04', 100)"
    day 8
    on_day 8 0 gate
    mentions out OPEN "1 correction"
    on_day 11 3 gate --format json
    unmet recent

    cp careless.sql job.sql
    on_day 8 3 gate
    mentions out "none since the job changed"
    day 9
    send "(9, 9, 1, 9, 'north', '2025-05-04', 100)"
    live <job.sql
    on_day 10 1 shadow --format json
    holds '.columns.cents.net == "100" and .sources.sales.replays == 1'
    on_day 10 1 gate
    send "(9, 9, 1, 9, 'north', '2025-05-04', 100)"
    day 11 1
    expect 0 history --format json
    holds '.difference | .ongoing and .first_seen == "2025-06-10T03:00:00Z" and .last_clean == "2025-06-09T03:00:00Z" and .trend == "growing"'
}

test_what_changes_the_evidence_starts_the_count_again() {
    open_gate
    on_day 3 0 gate
    mkdir before
    cp ./*.sql lockstep.yml before
    local edit
    # shellcheck disable=SC2016
    for edit in 'job|job.sql|$aSELECT 1;' 'rebuild|rebuild.sql|s/<> 0/> 0/' 'setup|schema.sql|s/bigint/int/' \
        'comparison|lockstep.yml|$atolerance: {cents: 1}' 'comparison|lockstep.yml|$aignore: [sales]' 'comparison|lockstep.yml|$awhere: cents > 0' \
        'sources|lockstep.yml|s/batch_id}/batch_id, never: [replay]}/' 'rebuild|lockstep.yml|s/rebuild.sql}/rebuild.sql, live: other}/'; do
        IFS='|' read -r part file script <<<"$edit"
        sed -i "$script" "$file"
        on_day 3 3 gate
        mentions out "none since the $part changed"
        cp before/* .
    done
    # Neither where it is, nor line endings, nor comments, nor the URL.
    sed -i 's/$/\r/' job.sql
    sed -i '1i-- a comment' schema.sql
    sed -i 's|, | /* and */ ,\n  |' rebuild.sql
    echo '# a comment' >>lockstep.yml
    cp -R . ../moved
    unset DATABASE_URL
    on_day 3 0 gate ../moved
    # Runs from before and after such an edit make one row.
    export DATABASE_URL=sqlite:live.db
    day 4
    on_day 4 0 gate --format json
    holds '.clean_runs == 3'
}

test_runs_of_another_job_or_without_a_verdict_break_the_row() {
    open_gate
    cp job.sql sound.sql
    echo 'SELECT 1;' >>job.sql
    day 4
    cp sound.sql job.sql
    day 5
    on_day 5 3 gate --format json
    unmet runs days changed
    day 6
    on_day 6 0 gate
    DATABASE_URL=sqlite:absent.db on_day 7 2 shadow
    day 8
    on_day 8 3 gate
    mentions out "1 since an error"
    day 9
    on_day 9 0 gate
    on_day 5 3 gate --format json
    unmet recent
}

test_empty_or_idle_results_are_no_evidence() {
    use_ledger_of_sales sqlite
    echo 'gate: {runs: 2, days: 1, require_correction: false}' >>lockstep.yml
    on_day 1 0 test "${unguided[@]}"
    on_day 1 0 shadow
    on_day 2 0 shadow
    on_day 2 3 gate --format json
    unmet not_empty changed
    day 3
    on_day 3 3 gate --format json
    unmet runs days changed
    on_day 4 0 shadow
    on_day 4 3 gate --format json
    unmet changed
}

test_only_a_whole_test_counts_and_the_last_decides() {
    open_gate
    on_day 3 3 test --budget 0
    on_day 3 0 test --depth quick
    on_day 3 3 gate
    cp careless.sql job.sql
    on_day 3 1 test
    lines s.yml 'steps: [run]'
    on_day 3 0 test s.yml
    on_day 3 1 gate --format json
    holds '[.checklist[] | select(.status == "failed").name] == ["test", "replay"]'
}

this_test slow
test_a_part_of_the_test_is_not_the_whole() {
    open_gate
    sed -i 's/^name:.*/name: other/' lockstep.yml
    local less
    for less in '--depth quick' '--histories 59' '--depth quick --histories 500'; do
        # shellcheck disable=SC2086
        on_day 3 0 test $less
        mentions out "will not count at the gate"
        on_day 3 3 gate
        mentions out "only a part of it was run"
    done
    on_day 3 0 test --histories 60 --seed 5 --budget 1h
    on_day 3 0 test --depth quick
    on_day 3 3 gate --format json
    holds '.checklist[0] | .name == "test" and .status == "met"'
}

test_a_failed_scenario_stands_until_it_is_accepted() {
    open_gate
    lines s.yml "steps: [run, {sql: UPDATE revenue SET cents = 0}, run]"
    on_day 3 1 test s.yml
    on_day 3 1 gate --format json
    unmet failures
    # Not a whole test, nor another scenario of that name, nor a comment.
    lines s.yml 'steps: [run]'
    echo '-- mended' >>job.sql
    on_day 3 0 test s.yml
    on_day 3 0 test "${unguided[@]}"
    on_day 3 1 gate
    mentions out "lost change after insert" "lockstep test .lockstep/scenarios/"
    echo 'accept: [{hazard: insert, cause: lost change, reason: nobody does that, expires: 2025-06-03}]' >>lockstep.yml
    on_day 3 0 gate
    mentions out "nobody does that"
    on_day 4 1 gate
}

test_a_failure_stands_until_its_own_history_passes() {
    use_engine sqlite
    lines schema.sql 'CREATE TABLE t (id INT NOT NULL); CREATE TABLE kept (id INT);'
    # shellcheck disable=SC2016
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'watch: [schema.sql]' 'rebuild: {result: SELECT DISTINCT id FROM t}' \
        'incremental: {command: sqlite3 "$LOCKSTEP_DB" "INSERT INTO kept SELECT id FROM t $FAULT EXCEPT SELECT id FROM kept", result: kept}' \
        'sources: {t: {delivery: append, key: [id]}}' 'never: [time]'
    export FAULT=
    FAULT='WHERE 0' on_day 1 1 test --depth quick --format json
    local saved
    saved=$(jq -r '.findings[0].scenario' out)
    on_day 1 3 test --budget 0
    on_day 1 0 test --depth quick --seed 2
    on_day 2 0 test --depth quick
    on_day 20 0 test "$saved"
    on_day 2 1 gate
    on_day 2 0 test "$saved"
    on_day 2 3 gate
    # The same seed on the same day plays the same histories.
    FAULT='WHERE 0' on_day 3 1 test --depth quick
    on_day 3 3 test --budget 0
    on_day 3 1 gate
    on_day 3 0 test --depth quick
    on_day 3 3 gate
}

test_another_seed_file_makes_a_scenario_another_history() {
    use_engine sqlite
    lines schema.sql 'CREATE TABLE t (id INT NOT NULL); CREATE TABLE kept (id INT);'
    lines job.sql 'INSERT INTO kept SELECT id FROM t WHERE id <> 13 EXCEPT SELECT id FROM kept'
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'rebuild: {result: SELECT DISTINCT id FROM t}' \
        'incremental: {run: job.sql, result: kept}' 'sources: {t: {delivery: append, key: [id], seed: seed.csv}}'
    lines s.yml 'steps: [run]'
    lines seed.csv id 13
    expect 1 test s.yml
    lines seed.csv id 12
    expect 0 test s.yml
    expect 1 gate
}

test_all_that_narrows_the_comparison_is_printed() {
    open_gate
    on_day 3 0 gate --format json
    holds 'all(.exceptions[]; .kind != "narrowed")'
    holds '[.exceptions[] | select(.kind == "not_tried").subject] | contains(["straggler", "overlap", "rekey", "outage"])'
    printf '%s\n' 'ignore: [cents]' "where: region <> 'north'" 'tolerance: {sales: {abs: 1000, rel: 0.5}}' 'empty_is_null: true' \
        'also: [rekey]' >>lockstep.yml
    on_day 3 0 test "${unguided[@]}"
    local command
    for command in '0 shadow' '3 gate'; do
        # shellcheck disable=SC2086
        on_day 3 $command
        mentions out "not compared: cents" "region <> 'north'" "off by 1000" "a share of 0.5" "empty text"
    done
    lacks out rekey
    on_day 3 3 gate --format junit
    mentions out "not compared: cents" "not_tried: straggler"
}

test_a_test_from_the_future_does_not_count_and_set_clocks_are_told() {
    open_gate
    on_day 3 0 gate --format json
    holds '[.exceptions[] | select(.kind == "injected_clock").subject] ==
        ["the last test", "the first shadow run", "the last shadow run"]'
    on_day 20 0 test "${unguided[@]}"
    on_day 3 3 test --budget 0
    on_day 3 3 gate --format json
    unmet test
}

test_a_hazard_that_the_record_does_not_tell_of_is_not_covered() {
    open_gate
    on_day 3 0 test "${unguided[@]}" --state elsewhere --record whole.json
    jq 'del(.hazards.replay) | .hazards.crash.status = "skipped"' whole.json >short.json
    expect 0 history import short.json
    on_day 3 3 gate --format json
    unmet replay crash
}

test_an_accepted_finding_is_printed_and_lapses() {
    use_ledger_of_sales sqlite
    cp careless.sql job.sql
    lines rest.yml 'gate: {runs: 1, days: 0, max_age: 36500d, require_correction: false}' \
        'accept: [{hazard: replay, reason: the sender is being fixed, expires: 2099-01-01}]'
    cat rest.yml >>lockstep.yml
    on_day 1 0 test "${unguided[@]}"
    day 2
    day 3
    on_day 3 0 gate
    mentions out accepted "the sender is being fixed"
    LOCKSTEP_NOW=2099-01-02 expect 3 gate
    mentions out "no longer accepted"
}

this_test slow
test_an_uncovered_hazard_needs_a_waiver_and_a_command_needs_watch() {
    use_engine sqlite
    lines schema.sql 'CREATE TABLE t (id INT UNIQUE NOT NULL, day DATE NOT NULL); CREATE TABLE kept (id INT);'
    # shellcheck disable=SC2016
    lines job.sh 'sqlite3 "$LOCKSTEP_DB" "INSERT INTO kept SELECT id FROM t EXCEPT SELECT id FROM kept"'
    lines lockstep.yml 'database: sqlite:live.db' 'sandbox: sqlite' 'setup: schema.sql' 'incremental: {command: sh job.sh, result: kept}' \
        'rebuild: {result: SELECT id FROM t}' 'sources: {t: {delivery: append, key: [id], event_time: day, within: {late: 3d}}}' 'watch: []' \
        'gate: {runs: 2, days: 1}'
    live <schema.sql
    on_day 1 3 gate
    mentions out "under watch"
    sed -i 's/watch: .*/watch: ["*.sh"]/' lockstep.yml
    on_day 1 0 test --histories 8
    local n
    for n in 1 2; do
        live "INSERT INTO t VALUES ($n, '2025-01-01'); INSERT INTO kept VALUES ($n)"
        on_day $n 0 shadow
    done
    on_day 2 3 gate --format json
    unmet replay
    sed -i 's/days: 1}/days: 1, waive: {replay: ""}}/' lockstep.yml
    on_day 2 2 gate
    mentions err "needs a hazard and a reason"
    sed -i 's/replay: ""/replay: ids are unique/' lockstep.yml
    on_day 2 0 gate
    mentions out "ids are unique" "to 3 days behind" "no source can have one" "no source's delivery can express it"
    echo '# edited' >>job.sh
    on_day 2 3 gate
    rm job.sh
    on_day 2 3 gate
    mentions out "cannot read *.sh"
}

test_runs_recorded_apart_open_the_gate_once_imported() {
    use_ledger_of_sales sqlite
    echo 'gate: {runs: 2, days: 1}' >>lockstep.yml
    on_day 1 0 test "${unguided[@]}" --state one --record runs/
    send "(1, 1, 1, 1, 'north', '2025-05-04', 100)"
    live <job.sql
    on_day 1 0 shadow --state two --record runs/
    send "(2, 2, -1, 1, 'north', '2025-05-04', 100), (3, 2, 1, 1, 'north', '2025-05-04', 70)"
    live <job.sql
    on_day 2 0 shadow --state three --record last.json
    expect 0 history import last.json
    expect 0 history import runs last.json --format json
    holds '.added == 2 and .known == 1'
    on_day 2 0 gate
}

main "$@"
