#!/usr/bin/env bash
# Folders and patterns as sides.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# part PATH LINE...
part() {
    mkdir -p "$(dirname "$1")"
    lines "$@"
}

test_folders_named_after_a_value_become_columns() {
    part parts/day=2025-03-04/shop=a%2Fb%20%25/part.csv id,n 1,10
    part parts/day=2025-03-04/shop=__HIVE_DEFAULT_PARTITION__/part.csv n,id 20,2
    part parts/day=2025-03-05/shop=/more/part.csv id,n 3,30
    gzip parts/day=2025-03-05/shop=/more/part.csv
    part parts/_SUCCESS ''
    part parts/_temporary/0/part.csv id,n 9,90
    part parts/day=2025-03-04/.part.csv.crc junk
    lines whole.csv day,shop,id,n '2025-03-04,a/b %,1,10' 2025-03-04,,2,20 '2025-03-05T00:00:00,"",3,30.0'
    expect 0 diff parts whole.csv -k id --format json
    holds '.rows.incremental == 3 and .warnings == []'
    mv parts/day=2025-03-05 parts/day=2025-03-06
    expect 1 diff parts/ whole.csv -k id --format json
    counts 0 0 0 1 0
}

test_a_pattern_matches_at_any_depth() {
    part parts/a.csv id 1
    part parts/x/b.csv id 2
    part parts/x/y/c.csv id 3
    part parts/x/notes.md junk
    lines all.csv id 1 2 3
    expect 0 diff 'parts/**/*.csv' all.csv
    expect 0 diff "$PWD/parts/**/**/[abc].csv" all.csv
    expect 1 diff '*/?.csv' all.csv --format json
    holds '.rows.incremental == 1'
    expect 2 diff parts all.csv
    mentions err "x/notes.md is not in a format"
    expect 2 diff 'parts/*.tsv' all.csv
    mentions err "no file matches"
}

test_columns_that_differ_are_matched_by_name() {
    part parts/1.csv id,old 1,x
    part parts/2.csv new,ID y,2
    lines whole.csv id,old,new 1,x, 2,,y
    expect 0 diff parts whole.csv -k id
    mentions err "old is only in 1 of 2 files"
}

test_one_spelling_holds_for_every_part() {
    part parts/1.csv 'id;day' '1;03/04/2025'
    part parts/2.csv 'id;day' '2;03/25/2025'
    lines whole.csv id,day 1,2025-03-04 2,2025-03-25
    expect 0 diff parts whole.csv -k id
}

test_a_row_must_agree_with_its_folder() {
    part parts/n=1.50/a.csv id,n 1,1.5
    lines whole.csv id,n 1,1.5
    expect 0 diff parts whole.csv
    mv parts/n=1.50 parts/n=2
    expect 2 diff parts whole.csv
    mentions err "n=2/a.csv has a row whose n is not what its folder's name says"
}

test_what_cannot_be_read_whole_is_an_error() {
    lines whole.csv id,n 1,10
    mkdir parts
    expect 2 diff parts whole.csv
    mentions err "holds no data file"
    part parts/1.csv id,n 1,10
    printf 'id,n\n2,"cut' >parts/2.csv
    expect 2 diff parts whole.csv
    mentions err 2.csv
    : >parts/2.csv
    expect 2 diff parts whole.csv
    ln -sf nowhere parts/2.csv
    expect 2 diff parts whole.csv
    ln -sf . parts/2.csv
    expect 2 diff parts whole.csv
    rm parts/2.csv
    part parts/2.jsonl '{"id": 2}'
    expect 2 diff parts whole.csv
    mentions err "2.jsonl is JSON"
}

test_a_folder_that_changes_during_the_read_is_an_error() {
    local change
    for change in 'lines parts/2.csv id 2' 'rm parts/2.csv' 'touch parts/1.csv'; do
        [[ -e parts/1.csv ]] || part parts/1.csv id 1
        rm -f pipe
        mkfifo pipe
        # The second side is opened after the first has been listed.
        (exec >pipe && sleep 0.02 && $change && printf 'id\n1\n2\n') &
        expect 2 diff parts pipe
        wait
    done
    mentions err "changed while it was being read"
}

test_tables_with_a_log_are_refused() {
    part delta/day=1/a.csv id 1
    part delta/_delta_log/0.json '{}'
    part iceberg/data/a.csv id 1
    part iceberg/metadata/00001.metadata.json '{}'
    local side
    for side in delta delta/day=1/ 'delta/*/*.csv' iceberg iceberg/data .; do
        expect 2 diff "$side" delta/day=1/a.csv
        mentions err "whose old files are not its rows" Trino
    done
}

test_beside_a_database_a_folder_needs_a_slash() {
    sqlite3 live.db 'CREATE TABLE kept AS SELECT 1 AS id; CREATE TABLE parts AS SELECT 2 AS id'
    part parts/a.csv id 1
    expect 1 diff sqlite:live.db kept parts
    expect 0 diff sqlite:live.db kept parts/
}

test_every_command_takes_a_folder() {
    part parts/day=2025-03-04/a.csv id,n 1,10 2,20
    part full/all.csv day,id,n 2025-03-04,1,10 2025-03-04,2,21
    lines lockstep.yml 'key: [id]' 'partition: day' 'incremental: {result: parts/}' 'rebuild: {result: full/*.csv}' 'checks: [{range: n, max: 15}]'
    expect 1 shadow --format json
    counts 0 0 0 1 0
    expect 1 explain --format json
    counts 0 0 0 1 0
    expect 1 check --format json
    holds '.checks[0].violations == 1'
}

main "$@"
