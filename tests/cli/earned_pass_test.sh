#!/usr/bin/env bash
# A pass is earned: the two sides cannot agree by accident, and a hazard counts only if it happened.
# Each test pairs a faulty job with a sound twin.
# shellcheck disable=SC2016
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

quick=(--depth quick --histories 0 --jobs 1)
scripts_only=(--histories 0)

passes() {
    expect 0 test "$@" --format json
    holds '.verdict == "pass"'
}

is_caught() {
    expect 1 test "$@" --format json
    holds '.findings | length > 0'
}

is_caught_by_a_crash() {
    is_caught "$@"
    holds 'any(.findings[].hazards[]; . == "crash")'
}

# For where more than one verdict is honest.
for_any_verdict() {
    lockstep test "$@" --format json >out 2>err || (($? <= 3)) || fail "lockstep test crashed"
}

crash_not_covered='(.verdict == "pass" or .verdict == "inconclusive") and (.hazards.crash | .status == "not_covered" and (.reason | length > 0))'

passes_or_crash_is_not_covered() {
    for_any_verdict "${quick[@]}"
    holds ".verdict == \"pass\" or ($crash_not_covered)"
}

is_caught_or_crash_is_not_covered() {
    for_any_verdict "${quick[@]}"
    holds "(.verdict == \"fail\" and any(.findings[].hazards[]; . == \"crash\")) or ($crash_not_covered)"
}

# ---- An independent rebuild

# write_teams REBUILD SOURCE: hours by team, on SQLite.
write_teams() {
    lines schema.sql 'CREATE TABLE shifts (id INTEGER PRIMARY KEY, team TEXT NOT NULL, hours INT NOT NULL);' \
        'CREATE TABLE worked (team TEXT PRIMARY KEY, hours INT);'
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [team]' 'incremental: {run: job.sql, result: worked}' \
        "rebuild: $1" "sources: {shifts: $2}"
    by_team='SELECT team, sum(hours) AS hours FROM shifts GROUP BY team'
    recount="DELETE FROM worked; INSERT INTO worked $by_team;"
}

test_a_rebuild_does_not_start_from_the_jobs_result() {
    write_teams '{run: rebuild.sql, result: worked}' '{delivery: in_place}'
    lines rebuild.sql "REPLACE INTO worked $by_team;"
    lines job.sql "BEGIN; $recount COMMIT;"
    passes "${unguided[@]}"
    lines job.sql "INSERT OR REPLACE INTO worked $by_team;" # a team that has emptied stays
    is_caught "${quick[@]}"
}

test_a_view_of_the_jobs_result_is_no_rebuild() {
    write_teams '{result: expected}' '{delivery: in_place}'
    echo "CREATE VIEW expected AS $by_team;" >>schema.sql
    lines job.sql "BEGIN; $recount COMMIT;"
    passes "${quick[@]}"
    sed -i 's/VIEW expected AS .*/VIEW expected AS SELECT * FROM worked;/' schema.sql
    lines job.sql "BEGIN; $recount UPDATE worked SET hours = 2 * hours; COMMIT;"
    for_any_verdict "${quick[@]}"
    holds '.verdict == "fail" or .verdict == "inconclusive" or (.verdict == "error" and (.error.message | test("rebuild")))'
}

test_a_job_that_deletes_real_source_rows_is_caught() {
    write_teams '{result: rebuild.sql}' '{delivery: append, key: [id], never: [replay]}'
    sed -i 's/id INTEGER PRIMARY KEY/id INTEGER NOT NULL/' schema.sql
    lines rebuild.sql 'SELECT team, sum(hours) AS hours FROM (SELECT DISTINCT * FROM shifts) GROUP BY team'
    local keep_first='DELETE FROM shifts WHERE rowid NOT IN (SELECT min(rowid) FROM shifts GROUP BY'
    lines job.sql "BEGIN; $keep_first id); $recount COMMIT;"
    passes "${unguided[@]}"
    lines job.sql "BEGIN; $keep_first team, hours); $recount COMMIT;"
    is_caught
}

# ---- Crashes that happen

