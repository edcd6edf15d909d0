#!/usr/bin/env bash
# The hazard `volume`: steps of many changes, pages, `drain` and `largest_batch`.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

listed=(--histories 0)

# write_pages PAGE CURSOR [JOB SETTINGS] [SOURCE SETTINGS]: a run copies a page, and sets its cursor to that query.
write_pages() {
    lines schema.sql 'CREATE TABLE notes (seq INT NOT NULL, id INT NOT NULL, stars INT NOT NULL);' \
        'CREATE TABLE copy (id INTEGER PRIMARY KEY, seq INT, stars INT);' 'CREATE TABLE cursor (seq INT); INSERT INTO cursor VALUES (0);'
    lines notes.csv id,stars 1,4 2,7
    lines job.sql 'BEGIN;' \
        "INSERT OR REPLACE INTO copy SELECT DISTINCT id, seq, stars FROM notes WHERE seq > (SELECT seq FROM cursor) ORDER BY seq LIMIT $1;" \
        "UPDATE cursor SET seq = coalesce(($2), 0);" 'COMMIT;'
    lines lockstep.yml 'name: notes' 'sandbox: sqlite' 'setup: schema.sql' 'key: [id]' "incremental: {run: job.sql, result: copy${3:+, $3}}" \
        'rebuild: {result: "SELECT id, max(seq) AS seq, stars FROM notes GROUP BY id"}' \
        "sources: {notes: {delivery: versions, key: [id], change_id: seq, seed: notes.csv${4:+, $4}}}"
}

from_copy='SELECT max(seq) FROM copy'
from_source='SELECT max(seq) FROM notes'

