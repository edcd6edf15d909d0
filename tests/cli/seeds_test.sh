#!/usr/bin/env bash
# Seeds and snapshots as people export them.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests sanitized

# sends STATUS STEPS ROWS: the test passes if, after those steps, the live rows are these.
sends() {
    lines schema.sql 'CREATE TABLE t (id int NOT NULL, day date NOT NULL, amount numeric NOT NULL, gone boolean NOT NULL, seq int NOT NULL);' \
        'CREATE TABLE kept (id, day, amount);'
    lines job.sql "DELETE FROM kept; INSERT INTO kept VALUES $3;"
    lines rebuild.sql 'SELECT id, day, amount FROM t WHERE seq IN (SELECT max(seq) FROM t GROUP BY id) AND NOT gone'
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: id' 'incremental: {run: job.sql, result: kept}' 'rebuild: {result: rebuild.sql}' \
        "sources: {t: {delivery: versions, key: id, event_time: day, deleted: gone, change_id: seq, seed: seed.csv}}"
    lines s.yml "steps: [$2]"
    expect "$1" test s.yml
}

test_local_spellings_are_read_and_open_ones_refused() {
    lines seed.csv 'id;day;amount' '1;14.03.2025;1.250,50' '2;03.04.2025;17,25' ';;'
    sends 0 run "(1, '2025-03-14', 1250.5), (2, '2025-04-03', 17.25)"
    mentions err "column day is read as" "1 empty row"
    sends 1 run "(1, '2025-03-14', 1250.5), (2, '2025-03-04', 17.25)"
    lines seed.csv id,day,amount 1,03/04/2025,5
    sends 2 run "(1, '2025-04-03', 5)"
    mentions err 03/04/2025
}

test_a_log_is_folded_into_the_rows_that_it_leaves() {
    lines seed.csv id,day,amount,gone 1,2025-03-01,5,false 2,2025-03-02,6,false 1,2025-03-01,7,false 2,2025-03-02,6,true
    sends 0 run "(1, '2025-03-01', 7)"
    mentions err "2 rows replace or remove others"
}

test_a_snapshot_may_have_more_columns() {
    lines seed.csv id,day,amount 1,2025-03-01,5 2,2025-03-02,6
    lines next.csv id,day,amount,note 2,2025-03-02,8,x 3,2025-03-03,9,y
    sends 0 'load: {source: t, file: next.csv}, run' "(2, '2025-03-02', 8), (3, '2025-03-03', 9)"
    mentions err "left out column note"
}

main "$@"