# write_tally SANDBOX JOB: sums of a log. Sets the job's two steps, `add` and `save`, which must commit together.
write_tally() {
    lines schema.sql 'CREATE TABLE clicks (id int NOT NULL, page text NOT NULL, n int NOT NULL, arrival bigint NOT NULL);' \
        'CREATE TABLE tally (page text PRIMARY KEY, n bigint NOT NULL);' 'CREATE TABLE mark (arrival bigint);' 'INSERT INTO mark VALUES (-1);'
    lines clicks.csv id,page,n 1,home,3 2,help,8
    lines lockstep.yml "sandbox: $1" 'setup: schema.sql' 'key: [page]' 'incremental:' "  $2" '  result: tally' \
        'rebuild: {result: "SELECT page, sum(n) AS n FROM clicks GROUP BY page"}' \
        'sources: {clicks: {delivery: append, seed: clicks.csv, key: [id], change_id: arrival, never: [replay]}}'
    add='INSERT INTO tally SELECT page, sum(n) FROM clicks WHERE arrival > (SELECT arrival FROM mark) GROUP BY page
        ON CONFLICT (page) DO UPDATE SET n = tally.n + excluded.n;'
    save='UPDATE mark SET arrival = coalesce((SELECT max(arrival) FROM clicks), arrival);'
}

test_a_crash_comes_after_a_commit_inside_a_procedure() {
    write_tally postgres 'run: job.sql'
    sed -i 's/^setup:.*/setup: [schema.sql, procedure.sql]/' lockstep.yml
    lines job.sql 'CALL catch_up();'
    lines procedure.sql "CREATE PROCEDURE catch_up() LANGUAGE plpgsql AS \$\$ BEGIN $add $save END \$\$;"
    passes "${quick[@]}"
    lines procedure.sql "CREATE PROCEDURE catch_up() LANGUAGE plpgsql AS \$\$ BEGIN $add COMMIT; $save END \$\$;"
    is_caught_by_a_crash "${quick[@]}"
}

write_psql_tally() {
    write_tally postgres 'command: psql -Xq -v ON_ERROR_STOP=1 -f job.sql'
    lines job.sql "BEGIN; $add COMMIT; $save"
    is_caught_by_a_crash "${quick[@]}"
}

this_test slow
test_commit_and_chain_is_a_commit() {
    write_psql_tally
    lines job.sql "BEGIN; $add $save COMMIT AND CHAIN; COMMIT;"
    passes_or_crash_is_not_covered
    lines job.sql "BEGIN; $add COMMIT AND CHAIN; $save COMMIT;"
    is_caught_or_crash_is_not_covered
}

this_test slow
test_a_rollback_to_a_savepoint_does_not_hide_the_commit() {
    write_psql_tally
    local undo='SAVEPOINT here; ROLLBACK TO SAVEPOINT here;'
    lines job.sql "BEGIN; $add $undo $save COMMIT;"
    passes_or_crash_is_not_covered
    lines job.sql "BEGIN; $add $undo COMMIT; $save"
    is_caught_or_crash_is_not_covered
}

test_a_commands_own_journal_mode_does_not_hide_its_commits() {
    write_tally sqlite 'command: sqlite3 -bail "$LOCKSTEP_DB" <job.sql'
    lines job.sql "$add $save"
    is_caught_by_a_crash "${quick[@]}"
    lines job.sql 'PRAGMA journal_mode = MEMORY;' "$add $save"
    is_caught_or_crash_is_not_covered
    lines job.sql 'PRAGMA journal_mode = MEMORY;' "BEGIN; $add $save COMMIT;"
    passes_or_crash_is_not_covered
}

# write_payments JOB_KEYS SOURCE_KEYS ANOTHER_TABLE: a copy of dated rows, on SQLite.
write_payments() {
    lines schema.sql 'CREATE TABLE payments (id INTEGER PRIMARY KEY, day TEXT NOT NULL, payer TEXT NOT NULL, cents INTEGER NOT NULL, loaded TEXT NOT NULL);' \
        'CREATE TABLE booked (id INTEGER, day TEXT, payer TEXT, cents INTEGER, loaded TEXT);' "$3"
    lines payments.csv id,day,payer,cents 1,2025-03-01,ann,40 2,2025-03-01,bo,310 3,2025-03-02,ann,95 4,2025-03-03,bo,12
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [id]' "incremental: {run: job.sql, result: booked$1}" \
        'rebuild: {result: SELECT * FROM payments}' \
        "sources: {payments: {delivery: in_place, seed: payments.csv, key: [id], event_time: day, loaded_at: loaded$2}}"
}

