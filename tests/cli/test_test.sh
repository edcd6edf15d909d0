#!/usr/bin/env bash
# `lockstep test` on SQLite: findings, scenarios, limits and reports.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# A quick run, for tests that are not about finding bugs.
quick=(--depth quick)

# project 'SCHEMA' 'JOB' 'REBUILD' 'SOURCE SETTINGS' [MORE LINES...]: the job keeps `result` from the source `t`.
project() {
    lines schema.sql "$1"
    lines job.sql "$2"
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'incremental: {run: job.sql, result: result}' "rebuild: {result: \"$3\"}" "sources: {t: {$4}}" "${@:5}"
}

test_the_demo_needs_only_the_program() {
    cp "$build/lockstep" .
    ./lockstep demo >out
    mentions out "FAIL:" "double counting" "retries batch" "Suspect: jobs/bug-replay.sql, line 3" "PASS:"
    nothing_left
}

test_a_failure_is_one_short_story() {
    use_example revenue
    JOB=jobs/bug-replay.sql expect 1 test
    mentions out "FAIL: monthly_revenue has 1 finding" "double counting (replay)" "The job runs." "is wrong: cents is" "Off by: cents +" "Usual remedy" "Replay it: lockstep test .lockstep/"
    JOB=jobs/bug-no-removal.sql expect 1 test --format json
    holds '(.findings | length) == 1 and .findings[0].hazards == ["correct", "move", "delete"] and .findings[0].diff.verdict == "different"'
    holds '.hazards | .insert.status == "pass" and .null.status == "not_covered" and .future.status == "ruled_out"'
    nothing_left
}

test_two_bugs_are_two_findings() {
    use_example revenue
    grep -v -e BEGIN -e COMMIT jobs/bug-empty-group.sql >jobs/both.sql
    JOB=jobs/both.sql expect 1 test --format json
    holds '[.findings[].cause] == ["leftover row", "double counting"] and .findings[1].hazards == ["crash"]'
}

test_a_job_that_any_second_run_breaks_has_one_finding() {
    use_example daily-backfill
    JOB=jobs/bug-append-only.sql expect 1 test --seed 2 --format json
    holds '[.findings[].cause] == ["double counting"] and (.findings[0].hazards | contains(["rerun", "replay"]))'
}

test_the_same_seed_gives_the_same_histories() {
    use_example top-deals
    export JOB=jobs/bug-old-region.sql
    expect 1 test --seed 5 --histories 10 --format json -o first.json
    expect 1 test --seed 5 --histories 10 --format json -o again.json
    expect 1 test --seed 6 --histories 10 --format json -o other.json
    local timeless='del(.id, .at, .duration_s)'
    cmp <(jq "$timeless" first.json) <(jq "$timeless" again.json)
    [[ $(jq .hazards first.json) != "$(jq .hazards other.json)" ]] || fail "the seed made no difference"
}

test_a_scenario_says_as_much_or_as_little_as_it_likes() {
    use_example revenue
    lines april.yml 'steps:' '  - run' '  - correct: {source: sale_changes, key: {sale_id: 1}, set: {sold_on: 2025-04-04}}' \
        '  - crash: {after: 2}' '  - run' '  - replay: {batch: last}' '  - run'
    lines bare.yml 'steps: [run, move]'
    lines all.yml 'steps: [insert, correct, move, delete, late, tie, replay, rerun, crash, future, straggler, rekey, overlap, resurrect, run]'
    expect 0 test april.yml bare.yml all.yml --format json
    holds '[.hazards | .straggler, .rekey, .future, .resurrect | .status] | all(. == "pass")'
    JOB=jobs/bug-replay.sql expect 1 test april.yml
    JOB=jobs/bug-no-removal.sql expect 1 test bare.yml
    lines tamper.yml 'steps:' '  - run' "  - sql: UPDATE monthly_revenue SET cents = 1" '  - run'
    expect 1 test tamper.yml
}

test_a_bare_hazard_that_cannot_be_made_is_not_called_covered() {
    use_example revenue
    lines s.yml 'steps: [run, together, run]'
    expect 3 test s.yml
    mentions err "together was skipped: no row refers to"
    grep -q 'together *not covered *the scenarios named did not play it' out || fail "the table hides the skip"
}

