#!/usr/bin/env bash
# What the search sends beyond the library: edits within values, the calendar, and rows that belong together.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# Without the random and guided histories, so that chance has no part in it.
listed=(--histories 0)

# write_people DIGEST [SOURCE SETTINGS]: the job copies a row only if that expression has changed.
write_people() {
    local columns='id INTEGER PRIMARY KEY, first TEXT NOT NULL, last TEXT NOT NULL, note TEXT, tags TEXT NOT NULL, extra TEXT NOT NULL'
    lines schema.sql "CREATE TABLE people ($columns);" "CREATE TABLE copy ($columns, digest TEXT);"
    lines people.csv id,first,last,note,tags,extra '1,Ann,Lee,new,a;b,"{""plan"":""pro"",""seats"":3}"' \
        '2,Bo,Kim,,b;c;d,"{""plan"":""free"",""seats"":1}"'
    lines job.sql "INSERT OR REPLACE INTO copy SELECT *, $1 FROM people WHERE (id, $1) NOT IN (SELECT id, digest FROM copy);"
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [id]' 'ignore: [digest]' 'incremental: {run: job.sql, result: copy}' \
        'rebuild: {result: SELECT * FROM people}' "sources: {people: {delivery: in_place, seed: people.csv, never: [delete]${2:+, $2}}}"
}

declare -A digests=(
    [shifted_text]='json_array(first || last, note, tags, extra)'
    [null_to_empty]="json_array(first, last, coalesce(note, ''), tags, extra)"
    [one_field]="json_array(first, last, note, tags, json_extract(extra, '\$.plan'))"
    [one_item]="json_array(first, last, note, substr(tags, 1, instr(tags || ';', ';')), extra)"
    [one_column]='json_array(first, note, tags, extra)'
)

test_a_digest_is_blind_to() {
    write_people "${digests[$1]}"
    expect 1 test "${listed[@]}" --format json
    holds '.findings[0] | .diff.keys.changed == 1 and .steps <= 5'
}

test_a_whole_digest_passes() {
    write_people 'json_array(first, last, note, tags, extra)'
    expect 0 test "${listed[@]}"
}

test_values_adds_what_the_seed_and_the_sql_do_not_show() {
    local digest='json_array(first, last, note, tags, extra)'
    write_people "$digest"
    # Nothing here spells the value out.
    echo 'DELETE FROM copy WHERE unicode(note) = 0x2013;' >>job.sql
    expect 0 test "${listed[@]}"
    sed -i 's/never:/values: {note: ["–"]}, never:/' lockstep.yml
    expect 1 test "${listed[@]}"
    mentions out 'note = –'
    sed -i 's/{note:/{notes:/' lockstep.yml
    expect 2 test
    mentions err notes note
}

# write_visits SANDBOX TYPE JOB_PERIOD REBUILD_PERIOD: visits are counted by a period, which each side works out its way.
write_visits() {
    lines schema.sql "CREATE TABLE visits (id int PRIMARY KEY, at $2 NOT NULL);" 'CREATE TABLE counts (period text, visits int);'
    lines visits.csv id,at '1,2025-06-10 09:00:00' '2,2025-06-11 14:30:00'
    lines job.sql 'DELETE FROM counts;' "INSERT INTO counts SELECT $3, count(*) FROM visits GROUP BY 1;"
    lines rebuild.sql "SELECT $4 AS period, count(*) AS visits FROM visits GROUP BY 1"
    lines lockstep.yml "sandbox: $1" 'setup: schema.sql' 'key: [period]' 'incremental: {run: job.sql, result: counts}' \
        'rebuild: {result: rebuild.sql}' 'sources: {visits: {delivery: in_place, seed: visits.csv, event_time: at, never: [late, move]}}'
}

test_a_leap_day_comes_wherever_the_seed_lies() {
    write_visits sqlite text "date(date(at, '+1 year'), '-1 year')" 'date(at)'
    expect 1 test "${listed[@]}"
    mentions out '-02-29'
}

test_iso_weeks_cross_the_end_of_a_year() {
    write_visits postgres timestamp "to_char(at, 'YYYY-IW')" "to_char(at, 'IYYY-IW')"
    expect 1 test "${listed[@]}"
}

test_the_hour_that_comes_twice_is_visited() {
    local hour="date_trunc('hour', at AT TIME ZONE 'Australia/Sydney')"
    write_visits postgres timestamptz "($hour AT TIME ZONE 'Australia/Sydney')::text" "date_trunc('hour', at)::text"
    expect 1 test "${listed[@]}"
    mentions out '2026-04-04 15:'
}