test_a_date_that_crashed_is_run_again() {
    write_payments ', params: {ds: changed_days}' '' 'CREATE TABLE pending AS SELECT * FROM booked;'
    lines job.sql 'DELETE FROM booked WHERE day = :ds;' 'INSERT INTO booked SELECT * FROM payments WHERE day = :ds;'
    local seed
    for seed in 1 2 3; do
        passes "${unguided[@]}" --seed "$seed"
        holds '.hazards.crash.status == "pass"'
    done
    lines job.sql 'INSERT INTO pending SELECT * FROM payments WHERE day = :ds;' \
        'BEGIN; DELETE FROM booked WHERE day = :ds; INSERT INTO booked SELECT * FROM pending; DELETE FROM pending; COMMIT;'
    is_caught_by_a_crash "${scripts_only[@]}"
}

# ---- Changes that reach the job

look_back() {
    lines job.sql "CREATE TEMP TABLE start AS SELECT coalesce(date(max(day), '-$1 day'), '') AS day FROM reached;" 'BEGIN;' \
        'DELETE FROM booked WHERE day >= (SELECT day FROM start);' 'INSERT INTO booked SELECT * FROM payments WHERE day >= (SELECT day FROM start);' \
        'INSERT INTO reached SELECT max(day) FROM payments;' 'COMMIT;'
}

test_a_replay_keeps_within_its_bound() {
    write_payments '' ', within: {late: 1d, correct: 1d, replay: 1d}, never: [delete, move]' 'CREATE TABLE reached (day TEXT);'
    look_back 1
    passes "${unguided[@]}"
    holds '.hazards.replay.status == "pass"'
    look_back 0
    is_caught "${scripts_only[@]}"
}

match_shelves_with() {
    lines job.sql 'BEGIN;' "CREATE TEMP TABLE news AS SELECT * FROM bins WHERE loaded >= (SELECT coalesce(max(loaded), '') FROM counted);" \
        "DELETE FROM counted WHERE EXISTS (SELECT 1 FROM news WHERE news.part = counted.part AND news.shelf $1 counted.shelf);" \
        'INSERT INTO counted SELECT * FROM news;' 'COMMIT;'
}

test_null_goes_into_a_nullable_part_of_a_key() {
    lines schema.sql 'CREATE TABLE bins (part TEXT NOT NULL, shelf TEXT, n INTEGER NOT NULL, loaded TEXT NOT NULL);' \
        'CREATE TABLE counted (part TEXT, shelf TEXT, n INTEGER, loaded TEXT);'
    lines bins.csv part,shelf,n bolt,top,6 bolt,low,2 nut,top,11
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [part, shelf]' 'incremental: {run: job.sql, result: counted}' \
        'rebuild: {result: SELECT * FROM bins}' \
        'sources: {bins: {delivery: in_place, seed: bins.csv, key: [part, shelf], loaded_at: loaded, never: [delete]}}'
    match_shelves_with IS
    passes "${unguided[@]}"
    match_shelves_with '='
    is_caught
}

this_test slow
test_an_error_from_a_rule_is_no_refusal() {
    lines schema.sql 'CREATE TABLE loans (id int PRIMARY KEY, reader text NOT NULL);' 'CREATE TABLE readers (reader text PRIMARY KEY);'
    lines loans.csv id,reader 1,ann 2,bo
    lines lockstep.yml 'sandbox: postgres' 'setup: [schema.sql, rule.sql]' 'key: [reader]' 'incremental: {result: readers}' \
        'rebuild: {result: SELECT DISTINCT reader FROM loans}' 'sources: {loans: {delivery: append, seed: loans.csv, key: [id]}}'
    local rule='CREATE RULE enrol AS ON INSERT TO loans DO ALSO INSERT INTO readers'
    lines rule.sql "$rule VALUES (NEW.reader) ON CONFLICT DO NOTHING;"
    passes --histories 3
    lines rule.sql "$rule SELECT NEW.reader;"
    is_caught --histories 3
    holds 'any(.findings[]; .cause == "job fails")'
}

test_rows_are_made_up_for_a_source_that_refers_to_itself() {
    lines schema.sql 'CREATE TABLE parts (id int PRIMARY KEY, parent int REFERENCES parts, grams int NOT NULL);' \
        'CREATE TABLE weights (parent int, grams bigint);'
    lines rebuild.sql 'SELECT parent, sum(grams) AS grams FROM parts GROUP BY parent'
    lines lockstep.yml 'sandbox: postgres' 'setup: schema.sql' 'key: [parent]' 'incremental: {run: job.sql, result: weights}' \
        'rebuild: {result: rebuild.sql}' 'sources: {parts: {delivery: in_place}}'
    lines job.sql "BEGIN; DELETE FROM weights; INSERT INTO weights $(<rebuild.sql); COMMIT;"
    passes "${quick[@]}"
    sed -i 's/sum(grams)/& + 1/' job.sql
    is_caught "${quick[@]}"
}