test_a_scenario_that_cannot_be_played_is_an_error() {
    use_example revenue
    lines s.yml 'steps:' '  - run' '  - delete: {key: {sale_id: 99}}'
    expect 2 test s.yml
    mentions err "s.yml, line 3" "no live row"
    lines s.yml 'steps:' '  - corect'
    expect 2 test s.yml
    mentions err "line 2" "Did you mean correct?"
    lines s.yml 'steps:' '  - correct: {set: {cent: 1}}'
    expect 2 test s.yml
    mentions err "Did you mean cents?"
}

test_mistakes_in_the_project_exit_2() {
    expect 2 test
    mentions err "lockstep init"
    use_example revenue
    JOB=absent.sql expect 2 test
    mentions err absent.sql
    lines broken.sql 'BEGIN;' 'SELECT absent FROM progress;'
    JOB=broken.sql expect 2 test --format json
    holds '.error.message | test("cannot run on the seed.*broken.sql, line 2.*absent")'
    sed -i 's/sale_id,region/sale_id,regoin/' sales.csv
    expect 2 test
    mentions err sales.csv "Did you mean region?"
    nothing_left
}

test_never_keeps_a_hazard_away() {
    use_example revenue
    echo '    never: [replay]' >>lockstep.yml
    JOB=jobs/bug-replay.sql expect 0 test "${unguided[@]}" --format json
    holds '.hazards.replay == {status: "ruled_out", runs: 0, reason: "listed under never", accepted: false}'
    echo 'never: [crash]' >>lockstep.yml
    JOB=jobs/bug-half-applied.sql expect 0 test "${unguided[@]}"
}

test_never_move_knows_a_group_by_its_effect() {
    project 'CREATE TABLE t (id INTEGER PRIMARY KEY, shop TEXT NOT NULL, n INT NOT NULL, at TEXT NOT NULL); CREATE TABLE result (place, total); CREATE TABLE seen AS SELECT 0 AS at' \
        'BEGIN; CREATE TEMP TABLE touched AS SELECT shop FROM t WHERE at > (SELECT at || "" FROM seen); DELETE FROM result WHERE place IN touched;
         INSERT INTO result SELECT shop, sum(n) FROM t WHERE shop IN touched GROUP BY 1; UPDATE seen SET at = coalesce((SELECT max(at) FROM t), 0); COMMIT' \
        'SELECT shop AS place, sum(n) AS total FROM t GROUP BY 1' 'delivery: in_place, loaded_at: at, never: [delete, move]' 'key: [place]'
    expect 0 test "${unguided[@]}" --format json
    holds '.hazards.correct.status == "pass"'
    sed -i 's/, move]/]/' lockstep.yml
    expect 1 test "${quick[@]}" --format json
    holds '.findings[0].hazards == ["move"]'
}

test_a_refused_change_is_forgotten_but_a_trigger_error_is_a_finding() {
    local copy='BEGIN; DELETE FROM result; INSERT INTO result SELECT id, n FROM t; COMMIT'
    project 'CREATE TABLE t (id INT UNIQUE NOT NULL, n INT CHECK (n IS NOT NULL)); CREATE TABLE result (id, n)' "$copy" 'SELECT id, n FROM t' 'delivery: append, key: [id]'
    expect 0 test "${quick[@]}" --format json
    holds '[.hazards | .replay, .null | .status == "not_covered" and (.reason | test("refuses"))] | all'
    project 'CREATE TABLE t (id INT UNIQUE NOT NULL, n INT); CREATE TABLE result (id, n); CREATE TABLE log (n NOT NULL);
             CREATE TRIGGER noted AFTER INSERT ON t BEGIN INSERT INTO log VALUES (NEW.n); END' "$copy" 'SELECT id, n FROM t' 'delivery: append, key: [id]'
    expect 1 test "${quick[@]}" --format json
    holds '.findings[0] | .cause == "job fails" and .hazards == ["null"] and (.error | test("log.n"))'
}

test_short_evidence_is_inconclusive() {
    project 'CREATE TABLE t (id INT, n INT); CREATE TABLE result (id)' 'SELECT 1' 'SELECT id FROM t WHERE 0' 'delivery: append, key: [id]'
    expect 3 test "${quick[@]}"
    mentions out INCONCLUSIVE "Nothing that was sent changed the rebuild"
    expect 3 test "${quick[@]}" --histories 100000000 --budget 2s
    use_example revenue
    expect 3 test --budget 1ms --format json
    holds '.verdict == "inconclusive" and (.left_out | length) > 10 and (.hazards.crash.reason | test("budget"))'
}