test_a_cursor_that_jumps_past_the_page_is_found_at_its_very_size() {
    write_pages 700 "$from_source"
    expect 1 test "${listed[@]}"
    mentions out '(volume)' 'gets 701 new rows like this one'
    mentions .lockstep/scenarios/*.yml 'rows: 701'
    expect 1 test .lockstep/scenarios/*.yml --format json
    holds '.findings[0].steps == 2'
    write_pages 700 "$from_copy"
    expect 0 test .lockstep/scenarios/*.yml
}

test_a_job_that_catches_up_passes_with_a_note() {
    write_pages 100 "$from_copy"
    expect 0 test "${listed[@]}" --format json
    holds '.hazards.volume.status == "pass" and .catch_up_runs >= 1'
    lines many.yml 'steps: [run, {insert: {rows: 450}}, run]'
    expect 0 test many.yml
    mentions out 'up to 4 more runs to catch up' 'incremental.drain'
}

test_drain_runs_the_job_until_nothing_changes() {
    write_pages 1 "$from_copy"
    lines once.yml 'steps: [run]'
    expect 1 test once.yml
    write_pages 1 "$from_copy" 'drain: true'
    expect 0 test once.yml
    lacks out 'to catch up'
    write_pages 1 "$from_source" 'drain: true'
    expect 1 test once.yml
    mentions out 'The job runs, until nothing changes.'
}

test_drain_works_for_a_command() {
    write_pages 1 "$from_copy" 'drain: true'
    # shellcheck disable=SC2016
    sed -i 's/run: job.sql/command: sqlite3 "$LOCKSTEP_DB" <job.sql/' lockstep.yml
    lines few.yml 'steps: [run, {insert: {rows: 3}}, run]'
    expect 0 test few.yml
    sed -i 's/FROM copy)/FROM notes)/' job.sql
    expect 1 test few.yml
}

this_test slow
test_drain_works_in_a_sandbox_of_one_database() {
    new_mariadb
    write_pages 1 "$from_copy" 'drain: true'
    sed -i 's/INSERT OR REPLACE/REPLACE/; s/\bcursor\b/place/g' job.sql schema.sql
    lines few.yml 'steps: [run, {insert: {rows: 3}}, run]'
    expect 0 test few.yml --sandbox "$mariadb_odbc"
    sed -i 's/FROM copy)/FROM notes)/' job.sql
    expect 1 test few.yml --sandbox "$mariadb_odbc"
}

test_no_batch_is_larger_than_largest_batch() {
    write_pages 100 "$from_source" '' 'largest_batch: 20'
    expect 0 test "${listed[@]}"
    mentions out 'Bounded: volume in notes, to 20 changes a batch.'
    expect 3 gate --format json
    holds 'any(.exceptions[]; .kind == "bounded" and .subject == "volume")'
    write_pages 100 "$from_source" '' 'largest_batch: 101'
    expect 1 test "${listed[@]}"
}

test_never_rules_volume_out() {
    write_pages 700 "$from_source" '' 'never: [volume]'
    expect 0 test "${listed[@]}" --format json
    holds '.hazards.volume.status == "ruled_out"'
}

test_a_log_grows_past_what_the_job_remembers_in_small_batches_too() {
    lines schema.sql 'CREATE TABLE taps (id INT NOT NULL, gate TEXT NOT NULL);' 'CREATE TABLE seen (id INTEGER PRIMARY KEY);' \
        'CREATE TABLE totals (gate TEXT PRIMARY KEY, taps INT);'
    lines taps.csv id,gate 1,east 2,west
    lines job.sql 'BEGIN;' 'INSERT INTO totals SELECT gate, count(DISTINCT id) FROM taps WHERE id NOT IN seen GROUP BY gate' \
        'ON CONFLICT (gate) DO UPDATE SET taps = taps + excluded.taps;' 'INSERT OR IGNORE INTO seen SELECT id FROM taps;' 'DELETE FROM taps;' \
        'DELETE FROM seen WHERE id NOT IN (SELECT id FROM seen ORDER BY id DESC LIMIT 300);' 'COMMIT;'
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [gate]' 'incremental: {run: job.sql, result: totals}' \
        'rebuild: {result: "SELECT gate, count(DISTINCT id) AS taps FROM taps GROUP BY gate"}' \
        'sources: {taps: {delivery: append, key: [id], seed: taps.csv, largest_batch: 50}}'
    expect 1 test "${listed[@]}"
    mentions out 'double counting (replay, volume)' 'The job runs after each batch of 50.'
}

test_steps_of_many_changes_are_told_as_one() {
    write_pages 9000 "$from_copy"
    echo 'DELETE FROM copy WHERE (SELECT count(*) FROM notes WHERE id = copy.id) > 30;' >>job.sql
    lines often.yml 'steps: [run, {correct: {key: 1, set: {stars: 5}, times: 90}}, run]'
    expect 1 test often.yml
    mentions out 'the row with id = 1, 30 times back and forth' 'stars from 4 to 5'
}

test_a_page_that_is_cut_in_another_order_than_the_cursors() {
    write_pages 200 "$from_copy" 'drain: true' 'never: [correct, move, replay]'
    sed -i 's/ORDER BY seq/ORDER BY stars, seq/' job.sql
    expect 1 test "${listed[@]}"
    mentions out 'volume)'
}

test_a_page_spans_two_batches_whose_keys_run_the_other_way() {
    local columns='id INTEGER PRIMARY KEY, stars INT NOT NULL, gone BOOLEAN NOT NULL, changed TIMESTAMP NOT NULL'
    lines schema.sql "CREATE TABLE notes ($columns); CREATE TABLE copy ($columns);" "CREATE TABLE cursor (changed, id); INSERT INTO cursor VALUES ('', 0);"
    lines job.sql 'BEGIN;' 'CREATE TEMP TABLE page AS SELECT * FROM notes WHERE (changed, id) > (SELECT * FROM cursor) ORDER BY changed, id LIMIT 60;' \
        'INSERT OR REPLACE INTO copy SELECT * FROM page;' \
        'UPDATE cursor SET (changed, id) = (SELECT max(changed), max(id) FROM page) WHERE EXISTS (SELECT 1 FROM page);' 'COMMIT;'
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [id]' 'incremental: {run: job.sql, result: copy, drain: true}' \
        'rebuild: {result: SELECT * FROM notes}' 'sources: {notes: {delivery: in_place, loaded_at: changed, deleted: gone}}'
    expect 1 test "${listed[@]}"
    mentions out 'volume)'
}

test_a_page_that_holds_no_work_is_followed_by_a_row_that_does() {
    write_pages 200 "$from_copy" 'drain: true' 'never: [correct, move]'
    sed -i "s/stars INT NOT NULL/&, kind TEXT NOT NULL/" schema.sql
    lines notes.csv id,stars,kind 1,4,real 2,7,real 3,5,real 4,1,test
    lines job.sql "INSERT OR REPLACE INTO copy SELECT id, seq, stars FROM (SELECT DISTINCT * FROM notes" \
        "WHERE seq > coalesce(($from_copy), 0) ORDER BY seq LIMIT 200) WHERE kind <> 'test';"
    sed -i "s/FROM notes GROUP/FROM notes WHERE kind <> 'test' GROUP/" lockstep.yml
    expect 1 test "${listed[@]}"
    mentions out 'volume)' 'new rows like this one' 'kind = test'
}

test_many_rows_are_made_of_values_that_the_source_takes() {
    write_pages 9000 "$from_copy"
    sed -i 's/stars INT NOT NULL/& CHECK (stars = 4 OR stars = 7)/' schema.sql
    lines many.yml 'steps: [{repeat: {times: 12, steps: [{insert: {rows: 20}}]}}, run]'
    expect 0 test many.yml
}

test_a_count_that_cannot_be_meant_is_refused() {
    write_pages 5 "$from_copy"
    local step
    for step in '{insert: {rows: 0}}' '{insert: {rows: 99999999}}' '{insert: {times: 3}}' '{delete: {rows: 2, key: 1}}' \
        '{insert: {per_run: 2}}' '{insert: {rows: 2, apart: 1h}}' '{insert: {rows: 2, spread: [nowhere]}}'; do
        lines bad.yml "steps: [$step]"
        expect 2 test bad.yml
        mentions err bad.yml
    done
    write_pages 5 "$from_copy" '' 'largest_batch: 0'
    expect 2 test
    mentions err largest_batch
}

test_a_source_whose_rows_must_all_differ_gets_large_batches() {
    lines schema.sql 'CREATE TABLE events (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, cents INT NOT NULL);' \
        'CREATE TABLE copy (kind TEXT, cents INT);' 'CREATE TABLE progress (id INT); INSERT INTO progress VALUES (0);'
    lines events.csv kind,cents a,4 b,5 a,9
    lines job.sql 'BEGIN;' 'INSERT INTO copy SELECT kind, cents FROM events WHERE id > (SELECT id FROM progress) ORDER BY id LIMIT 50;' \
        'UPDATE progress SET id = coalesce((SELECT max(id) FROM events), id);' 'COMMIT;'
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'incremental: {run: job.sql, result: copy}' \
        'rebuild: {result: "SELECT kind, cents FROM events"}' 'sources: {events: {delivery: append, seed: events.csv, never: [replay]}}'
    expect 1 test --depth quick --format json
    holds '.hazards.volume.status == "fail"'
    sed -i 's/never: \[replay/key: [id], &, tie/' lockstep.yml
    expect 1 test --depth quick --format json
    holds '.hazards.volume.status == "fail"'
    sed -i 's/kind TEXT NOT NULL/sent_at TIMESTAMP NOT NULL, &/' schema.sql
    sed -i 's/seed: events.csv/event_time: sent_at/' lockstep.yml
    expect 1 test --depth quick --format json
    holds '.hazards.volume.status == "fail"'
}

main "$@"
