#!/usr/bin/env bash
# What a finding claims: its cause, suspect, remedy and safe distance, and which failures it joins.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# scenario STEP...: the job fails on these, which follow a first run.
scenario() {
    lines s.yml 'steps:' '  - run' "${@/#/  - }"
    expect 1 test s.yml --format json
}

# says CAUSE LINE REMEDY: of the first finding. The last two may be null, and the remedy is a pattern.
says() {
    holds ".findings[0] | .cause == \"$1\" and .suspect.line == $2"
    if [[ $3 == null ]]; then
        holds '.findings[0].remedy == ""'
    else
        holds ".findings[0].remedy | test(\"$3\")"
    fi
}

# A sound job that adds up changes, with one statement a line. Each test breaks it with `sed`.
ledger() {
    lines schema.sql 'CREATE TABLE moves (seq INT NOT NULL, sign INT NOT NULL, id INT NOT NULL, till TEXT NOT NULL, cents INT NOT NULL);' \
        'CREATE TABLE tills (till TEXT PRIMARY KEY, n INT, cents INT, fee INT); CREATE TABLE mark (seq INT); INSERT INTO mark VALUES (0)'
    lines moves.csv id,till,cents 1,east,1010 2,west,7000
    lines lockstep.yml "sandbox: ${1:-sqlite}" 'setup: schema.sql' 'key: [till]' 'incremental: {run: job.sql, result: tills}' \
        'rebuild: {result: "SELECT till, sum(sign) AS n, sum(sign * cents) AS cents, sum(sign * cents) / 20 AS fee
            FROM (SELECT DISTINCT * FROM moves) m GROUP BY till HAVING sum(sign) > 0"}' \
        'sources: {moves: {delivery: signed, seed: moves.csv, key: [id], weight: sign, change_id: seq}}'
    lines job.sql 'BEGIN;' \
        'CREATE TEMP TABLE news AS SELECT till, sum(sign) AS n, sum(sign * cents) AS cents FROM (SELECT DISTINCT * FROM moves WHERE seq > (SELECT seq FROM mark)) m GROUP BY till;' \
        'INSERT INTO tills SELECT till, n, cents, cents / 20 FROM news WHERE true ON CONFLICT (till) DO UPDATE SET n = tills.n + excluded.n, cents = tills.cents + excluded.cents, fee = (tills.cents + excluded.cents) / 20;' \
        'DELETE FROM tills WHERE n = 0;' \
        'UPDATE mark SET seq = (SELECT coalesce(max(seq), 0) FROM moves);' \
        'COMMIT;'
}

# A sound job that works out again each shelf that a box has entered or left.
shelves() {
    lines schema.sql 'CREATE TABLE log (seq INT NOT NULL, op TEXT NOT NULL, id INT NOT NULL, shelf TEXT NOT NULL, kilos INT NOT NULL);' \
        "CREATE VIEW boxes AS SELECT DISTINCT id, shelf, kilos FROM log l WHERE op <> 'd' AND seq = (SELECT max(seq) FROM log WHERE id = l.id);" \
        'CREATE TABLE loads (shelf TEXT, kilos INT); CREATE TABLE mark (seq INT); INSERT INTO mark VALUES (0)'
    lines log.csv id,shelf,kilos 1,a1,30 2,b1,45
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [shelf]' 'incremental: {run: job.sql, result: loads}' \
        'rebuild: {result: "SELECT shelf, sum(kilos) AS kilos FROM boxes GROUP BY shelf"}' \
        'sources: {log: {delivery: versions, seed: log.csv, key: [id], change_id: seq, op: {column: op}}}'
    lines job.sql 'BEGIN;' \
        'CREATE TEMP TABLE todo AS SELECT shelf FROM log WHERE id IN (SELECT id FROM log WHERE seq > (SELECT seq FROM mark));' \
        'DELETE FROM loads WHERE shelf IN (SELECT shelf FROM todo);' \
        'INSERT INTO loads SELECT shelf, sum(kilos) FROM boxes WHERE shelf IN (SELECT shelf FROM todo) GROUP BY shelf;' \
        'UPDATE mark SET seq = (SELECT coalesce(max(seq), 0) FROM log);' \
        'COMMIT;'
}

round_each_batch() {
    sed -i 's|fee = (tills.cents + excluded.cents) / 20|fee = tills.fee + excluded.fee|' job.sql
    scenario 'insert: {set: {till: east, cents: 1030}}' run
}

test_rounding_is_not_called_double_counting() {
    ledger
    round_each_batch
    says 'rounding error' 3 'exact totals'
    holds '.findings[0].suspect | .file == "job.sql" and (.why | test("wrote"))'
    expect 1 test s.yml
    mentions out 'rounding error (insert)' 'Suspect: job.sql, line 3' 'Batch 1 is sent'
    lacks out 'the seed'
}

test_a_job_is_followed_inside_its_transaction_on_postgres() {
    ledger postgres
    sed -i 's/^BEGIN;/& SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;/; s/TABLE news/& ON COMMIT DROP/' job.sql
    round_each_batch
    says 'rounding error' 3 'exact totals'
}