test_load_stamps_may_change_on_a_replay_but_totals_may_not() {
    local columns='id, max(n) AS n, max(at) AS at, max(arrival) AS arrival'
    local schema='CREATE TABLE t (arrival INTEGER PRIMARY KEY, id INT NOT NULL, n INT NOT NULL, at TIMESTAMP NOT NULL); CREATE TABLE result (id, n, at, arrival)'
    project "$schema" "BEGIN; DELETE FROM result; INSERT INTO result SELECT $columns FROM t GROUP BY id; COMMIT" "SELECT $columns FROM t GROUP BY id" \
        'delivery: append, key: [id], loaded_at: at' 'key: [id]'
    expect 0 test "${quick[@]}"
    sed -i 's/max(n)/sum(n)/' job.sql lockstep.yml
    expect 1 test "${quick[@]}" --format json
    holds '[.findings[].cause] == ["both sides count twice"]'
}

test_within_tests_up_to_the_line_and_a_finding_says_where_it_is() {
    use_example lookback
    JOB=jobs/bug-one-day-short.sql expect 1 test "${quick[@]}"
    mentions out "safe up to 2 days late, wrong at 3"
    sed -i 's/late: 3d/late: 30d/' lockstep.yml
    expect 1 test "${quick[@]}" --format json
    holds '.findings[0].limits == [{hazard: "late", safe_days: 3, wrong_days: 4, message: "safe up to 3 days late, wrong at 4"}]'
}

test_a_saved_scenario_follows_the_calendar() {
    project 'CREATE TABLE t (id INT NOT NULL, day DATE NOT NULL); CREATE TABLE result (id INT PRIMARY KEY)' \
        "INSERT OR IGNORE INTO result SELECT id FROM t WHERE day >= date('now', '-2 days') OR NOT EXISTS (SELECT 1 FROM result)" \
        'SELECT DISTINCT id FROM t' 'delivery: append, key: [id], event_time: day, seed_dates: relative, within: {late: 3d}'
    expect 1 test "${quick[@]}" --format json
    # As it would have been saved 40 days ago.
    local days scenario edits=()
    scenario=$(jq -r '.findings[0].scenario' out)
    for days in {0..39}; do
        edits+=(-e "s/$(date -ud "-$days days" +%F)/$(date -ud "-$((days + 40)) days" +%F)/")
    done
    sed "${edits[@]}" "$scenario" >old.yml
    mentions old.yml "recorded: $(date -ud '-40 days' +%F)"
    expect 1 test old.yml
    sed -i 's/-2 days/-3 days/' job.sql
    expect 0 test old.yml
}

test_an_accepted_finding_passes_until_it_expires_and_hides_no_other() {
    use_example lookback
    sed -i 's/late: 3d/late: 30d/' lockstep.yml
    local cause
    expect 1 test "${quick[@]}" --format json
    cause=$(jq -r '.findings[0].cause' out)
    echo "accept: [{hazard: late, reason: older orders are closed, expires: 2999-01-01}]" >>lockstep.yml
    expect 0 test "${unguided[@]}"
    mentions out "but for 1 accepted finding" "Accepted finding 1: $cause" "older orders are closed"
    JOB=jobs/bug-emptied-group.sql expect 1 test --format json
    holds '[.findings[] | select(.accepted | not) | .cause] == ["leftover row"]'
    holds '(.findings[0].accepted | not) and .findings[1].accepted'
    sed -i 's/hazard: late,/hazard: late, cause: job fails,/' lockstep.yml
    expect 1 test "${quick[@]}"
    sed -i 's/ cause: job fails,//; s/2999/2001/' lockstep.yml
    expect 1 test "${quick[@]}"
    mentions out "expired on 2001-01-01"
}

# filters STATUS COLUMN SEED REBUILD_FILTER JOB_FILTER [SOURCE SETTINGS]: a finding must fail again from its file.
filters() {
    project "CREATE TABLE t (id INT PRIMARY KEY, v $2); CREATE TABLE result (id)" "DELETE FROM result; INSERT INTO result SELECT id FROM t WHERE $5" \
        "SELECT id FROM t WHERE $4" "delivery: in_place, seed: t.csv${6:+, $6}" 'never: [crash]'
    lines t.csv id,v "1,$3"
    expect "$1" test --histories 0 --format json
    (($1 == 0)) || expect 1 test "$(jq -r '.findings[0].scenario' out)"
}