test_a_train_of_rows_makes_one_long_session() {
    local long="SELECT 1 FROM (SELECT sum(unixepoch(at) - unixepoch(before) BETWEEN 1700 AND 1800) AS steps
        FROM (SELECT at, lag(at) OVER (ORDER BY at) AS before FROM visits)) WHERE steps > 33"
    write_visits sqlite text "iif(EXISTS ($long), 'long', date(at))" 'date(at)'
    expect 1 test "${listed[@]}"
    mentions out 'Their times are' 'new rows like this one'
    expect 1 test .lockstep/scenarios/*.yml
}

test_time_passes_over_rows_that_arrived_old() {
    local standing="CASE WHEN date(seen, '+60 days') <= date('now') THEN 'gone' WHEN date(seen, '+20 days') <= date('now') THEN 'idle' ELSE 'busy' END"
    lines schema.sql 'CREATE TABLE users (id INTEGER PRIMARY KEY, seen DATE NOT NULL);' 'CREATE TABLE standings (id INTEGER PRIMARY KEY, standing, review);'
    lines users.csv id,seen 1,2025-03-01
    # It takes an idle user to have become so today.
    lines job.sql "INSERT OR REPLACE INTO standings SELECT id, $standing, iif($standing = 'busy', date(seen, '+20 days'), date('now', '+40 days'))" \
        "FROM users WHERE id NOT IN (SELECT id FROM standings WHERE review > date('now'));"
    lines rebuild.sql "SELECT id, $standing AS standing FROM users"
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [id]' 'ignore: [review]' 'incremental: {run: job.sql, result: standings}' \
        'rebuild: {result: rebuild.sql}' \
        'sources: {users: {delivery: in_place, seed: users.csv, seed_dates: relative, event_time: seen, never: [correct, move, delete]}}'
    expect 1 test "${listed[@]}"
    mentions out 'standing is idle, not gone'
}

# write_memory DAYS: the job forgets an id so long after its load stamp, and never reads the clock.
write_memory() {
    lines schema.sql 'CREATE TABLE taps (id INT NOT NULL, loaded_at TIMESTAMP NOT NULL);' 'CREATE TABLE seen (id INTEGER PRIMARY KEY, loaded_at);' \
        'CREATE TABLE total (taps INT); INSERT INTO total VALUES (0);'
    lines job.sql 'BEGIN; UPDATE total SET taps = taps + (SELECT count(DISTINCT id) FROM taps WHERE id NOT IN (SELECT id FROM seen));' \
        'INSERT OR REPLACE INTO seen SELECT * FROM taps; DELETE FROM taps;' \
        "DELETE FROM seen WHERE loaded_at < (SELECT datetime(max(loaded_at), '-$1 days') FROM seen); COMMIT;"
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'incremental: {run: job.sql, result: total}' \
        'rebuild: {result: SELECT count(DISTINCT id) AS taps FROM taps}' \
        'sources: {taps: {delivery: append, key: [id], loaded_at: loaded_at, within: {replay: 7d}}}'
}

test_load_stamps_age_before_a_retry() {
    write_memory 5
    expect 1 test "${listed[@]}"
    mentions out '(replay, time)'
    sed -i "s/(SELECT datetime(max(loaded_at), \(.*\)) FROM seen)/datetime((SELECT newest FROM (SELECT max(loaded_at) AS newest FROM seen)), \1)/" job.sql
    mentions job.sql newest
    expect 1 test "${listed[@]}"
    write_memory 8
    expect 0 test "${listed[@]}"
}

test_rivals_outnumber_a_bench_that_is_longer_than_the_board() {
    local board='SELECT id, points FROM (SELECT *, rank() OVER (ORDER BY points) AS place FROM SOURCE) WHERE place <= 5'
    lines schema.sql 'CREATE TABLE scores (id INTEGER PRIMARY KEY, points INT NOT NULL);' \
        'CREATE TABLE bench (id INTEGER PRIMARY KEY, points INT); CREATE TABLE known (id INTEGER PRIMARY KEY);'
    lines job.sql 'BEGIN; DELETE FROM bench WHERE id NOT IN (SELECT id FROM scores);' \
        'INSERT INTO bench SELECT * FROM scores WHERE id NOT IN known; INSERT OR IGNORE INTO known SELECT id FROM scores;' \
        'DELETE FROM bench WHERE id IN (SELECT id FROM (SELECT id, rank() OVER (ORDER BY points) AS place FROM bench) WHERE place > 30); COMMIT;'
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [id]' "incremental: {run: job.sql, result: '${board/SOURCE/bench}'}" \
        "rebuild: {result: '${board/SOURCE/scores}'}" 'sources: {scores: {delivery: in_place, never: [correct, move]}}'
    expect 1 test "${listed[@]}" --format json
    holds '.findings[0].diff.keys.missing >= 1'
}

this_test slow
test_a_day_begins_within_an_hour_in_a_zone_that_is_half_an_hour_off() {
    write_visits postgres timestamptz "(date_trunc('hour', at) AT TIME ZONE 'Asia/Kolkata')::date" "(at AT TIME ZONE 'Asia/Kolkata')::date"
    sed -i 's/period text/period date/' schema.sql
    expect 1 test "${listed[@]}"
}

test_a_count_in_a_lookup_table_is_reached() {
    write_payments 'EXISTS (SELECT 1 FROM rules, (SELECT count(*) AS sent FROM payments) WHERE sent > most)'
    printf '%s\n' 'CREATE TABLE rules (most INT, why TEXT);' "INSERT INTO rules VALUES (170, '$(printf 'x%.0s' {1..300})');" >>schema.sql
    expect 1 test --depth quick
    mentions out 'gets 171 new rows'
}

test_each_kind_of_row_reaches_a_count_that_the_rebuild_shares() {
    write_payments "account = 'b' AND count(*) > 150"
    sed -i 's/GROUP BY account"/GROUP BY account HAVING count(*) <> 150 OR true"/' lockstep.yml
    expect 1 test "${listed[@]}"
    mentions out 'account = b' 'new rows like this one'
}

# write_payments JOB_CONDITION: the job leaves out the accounts that meet it.
write_payments() {
    lines schema.sql 'CREATE TABLE payments (id INTEGER PRIMARY KEY, account TEXT NOT NULL, cents INT NOT NULL);' \
        'CREATE TABLE totals (account TEXT PRIMARY KEY, cents INT);'
    lines payments.csv id,account,cents 1,a,120 2,b,75 3,c,310
    lines job.sql 'DELETE FROM totals;' "INSERT INTO totals SELECT account, sum(cents) FROM payments GROUP BY account HAVING NOT ($1);"
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [account]' 'incremental: {run: job.sql, result: totals}' \
        'rebuild: {result: "SELECT account, sum(cents) AS cents FROM payments GROUP BY account"}' \
        'sources: {payments: {delivery: in_place, seed: payments.csv}}'
}

test_numbers_are_steered_to_a_threshold_that_takes_several_rows() {
    write_payments 'count(*) = 3 AND sum(cents) * 7 - 19 = 5231'
    expect 0 test "${listed[@]}"
    expect 1 test --format json
    holds '.findings[0].diff.keys.missing == 1 and .findings[0].steps <= 5'
}

test_a_stray_word_among_amounts_leaves_them_numbers() {
    write_payments 'count(*) FILTER (WHERE cents = 1000) > 0'
    echo '4,d,n/a' >>payments.csv
    expect 1 test "${listed[@]}"
    mentions out 1000
}

test_a_seed_with_points_in_whole_numbers_is_ambiguous() {
    write_payments false
    lines payments.csv 'id;account;cents' '1;a;1.200' '2;b;75'
    expect 2 test "${listed[@]}"
    mentions err 'column cents' 1.200
}

test_the_guided_search_does_not_depend_on_the_workers() {
    write_payments 'count(*) < 0'
    expect 0 test --histories 200 --jobs 1 --format json
    local alone
    alone=$(jq -c '[.histories, .comparisons, .reach, .hazards]' out)
    expect 0 test --histories 200 --jobs 3 --format json
    holds "[.histories, .comparisons, .reach, .hazards] == $alone"
}

test_every_short_sequence_of_changes_to_one_row_is_played() {
    lines schema.sql 'CREATE TABLE log (seq INT NOT NULL, op TEXT NOT NULL, id INT NOT NULL, shelf TEXT NOT NULL, units INT NOT NULL);' \
        'CREATE TABLE stock (shelf TEXT, units INT);' 'CREATE TABLE done (seq INT); INSERT INTO done VALUES (0);' \
        "CREATE VIEW truth AS SELECT shelf, sum(units) AS units FROM (SELECT max(seq), op, shelf, units FROM log GROUP BY id) WHERE op <> 'd' GROUP BY shelf;"
    lines log.csv id,shelf,units 1,a,4 2,b,5
    # It goes wrong only if, within one batch, a row changes shelf, then units, and then goes.
    lines job.sql 'BEGIN; DELETE FROM stock; INSERT INTO stock SELECT * FROM truth;' \
        "INSERT INTO stock SELECT 'ghost', 1 FROM (SELECT op, seq, lag(seq, 2) OVER w AS start, lag(shelf, 2) OVER w <> lag(shelf, 3) OVER w AS moved," \
        'lag(units) OVER w <> lag(units, 2) OVER w AS recounted, lag(seq, 3) OVER w AS before FROM (SELECT DISTINCT * FROM log) WINDOW w AS (PARTITION BY id ORDER BY seq)), done' \
        "WHERE op = 'd' AND moved AND recounted AND start > done.seq AND before <= done.seq;" \
        'UPDATE done SET seq = coalesce((SELECT max(seq) FROM log), 0); COMMIT;'
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [shelf]' 'incremental: {run: job.sql, result: stock}' 'rebuild: {result: truth}' \
        'sources: {log: {delivery: versions, key: [id], change_id: seq, op: {column: op}, delete_image: full, seed: log.csv}}'
    expect 1 test "${listed[@]}" --format json
    holds '.findings[0].steps == 6'
}

list_tests() {
    compgen -A function test_ | grep -v blind_to
    printf 'test_a_digest_is_blind_to:%s\n' "${!digests[@]}"
}

main "$@"