test_a_wrong_formula_gets_no_guess() {
    ledger
    sed -i 's|excluded.cents) / 20|excluded.cents) / 13|' job.sql
    scenario 'insert: {set: {till: east, cents: 500}}' run
    says 'wrong value' 3 null
    expect 1 test s.yml
    lacks out remedy
}

test_wrong_changes_are_put_down_to_the_statement_that_made_them() {
    ledger
    sed -i 's/, cents \/ 20 FROM/, 0 FROM/; s/, fee = .*;/;/; s/SELECT DISTINCT \* FROM moves WHERE seq > (SELECT seq FROM mark)/SELECT * FROM moves WHERE rowid > (SELECT seq FROM mark)/; s/max(seq)/max(rowid)/' job.sql
    echo 'ignore: [fee]' >>lockstep.yml
    scenario replay run
    says 'double counting' 2 'sent again'
}

test_a_total_that_is_off_by_a_row_is_not_always_double_counting() {
    ledger
    sed -i '2s/sum(sign \* cents)/sum(iif(sign < 0, -2, 1) * cents)/' job.sql
    scenario 'correct: {key: {id: 1}, set: {cents: 3000}}' run
    says undercount 2 null
    ledger
    sed -i '2s/sum(sign \* cents)/sum((sign > 0) * cents)/' job.sql
    scenario 'insert: {set: {till: east, cents: 300}}' run 'delete: {key: {id: 1}}' run
    says overcount 2 null
}

test_a_null_position_is_named_only_where_there_is_one() {
    ledger
    sed -i 's/coalesce(max(seq), 0)/max(seq)/' job.sql
    lines s.yml 'steps:' '  - seed: {}' '  - run' '  - insert' '  - run'
    expect 1 test s.yml --format json
    says 'lost change' 5 'never becomes NULL'
}

test_a_job_that_a_first_run_breaks_is_told_so() {
    shelves
    sed -i 's/sum(kilos)/max(kilos)/' job.sql
    scenario 'insert: {set: {shelf: a1, kilos: 11}}' run
    holds '.findings[0] | .suspect.line == 4 and (.remedy | test("Even a first run"))'
}

test_a_list_of_work_that_lacks_the_key_is_the_suspect() {
    shelves
    sed -i 's/WHERE id IN (SELECT id FROM log \(WHERE seq > (SELECT seq FROM mark)\))/\1/' job.sql
    scenario 'move: {key: {id: 1}, set: {shelf: c1}}' run
    says 'leftover row' 2 'group that a row has left'
}

test_a_delete_that_reaches_too_far_is_the_suspect() {
    shelves
    sed -i '3s/shelf IN (SELECT shelf/substr(shelf, 1, 1) IN (SELECT substr(shelf, 1, 1)/' job.sql
    scenario 'insert: {set: {shelf: a2}}' run
    says 'missing row' 3 'same rows'
}

test_a_delete_that_stops_short_is_the_suspect() {
    shelves
    sed -i '3s/;/ AND shelf IN (SELECT shelf FROM boxes);/' job.sql
    scenario 'move: {key: {id: 1}, set: {shelf: c1}}' run
    says 'leftover row' 3 'Remove a row'
}

test_an_error_names_its_statement() {
    shelves
    sed -i 's/loads (shelf TEXT, kilos INT/& CHECK (kilos < 100)/' schema.sql
    scenario 'insert: {set: {kilos: 200}}' run
    says 'job fails' 4 null
}

test_no_statement_is_named_for_a_crash_or_a_command() {
    ledger
    sed -i '/BEGIN/d; /COMMIT/d' job.sql
    scenario insert 'crash: {after: 2}' run
    says 'double counting' null 'one transaction'
    ledger
    # shellcheck disable=SC2016
    sed -i 's|run: job.sql|command: sqlite3 -bail "$LOCKSTEP_DB" <job.sql|' lockstep.yml
    round_each_batch
    holds '.findings[0].suspect == null'
}

test_a_purge_of_the_jobs_records_is_the_suspect() {
    lines schema.sql 'CREATE TABLE hits (id INT NOT NULL); CREATE TABLE known (id INT PRIMARY KEY);' \
        'CREATE TABLE total (n INT); INSERT INTO total VALUES (0); CREATE TABLE mark (at INT); INSERT INTO mark VALUES (0)'
    lines hits.csv id 1
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' "incremental: {run: job.sql, result: \"SELECT 'all' AS k, n FROM total\"}" 'key: [k]' \
        "rebuild: {result: \"SELECT 'all' AS k, count(DISTINCT id) AS n FROM hits\"}" 'sources: {hits: {delivery: append, key: [id], seed: hits.csv}}'
    lines job.sql 'UPDATE total SET n = n + (SELECT count(DISTINCT id) FROM hits WHERE rowid > (SELECT at FROM mark) AND id NOT IN known);' \
        'INSERT OR IGNORE INTO known SELECT id FROM hits WHERE rowid > (SELECT at FROM mark);' \
        'DELETE FROM known WHERE id < (SELECT max(id) FROM known);' \
        'UPDATE mark SET at = (SELECT count(*) FROM hits);'
    scenario insert run 'replay: {batch: first}' run
    says 'double counting' 3 'as long as'
}