test_values_that_the_sql_expects_are_sent_though_the_seed_lacks_them() {
    filters 1 TEXT void "lower(v) = 'paid'" "v = 'paid'"
    filters 1 TEXT paid "trim(v) = 'paid'" "v = 'paid'"
    filters 1 TEXT paid "rtrim(v) = 'paid'" "v = 'paid'"
    filters 1 TEXT ann@shop.example "v NOT LIKE '%@staff.example'" 'v IS NOT NULL'
    filters 1 'TEXT NOT NULL' ann "v <> ''" 'v IS NOT NULL'
    filters 1 'TEXT NOT NULL' ann "nullif(v, '') IS NOT NULL" 'v IS NOT NULL'
    filters 1 INT 50 'v > 0' 'v IS NOT NULL'
    filters 1 INT 50 'v >= 0' 'v IS NOT NULL'
    filters 1 DATE 2025-03-04 "v >= '2025-01-01'" "v > '2025-01-01'"
    filters 1 TIMESTAMP '2025-03-04 10:00:00' "v < '2025-07-01'" "v <= '2025-06-30'" 'event_time: v'
}

test_a_column_that_may_be_null_may_be_blank_too() {
    filters 1 TEXT ann 'v IS NOT NULL' "v <> ''"
    filters 1 INT 50 'v IS NOT NULL' 'v > 0'
}

test_values_that_nothing_calls_for_are_not_sent() {
    filters 0 'TEXT NOT NULL' ann 'v IS NOT NULL' "v <> ''"
    filters 0 'TEXT NOT NULL' ann "nullif(id, -id) AND coalesce(v, '') IS v" "v <> ''"
    filters 0 INT 50 'v IS NOT NULL' 'v >= 0'
    filters 0 TEXT '"{""a"": 1}"' "lower(v ->> 'a') = '1' OR v LIKE '%b%'" "v ->> 'a' = 1"
    filters 0 DATE 2025-03-04 "v >= '2025-01-01'" 'v IS NOT NULL' 'event_time: v, never: [late]'
    filters 0 DATE 2025-03-04 "v < '9999-12-31'" 'v IS NOT NULL' 'event_time: v'
}

test_a_date_ahead_is_reached_by_the_clock_and_not_by_a_row_from_the_future() {
    filters 1 DATE 2025-03-04 "v < '$(($(date +%Y) + 3))-01-01'" 'v IS NOT NULL' 'event_time: v'
    filters 0 DATE 2025-03-04 "v < '$(($(date +%Y) + 3))-01-01' OR v <= date('now')" 'v IS NOT NULL' 'event_time: v'
}

test_a_group_grows_past_the_cut_off_in_the_rebuild() {
    local top='SELECT id, n FROM (SELECT *, row_number() OVER (ORDER BY n DESC, id) AS place FROM %s) WHERE place <= 20'
    # It never looks below its own top twenty for a row to move up.
    project 'CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL); CREATE TABLE result (id, n); CREATE TABLE seen AS SELECT * FROM t' \
        "CREATE TEMP TABLE pool AS SELECT * FROM t WHERE id IN (SELECT id FROM result) OR (id, n) NOT IN seen;
         DELETE FROM result; INSERT INTO result ${top/\%s/pool}; DELETE FROM seen; INSERT INTO seen SELECT * FROM t" \
        "${top/\%s/t}" 'delivery: in_place' 'never: [crash]' 'key: [id]'
    expect 1 test --histories 0
    sed -i 's/ WHERE id IN .* seen;/;/' job.sql
    expect 0 test --histories 0
}

test_a_job_s_own_page_size_is_not_outgrown() {
    project 'CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE result (id)' \
        'INSERT INTO result SELECT id FROM t WHERE id NOT IN result ORDER BY id LIMIT 50' 'SELECT id FROM t' 'delivery: append, never: [replay]'
    expect 0 test --histories 0
}

