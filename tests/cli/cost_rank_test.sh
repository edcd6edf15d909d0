#!/usr/bin/env bash
# `cost rank --from`: a warehouse's exported job history.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# ranks 'JSON PAIRS OF JOB AND VALUE' OPTION...
ranks() {
    expect 0 cost rank --from jobs.csv --format json "${@:2}"
    holds "[.jobs[] | [.job, .value]] == $1"
}

test_runs_are_summed_by_job_and_ranked_by_the_gap_or_any_column() {
    lines jobs.csv job_id,job_name,rows_written,rows_changed,total_bytes_billed,dollars \
        1,orders,900,10,9,0.1 2,users,1000,990,9007199254740993,0.05 3,orders,100,,100,0.2 4,events,,,,
    ranks '[["orders", 890], ["users", 10], ["events", null]]'
    holds '.by == "gap" and (.jobs[0] | .written == 1000 and .changed == 10 and .runs == 2)'
    ranks '[["orders", 0.3], ["users", 0.05], ["events", null]]' --by dollars
    ranks '[["users", 990]]' --by changed --limit 1
    ranks '[["1", 890], ["2", 10], ["3", null], ["4", null]]' --job-column job_id
    expect 0 cost rank --from - --by 'Bytes Billed' <jobs.csv
    mentions out 'by total_bytes_billed' 9,007,199,254,740,993
}

test_a_warehouse_that_knows_only_what_it_wrote() {
    lines jobs.csv QUERY_ID,QUERY_TAG,ROWS_INSERTED,ROWS_UPDATED,ROWS_DELETED q1,a,1,2,NULL q2,b,5,0,5 q3,,1,0,0
    ranks '[["b", 10], ["a", 3], ["(no name)", 1]]'
    mentions err 'ranked by rows written'
}

test_files_as_spreadsheets_save_them() {
    printf '\xef\xbb\xbfJob;Written;Changed;Cost\r\na;1.200.000;7;1.234,50\r\nb;900;1;2000,25\r\n;;;\r\n' >jobs.csv
    ranks '[["a", 1199993], ["b", 899]]'
    ranks '[["b", 2000.25], ["a", 1234.5]]' --by cost
    lines jobs.csv job,written,changed,cost 'a,"1,200",7,"1,500"' b,900,1,2
    ranks '[["a", 1193], ["b", 899]]'
    expect 2 cost rank --from jobs.csv --by cost
    mentions err '"1,500"' --decimal
    sed -i 's/"1,200"/1200/' jobs.csv
    ranks '[["b", 2], ["a", 1.5]]' --by cost --decimal ,
    lines jobs.csv 'job;written;changed' 'a;120.000;1.500'
    expect 2 cost rank --from jobs.csv
    mentions err "whole number" --decimal
    ranks '[["a", 118500]]' --decimal ,
}

test_a_total_row_is_no_job_and_doubtful_rows_are_pointed_out() {
    lines jobs.csv job,bytes total,4 orders,10 Orders,5 users, Total,19
    ranks '[["orders", 10], ["Orders", 5], ["total", 4], ["users", null]]' --by bytes
    mentions err 'skipped row 5' '"orders" and "Orders"' 'not known in 1 row'
}

test_what_cannot_be_ranked_is_an_error_that_names_the_cause() {
    lines jobs.csv job,bytes a,12 'b,3 GB'
    expect 2 cost rank --from jobs.csv
    mentions err --by 'job, bytes'
    expect 2 cost rank --from jobs.csv --by slots
    mentions err 'named slots'
    expect 2 cost rank --from jobs.csv --by bytes
    mentions err 'row 2: bytes is "3 GB"'
    expect 2 cost rank --from jobs.csv -o jobs.csv
    mentions err 'would overwrite'
    expect 2 cost rank --from absent.csv
    expect 2 cost rank --by bytes
    expect 2 cost
    [[ ! -e .lockstep ]] || fail "ranking made a ledger"
}

test_names_stay_text_in_every_format() {
    lines jobs.csv job,written,changed '<b>a|b</b>,5,1'
    local format
    for format in html markdown junit; do
        expect 0 cost rank --from jobs.csv --format $format
        mentions out '&lt;b&gt;a'
        lacks out '<b>'
    done
}

main "$@"