test_either_cause_is_accepted_and_no_other() {
    ledger
    round_each_batch
    holds '.findings[0].broad_cause == "lost change"'
    cp lockstep.yml plain.yml
    local cause
    for cause in 'lost change' 'rounding error'; do
        cat plain.yml - >lockstep.yml <<<"accept: [{hazard: insert, cause: $cause, reason: a cent at most, expires: 2999-01-01}]"
        expect 0 test s.yml --format json
        holds '.findings[0].accepted'
        expect 3 gate --format json
        holds '.checklist[] | select(.name == "failures") | .status == "met"'
    done
    sed -i 's/rounding error/stale value/' lockstep.yml
    expect 1 gate --format json
    holds '.checklist[] | select(.name == "failures") | .status == "failed"'
    expect 1 test s.yml
}

test_a_saved_scenario_is_known_by_a_narrow_cause() {
    ledger
    round_each_batch
    cp "$(jq -r '.findings[0].scenario' out)" saved.yml
    mentions saved.yml 'name: rounding error after insert'
    ledger
    echo '  - crash: {after: 99}' >>saved.yml
    expect 0 test saved.yml
}

# window CONDITION: the job copies the rows that meet it, where `newest` is the latest day that it holds.
window() {
    lines schema.sql 'CREATE TABLE t (id INT PRIMARY KEY, day DATE NOT NULL, n INT NOT NULL); CREATE TABLE copy (id INT PRIMARY KEY, day DATE, n INT)'
    lines t.csv id,day,n 1,2025-03-20,10
    lines job.sql "INSERT OR REPLACE INTO copy SELECT t.* FROM t, (SELECT max(day) AS newest FROM copy) WHERE newest IS NULL OR $1"
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [id]' 'incremental: {run: job.sql, result: copy}' 'rebuild: {result: SELECT * FROM t}' \
        'never: [crash, time, delete]' 'sources: {t: {delivery: in_place, seed: t.csv, event_time: day}}'
}

send_late() {
    lines s.yml 'steps:' '  - run' "  - insert: {set: {id: 2, day: ${1:-2024-11-05}}}" '  - run'
    expect 1 test s.yml --histories 0 --depth quick --format json
}

test_a_safe_distance_is_the_edge_of_the_window() {
    local days
    for days in 1 2 7 29; do
        window "day >= date(newest, '-$days days')"
        send_late
        holds ".findings[0].limits | map([.hazard, .safe_days, .wrong_days]) == [[\"late\", $days, $days + 1]]"
    done
    holds '.findings[0].remedy | test("when they arrived")'
    window 'day > newest'
    send_late
    holds '.findings[0].limits == []'
}

test_no_safe_distance_is_sought_when_a_finding_is_replayed() {
    window "day >= date(newest, '-7 days')"
    send_late
    holds '.findings[0].limits | length == 1'
    expect 1 test "$(jq -r '.findings[0].scenario' out)" --format json
    holds '.findings[0] | .hazards == ["late"] and .limits == []'
}

test_no_safe_distance_where_the_calendar_decides() {
    window "day >= date(newest, 'start of month', '-1 month')"
    send_late
    holds '.findings[0].limits == []'
}

test_no_safe_distance_where_further_is_right_again() {
    window "julianday(newest) - julianday(day) NOT BETWEEN 30 AND 35"
    send_late 2025-02-16
    holds '.findings[0].limits == []'
}

test_no_safe_distance_where_the_order_of_rows_decides() {
    window 'day >= (SELECT min(day) FROM copy) OR (SELECT count(*) FROM copy) < 2'
    echo 3,2025-03-01,30 >>t.csv
    send_late
    holds '.findings[0].limits == []'
}

test_no_safe_distance_where_the_search_fails_within_it() {
    window "day >= date(newest, '-7 days') AND t.id NOT IN (SELECT id FROM copy)"
    send_late
    holds '.findings[0].limits == []'
}

test_one_bug_under_many_hazards_is_one_finding() {
    ledger
    sed -i 's|fee = (tills.cents + excluded.cents) / 20|fee = tills.fee + excluded.fee|' job.sql
    expect 1 test --histories 0 --format json
    holds '(.findings | length) == 1 and (.findings[0].symptoms | length) > 1'
    use_example rolling-spend
    JOB=jobs/bug-never-ages-out.sql expect 1 test --histories 0 --format json
    holds '[.findings[].hazards] == [["time", "outage"]]'
}

test_bugs_in_two_statements_are_two_findings() {
    shelves
    sed -i '2s/WHERE id IN (SELECT id FROM log \(WHERE seq > (SELECT seq FROM mark)\))/\1/; 3s/;/ AND shelf IN (SELECT shelf FROM boxes);/' job.sql
    lines moved.yml 'steps:' '  - run' '  - move: {key: {id: 1}, set: {shelf: c1}}' '  - run'
    lines gone.yml 'steps:' '  - run' '  - delete: {key: {id: 1}}' '  - run'
    expect 1 test moved.yml gone.yml --format json
    holds '[.findings[].suspect.line] == [2, 3]'
}

main "$@"