test_a_week_that_spans_new_year_is_tried() {
    local monday="date(day, '-6 days', 'weekday 1')" number="strftime('%Y-%W', day)"
    project 'CREATE TABLE t (id INT PRIMARY KEY, day DATE NOT NULL, at TIMESTAMP); CREATE TABLE result (week PRIMARY KEY, n, at)' \
        "INSERT OR REPLACE INTO result SELECT $monday, count(*), max(at) FROM t
         WHERE $number IN (SELECT $number FROM t WHERE at > (SELECT coalesce(max(at), '') FROM result)) GROUP BY 1" \
        "SELECT $monday AS week, count(*) AS n, max(at) AS at FROM t GROUP BY 1" \
        'delivery: append, seed: t.csv, event_time: day, loaded_at: at, never: [late, replay]'
    lines t.csv id,day 1,2024-03-04
    expect 1 test --histories 0
    mentions out 2024-12-31 2025-01-01
}

test_run_dates_reach_sql_and_commands() {
    project 'CREATE TABLE t (id INT NOT NULL, day DATE NOT NULL); CREATE TABLE result (day, n)' \
        'BEGIN; DELETE FROM result WHERE day = :ds; INSERT INTO result SELECT day, count(DISTINCT id) FROM t WHERE day = :ds GROUP BY 1; COMMIT' \
        'SELECT day, count(DISTINCT id) AS n FROM t GROUP BY 1' 'delivery: append, key: [id], event_time: day, seed: t.csv' 'key: [day]'
    lines t.csv id,day 1,2025-03-04
    sed -i 's/result: result/&, params: {ds: changed_days}/' lockstep.yml
    expect 0 test "${quick[@]}"
    lines s.yml 'steps:' '  - run: {ds: 2025-03-04}' '  - insert: {set: {day: 2025-03-01}}' '  - run'
    # shellcheck disable=SC2016
    lines job.sh 'sed "s/:ds/'"'\$LOCKSTEP_DS'"'/g" job.sql | sqlite3 -bail "$LOCKSTEP_DB"'
    sed -i 's/run: job.sql/command: sh job.sh/' lockstep.yml
    expect 0 test s.yml
    sed -i 's/changed_days/today/' lockstep.yml
    expect 1 test s.yml --format json
    holds '.findings[0].cause == "lost change"'
}

test_a_command_on_sqlite_is_cut_off_after_each_commit() {
    use_example revenue
    # shellcheck disable=SC2016
    sed -i 's|  run: .*|  command: sqlite3 -bail "$LOCKSTEP_DB" <$JOB|' lockstep.yml
    JOB=jobs/sound.sql expect 0 test "${quick[@]}"
    JOB=jobs/bug-half-applied.sql expect 1 test "${quick[@]}" --format json
    holds '.findings[0].hazards == ["crash"]'
}

test_reports_for_pull_requests_and_ci() {
    use_example revenue
    JOB=jobs/bug-replay.sql expect 1 test "${quick[@]}" --format junit
    [[ $(xmllint --xpath 'string(//testcase[failure]/@name)' out) == replay ]] || fail "the failure is not under replay"
    mentions out "The sender retries"
    JOB=jobs/bug-replay.sql expect 1 test "${quick[@]}" --format markdown
    mentions out "## FAIL" "| replay | **failed** |"
    JOB=absent.sql expect 2 test --format junit
    [[ $(xmllint --xpath 'count(//error)' out) == 1 ]] || fail "the error is not in the report"
}