# ---- Size

test_a_large_snapshot_is_loaded_and_judged() {
    use_example revenue
    lines s.yml 'steps: [run, {load: {source: sale_changes, file: snapshot.csv}}, run]'
    local rows
    for rows in 8000 2000 40; do
        seq "$rows" | awk 'BEGIN { print "sale_id,region,sold_on,cents" }
            { printf "%d,zone%d,2025-%02d-%02d,%d\n", $1, $1 % 5, 1 + $1 % 12, 1 + $1 % 28, 1 + $1 % 997 }' >snapshot.csv
        passes s.yml
    done
    { cat jobs/sound.sql && echo "DELETE FROM monthly_revenue WHERE region = 'zone2';"; } >wrong.sql
    JOB=wrong.sql is_caught s.yml
}

this_test very_slow
test_a_wide_source_is_tested_in_little_memory() {
    lines job.sql "INSERT OR REPLACE INTO mirror SELECT * FROM wide WHERE loaded > (SELECT coalesce(max(loaded), '') FROM mirror);"
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [id]' 'incremental: {run: job.sql, result: mirror}' \
        'rebuild: {result: SELECT * FROM wide}' 'sources: {wide: {delivery: in_place, loaded_at: loaded, never: [delete]}}'
    # A sanitizer reserves terabytes, and malloc reserves room for each thread.
    [[ $build == *@(sanitized|threads)* ]] || ulimit -v 500000
    export MALLOC_ARENA_MAX=1
    local width columns
    for width in 3 100; do
        columns=$(seq -f 'field%g int,' "$width")
        lines schema.sql "CREATE TABLE wide (id integer PRIMARY KEY, $columns loaded timestamp NOT NULL);" \
            "CREATE TABLE mirror (id integer PRIMARY KEY, $columns loaded timestamp);"
        passes "${unguided[@]}"
    done
    holds '.hazards.null.status == "pass"'
}

# ---- The user's own files

test_a_position_kept_in_a_file_is_left_alone_and_named() {
    write_tally sqlite 'command: sh job.sh'
    lines job.sql "BEGIN; $add $save COMMIT;"
    lines job.sh 'sqlite3 -bail "$LOCKSTEP_DB" <job.sql'
    passes "${quick[@]}"
    lines job.sh 'set -e' 'since=$(cat position.txt)' \
        'sqlite3 -bail "$LOCKSTEP_DB" "REPLACE INTO tally SELECT page, sum(n) FROM clicks GROUP BY page HAVING max(arrival) > $since"' \
        'sqlite3 -bail "$LOCKSTEP_DB" "SELECT coalesce(max(arrival), $since) FROM clicks" >position.txt'
    lines position.txt 750000
    for_any_verdict "${quick[@]}"
    [[ $(<position.txt) == 750000 ]] || fail "the real position is now $(<position.txt)"
    holds '.workspace_changes | tostring | contains("position.txt")'
}

test_a_crash_past_the_end_is_let_off_only_in_a_saved_scenario() {
    use_example revenue
    lines s.yml 'steps: [run, insert, {crash: {after: 99}}, run]'
    expect 3 test s.yml
    mentions out "crash was skipped: the job ended before that point"
    echo 'name: double counting after crash' >>s.yml
    expect 0 test s.yml --format json
    holds '.hazards.crash.status == "not_covered"'
}

test_a_scenario_whose_change_is_dropped_is_inconclusive() {
    lines schema.sql 'CREATE TABLE s (id integer PRIMARY KEY, n int NOT NULL); CREATE TABLE copy (id integer PRIMARY KEY, n int);'
    lines job.sql 'BEGIN; DELETE FROM copy; INSERT INTO copy SELECT * FROM s; COMMIT;'
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [id]' 'incremental: {run: job.sql, result: copy}' \
        'rebuild: {result: SELECT * FROM s}' 'sources: {s: {delivery: in_place}}'
    lines s.yml 'steps: [run, delete, run]'
    expect 0 test s.yml
    echo 'CREATE TRIGGER keep BEFORE DELETE ON s BEGIN SELECT RAISE(IGNORE); END;' >>schema.sql
    expect 3 test s.yml
    mentions out "delete did not happen"
}

main "$@"