test_init_guesses_marks_and_overwrites_nothing() {
    sqlite3 shop.db <"$examples/revenue/schema.sql"
    sqlite3 shop.db "INSERT INTO sale_changes VALUES (1, 1, 1, 1, 7, 'private', '2025-03-04', 5)"
    expect 0 init sqlite:shop.db monthly_revenue
    grep -qE '^    delivery: signed +# guess' lockstep.yml || fail "$(cat lockstep.yml)"
    mentions lockstep.yml "key: [region, month]" "key: [sale_id]" "event_time: sold_on" "weight: weight" "change_id: change_id"
    ! grep -q private ./*.{yml,sql} || fail "a real row was copied"
    echo 'INSERT INTO progress VALUES (0);' >>schema.sql
    cp "$examples/revenue/rebuild.sql" .
    cp "$examples/revenue/jobs/sound.sql" job.sql
    expect 0 test "${unguided[@]}"
    cp "$examples/revenue/jobs/bug-replay.sql" job.sql
    expect 1 test
    expect 2 init sqlite:shop.db monthly_revenue
    mentions err "exists already"
    mentions schema.sql "INSERT INTO progress"
    expect 0 init sqlite:shop.db monthly_revenue -f seeded/lockstep.yml --seed-rows 5
    mentions seeded/sale_changes.csv private
}

test_a_rebuild_that_echoes_the_job_is_refused() {
    local rebuild
    lines nothing.sql '-- to do'
    for rebuild in 'result: result' 'result: main.RESULT' 'result: "SELECT n, id FROM result r WHERE id > 0"' \
        'run: nothing.sql, result: result' 'run: job.sql, result: result'; do
        project 'CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE TABLE result (id PRIMARY KEY, n)' \
            'INSERT OR IGNORE INTO result SELECT * FROM t' '' 'delivery: in_place'
        sed -i "s/^rebuild:.*/rebuild: {$rebuild}/" lockstep.yml
        expect 2 test "${quick[@]}"
        mentions err "agree whatever the job did"
    done
    project 'CREATE TABLE t (id INT PRIMARY KEY, n INT, twice INT DEFAULT 0)' 'UPDATE t SET twice = 2 * n' \
        'SELECT id, n, 2 * n AS twice FROM t' 'delivery: in_place'
    sed -i 's/result: result/result: t/' lockstep.yml
    expect 0 test "${quick[@]}"
}

test_shrinking_does_not_put_one_bug_down_to_another() {
    # It never deletes, and it adds a row when it finds nothing new.
    project 'CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL); CREATE TABLE result (id PRIMARY KEY, n); CREATE TABLE seen AS SELECT * FROM t' \
        'INSERT OR IGNORE INTO result SELECT -1, 0 WHERE EXISTS (SELECT 1 FROM seen)
            AND NOT EXISTS (SELECT * FROM t EXCEPT SELECT * FROM seen) AND NOT EXISTS (SELECT * FROM seen EXCEPT SELECT * FROM t);
         INSERT OR REPLACE INTO result SELECT * FROM t; DELETE FROM seen; INSERT INTO seen SELECT * FROM t' \
        'SELECT * FROM t' 'delivery: in_place' 'never: [crash, replay]'
    expect 1 test "${quick[@]}" --format json
    holds '[.findings[].hazards[]] == ["rerun", "delete"]'
    echo 'accept: [{hazard: rerun, reason: the scheduler skips it, expires: 2999-01-01}]' >>lockstep.yml
    lines s.yml 'steps: [run, delete, run]'
    expect 1 test s.yml --format json
    holds '[.findings[].hazards[]] == ["delete"]'
}

test_rows_whose_keys_differ_only_in_time_are_different_rows() {
    project 'CREATE TABLE t (day DATE PRIMARY KEY, n INT, at TEXT); CREATE TABLE result (n); CREATE TABLE log (day);
             CREATE TRIGGER noted AFTER UPDATE ON t BEGIN INSERT INTO log VALUES (NEW.day); END' \
        'BEGIN; DELETE FROM result; INSERT INTO result SELECT count(DISTINCT at) FROM t UNION ALL SELECT 1 WHERE (SELECT count(*) FROM log) = 1; COMMIT' \
        'SELECT 1 AS n' 'delivery: in_place, event_time: day, loaded_at: at, seed: t.csv'
    lines t.csv day,n 2025-03-01,1 2025-03-02,2 2025-03-03,3
    # The batch shares one stamp, and a replay updates all of it.
    lines s.yml 'steps: [run, {replay: {batch: last}}, run]'
    expect 0 test s.yml
}

test_a_large_seed_is_sent_in_good_time() {
    project 'CREATE TABLE t (id INT PRIMARY KEY, n INT, at TEXT); CREATE TABLE result (n)' \
        'BEGIN; DELETE FROM result; INSERT INTO result SELECT count(*) FROM t; COMMIT' \
        'SELECT count(*) AS n FROM t' 'delivery: in_place, loaded_at: at, seed: t.csv'
    awk 'BEGIN { print "id,n"; for (i = 1; i <= 100000; i++) print i "," i % 7 }' >t.csv
    lines s.yml 'steps: [run, {replay: {batch: last}}, run]'
    timeout 30 lockstep test s.yml >out
}

test_an_overlap_does_not_crash_a_statement_that_cannot_be_held() {
    project 'CREATE TABLE t (id INT, n INT); CREATE TABLE result (id, n)' \
        'BEGIN; DELETE FROM result; INSERT INTO result SELECT * FROM t; COMMIT; VACUUM' 'SELECT * FROM t' 'delivery: append, key: [id]'
    lines s.yml 'steps: [run, insert, {overlap: {during: 5}}]'
    expect 0 test s.yml --format json
    holds '.hazards.overlap.status == "pass"'
}

test_a_saved_seed_may_return_to_a_source() {
    project 'CREATE TABLE t (id INT); CREATE TABLE u (id INT); CREATE TABLE result (n)' 'SELECT 1' \
        'SELECT 1 AS n FROM t a, t b, u WHERE a.id = 101 AND b.id = 102' 'delivery: append}, u: {delivery: append'
    lines s.yml 'steps: [{seed: {t: [{id: 101}], u: [{id: 1}]}}, {seed: {t: [{id: 102}]}}, run]'
    expect 1 test s.yml --format json
    expect 1 test "$(jq -r '.findings[0].scenario' out)"
}

test_event_times_may_be_nanoseconds_or_other_whole_numbers() {
    local time
    project 'CREATE TABLE t (id INT NOT NULL, at BIGINT NOT NULL); CREATE TABLE result (id, at)' \
        'INSERT INTO result SELECT * FROM t WHERE at > (SELECT coalesce(max(at), 0) FROM result)' 'SELECT * FROM t' \
        'delivery: append, key: [id], event_time: at, seed: t.csv, never: [late, tie, replay]'
    for time in 1741084200123456789 12345678; do
        lines t.csv id,at "1,$time"
        expect 0 test "${quick[@]}"
    done
    lines t.csv id,at 1,99999999999999999999999
    expect 2 test "${quick[@]}"
    mentions err "is not a date or a time"
}

test_odd_columns_get_values() {
    local copy='BEGIN; DELETE FROM result; INSERT INTO result SELECT id, n FROM t; COMMIT' result='CREATE TABLE result (id, n)'
    project "CREATE TABLE t (id INT, n VARCHAR(10) CHECK (length(n) <= 10)); $result" "$copy" 'SELECT id, n FROM t' \
        'delivery: append, key: [id], event_time: n, never: [replay]'
    expect 0 test "${quick[@]}" --format json
    holds '.hazards.late.status == "pass"'
    project "CREATE TABLE u (code INT UNIQUE DEFAULT (random()), m INT); CREATE TABLE t (id INT, n INT NOT NULL REFERENCES u (code)); $result" \
        "$copy" 'SELECT id, n FROM t' 'delivery: append, key: [id], never: [replay]}, u: {delivery: append, never: [replay]'
    expect 0 test "${quick[@]}" --format json
    holds '.hazards.together.status == "pass"'
    project "CREATE TABLE t (id BIGINT, n INT); $result" 'INSERT INTO result SELECT * FROM t WHERE NOT EXISTS (SELECT 1 FROM result)' \
        'SELECT id, n FROM t' 'delivery: append, key: [id], seed: t.csv, never: [replay]'
    lines t.csv id,n 8000000000000000001,1
    expect 1 test "${quick[@]}"
    project "CREATE TABLE t (id INTEGER PRIMARY KEY, n INT DEFAULT 0); $result" "$copy" 'SELECT id, n FROM t' 'delivery: append'
    expect 2 test
    mentions err "left to its default"
    sed -i 's/{t: {delivery: append}/{t: \&t {delivery: append, key: [id]}, main.t: *t/' lockstep.yml
    expect 2 test
    mentions err "are one table"
}

test_a_replay_may_move_the_rebuild_within_its_tolerance() {
    project 'CREATE TABLE t (id INT NOT NULL, n INT NOT NULL); CREATE TABLE result (id, n)' \
        'DELETE FROM result; INSERT INTO result SELECT id, max(n) + count(*) / 1e6 FROM t GROUP BY id' \
        'SELECT id, max(n) + count(*) / 1e6 AS n FROM t GROUP BY id' 'delivery: append, key: id'
    lines s.yml 'steps: [run, replay, run]'
    expect 1 test s.yml
    mentions out "both sides count twice"
    echo 'tolerance: {n: 0.001}' >>lockstep.yml
    expect 0 test s.yml
}

main "$@"
