#!/usr/bin/env bash
# `lockstep diff`: what differs, what is equal, and how it is told.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests threaded

# compare STATUS 'ROWS' 'ROWS' [OPTION...]: with | between lines, and the header a,b.
compare() {
    local status=$1
    tr '|' '\n' <<<"a,b${2:+|$2}" >i.csv
    tr '|' '\n' <<<"a,b${3:+|$3}" >r.csv
    shift 3
    expect "$status" diff i.csv r.csv --format json "$@"
}

test_a_repeated_row_differs() {
    compare 1 '1,x|1,x' '1,x' -k a
    counts 0 0 1 0 0
    compare 1 '1,x|1,x|1,x' '1,x'
    counts 0 0 1 0 0
    compare 1 '1,x' '1,x|1,x|1,x' -k a
    counts 1 0 0 0 0
    compare 1 '1,x|1,x' '1,y|1,y' -k a
    counts 0 0 0 1 0
}

test_cells_do_not_run_together() {
    compare 1 'ab,c' 'a,bc'
    compare 1 'ab,c' 'a,bc' -k a,b --type a=text
}

test_null_is_neither_empty_text_nor_the_word() {
    compare 1 '1,' '1,""' -k a
    holds '.differences[0] | .incremental == [{a: "1", b: null}] and .rebuild == [{a: "1", b: ""}]'
    holds '.hints[0] | test("--empty-is-null")'
    compare 1 '1,' '1,NULL'
    compare 1 '1,""' '1,NULL'
    compare 1 '1,' '1,0'
    compare 0 '1,' '1,""' --empty-is-null
    compare 0 '1,' '1,NULL' --null NULL
    compare 1 '1,' '1,"NULL"' --null NULL
}

test_long_integers_one_apart_differ() {
    compare 1 '1,12345678901234567' '1,12345678901234568' -k a
    holds '.columns.b == {changed: 1, net: "-1"}'
}

test_swapped_values_differ() {
    compare 1 '1,10|2,20' '1,20|2,10' -k a
    counts 0 0 0 2 0
    holds '.columns.b == {changed: 2, net: "0"}'
}

test_a_row_of_nulls_is_a_row() {
    compare 1 '1,x|,' '1,x' -k a
    counts 0 1 0 0 0
    holds '.hints[0] | test("--skip-empty-rows")'
    compare 0 '1,x|,' '1,x' -k a --skip-empty-rows
    printf 'a\n1\n\n' >i.csv
    lines r.csv a 1
    expect 1 diff i.csv r.csv
}

test_an_extra_column_differs_and_the_rest_is_compared() {
    lines i.csv id,v,note 1,5,x 2,6,y
    lines r.csv V,ID 5,1 6,2
    expect 1 diff i.csv r.csv -k id --format json
    counts 0 0 0 0 0
    holds '.schema == {only_incremental: ["note"], only_rebuild: []}'
    expect 0 diff i.csv r.csv -k id --ignore note
    expect 0 diff i.csv r.csv -k id --columns v
    lines r.csv amount,id,note 5,1,x 7,2,y
    expect 1 diff i.csv r.csv -k id --map v=amount --format json
    holds '.columns.v == {changed: 1, net: "-1"} and .schema.only_rebuild == []'
}

test_keys_may_be_null_text_dates_or_everything() {
    lines i.csv r,d,t,v 'n,,2025-03-04T10:00:00Z,1' ',2025-03-04,,2' ',,,3'
    lines r.csv r,d,t,v ',,,3' ',2025-03-04 00:00:00,,2' 'n,,2025-03-04 12:00:00+02,9'
    expect 1 diff i.csv r.csv -k r,d,t --format json
    counts 0 0 0 1 0
    holds '.differences[0].key == {r: "n", d: null, t: "2025-03-04 10:00:00"}'
    expect 1 diff i.csv r.csv -k r,d,t,v --format json
    counts 1 1 0 0 0
    expect 1 diff i.csv r.csv --format json
    holds '.key == ["r", "d", "t", "v"]'
}

test_an_empty_side_works() {
    compare 1 '' '1,x|2,y' -k a
    counts 2 0 0 0 0
    compare 1 '1,x' '' -k a
    counts 0 1 0 0 0
    compare 0 '' ''
    mentions err "both sides are empty"
}

test_reading_text_as_numbers_is_reported() {
    compare 0 '1,1.10|2,5.50' '1,1.1|2,5.50' -k a
    holds '.inferred == ["b"] and (.hints[0] | test("--type b=text"))'
    compare 1 '1,1.10' '1,1.1' -k a --type b=text
    compare 1 '1,007' '1,7' -k a
    lines r.csv b,a 5.50,2
    lines i.csv a,b 2,5.50 3,1.10
    expect 1 diff i.csv r.csv -k a --format json
    holds '.inferred == []'
    lines r.csv b,a 5.5,2
    expect 1 diff i.csv r.csv -k a --format json
    holds '.inferred == ["b"]'
}

test_tolerances_are_exact_at_their_edge() {
    compare 0 '1,0.3' '1,0.1' -k a --abs b=0.2
    counts 0 0 0 0 1
    holds '.columns.b == {changed: 0, net: "0.2"}'
    compare 1 '1,0.30000000000000000001' '1,0.1' -k a --abs b=0.2
    compare 0 '1,-100' '1,-99' --rel b=0.01
    compare 1 '1,-100' '1,-98.999999999999999999' --rel b=0.01
    compare 1 '1,' '1,0' -k a --abs b=5
    compare 1 '1,Infinity' '1,1e300' -k a --type b=number --rel b=0.5
    compare 0 '1,1|1,2' '1,3|1,2' -k a --abs b=1
    compare 2 '1,1' '1,1' -k a --abs a=1
    compare 2 '1,1' '1,1' --abs b=-1
    compare 1 '1,0.30000000000000004' '1,0.3' -k a
    holds '.hints[0] | test("--rel b=1e-9")'
}

test_case_and_padding_differ_and_name_their_flag() {
    compare 1 '1,École' '1,éCOLE' -k a
    holds '.hints[0] | test("--ignore-case")'
    compare 0 '1,École' '1,éCOLE' --ignore-case
    compare 1 'X,1' 'x,1' -k a
    holds '.hints[0] | test("--ignore-case")'
    compare 1 '1, x ' '1,x' -k a
    holds '.hints[0] | test("--trim")'
    compare 1 ' 1.50,x' '1.5,x' -k a
    holds '.hints[0] | test("--trim")'
    compare 0 ' 1.50, x ' '1.5,x' --trim
}

this_test slow
test_one_key_with_many_rows_pairs_up_in_little_memory() {
    awk 'BEGIN { print "k,x,y"; for (i = 0; i < 60000; i++) printf "1,%d.%s,%d.25\n", i % 7, i % 2 ? "0001" : "0002", i }' >i.csv
    awk 'BEGIN { print "k,x,y"; for (i = 59999; i >= 0; i--) printf "1,%d.%s,%d.2501\n", i % 7, i % 3 ? "0001" : "0", i }' >r.csv
    expect 0 diff i.csv r.csv -k k --abs x=0.001 --abs y=0.001 --memory 1M --format json
    counts 0 0 0 0 1
    holds '.differences[0] | .rows.rebuild == 60000 and (.rebuild | length) == 50'
    sed -i '2s/,59999/,59998/' r.csv
    expect 1 diff i.csv r.csv -k k --abs x=0.001 --abs y=0.001 --memory 1M
}

this_test slow
test_the_report_is_the_same_however_it_is_computed() {
    gen_pair 120000 incremental >i.csv
    gen_pair 120000 rebuild >r.csv
    gen_pair 120000 respelled | gzip -1 >respelled.csv.gz
    sed -E '2,$s/^([0-9]+),([0-9]+)/\1,\2.0/' r.csv >padded.csv
    expect 1 diff i.csv r.csv -k order_id --format json --limit 7
    counts 30 30 30 30 0
    holds '(.differences | length) == 7 and ([.differences[].kind] | unique | length) == 4'
    local same='del(.stats, .hints, .inferred)' expected
    expected=$(jq "$same" out)
    for options in "r.csv --threads 1" "r.csv --threads 5 --memory 64K" "respelled.csv.gz --memory 1M" padded.csv; do
        # shellcheck disable=SC2086
        expect 1 diff i.csv $options -k order_id --format json --limit 7
        [[ $(jq "$same" out) == "$expected" ]] || fail "the report differs with $options"
    done
    holds '.inferred == ["customer_id"]'
    nothing_left
}

test_the_text_report_leads_with_the_verdict_and_marks_cells() {
    lines i.csv region,cents,note north,9100,ok $'south,5,\e[31mred'
    lines r.csv region,cents,note north,4550,ok
    expect 1 diff i.csv r.csv -k region
    [[ $(head -n 1 out) == "DIFFERENT: 2 keys differ" ]] || fail "the verdict is not first"
    mentions out "+4555" "9100 *" "4550 *" '\x1b[31mred'
    lacks out $'\e'
    TERM=xterm script -qec "lockstep diff i.csv r.csv -k region" /dev/null >out || true
    mentions out $'\e[1;31mDIFFERENT'
    NO_COLOR=1 TERM=xterm script -qec "lockstep diff i.csv r.csv -k region -q" /dev/null >out || true
    lacks out $'\e'
}

test_progress_shows_only_on_a_terminal() {
    gen_pair 60000 rebuild >r.csv
    lines slow.sh '{ head -n 50000 r.csv; sleep 0.4; tail -n +50001 r.csv; } | lockstep diff - r.csv --threads 1'
    TERM=xterm script -qec "sh slow.sh" /dev/null >out
    mentions out reading rows/s
    sh slow.sh >out 2>err
    [[ ! -s err ]] || fail "there is progress in a pipe"
}

test_text_stays_text_in_every_format() {
    lines i.csv 'id,<b>|name' $'1,"<script>&|`\x01]]>"' '2,=cmd()' '3,-5'
    lines r.csv 'id,<b>|name' 1,x
    expect 1 diff i.csv r.csv -k id --format junit
    xmllint --noout out
    mentions out 'failures="1"'
    expect 1 diff i.csv r.csv -k id --format html -o page.html
    lacks page.html "<script"
    mentions page.html "&lt;script&gt;"
    expect 1 diff i.csv r.csv -k id --format markdown --rows rows.csv
    mentions out '&lt;script&gt;&amp;\|\`'
    [[ $(tail -n 3 rows.csv) == $'changed,rebuild,1,x\nextra,incremental,2,"\'=cmd()"\nextra,incremental,3,-5' ]] || fail "$(cat rows.csv)"
}

test_mistakes_exit_2_and_say_what_to_do() {
    lines a.csv id,total 1,2
    expect 2 diff a.csv absent.csv --format json
    holds '.format == 1 and .verdict == "error" and (.error.message | test("rebuild side .absent.csv"))'
    expect 2 diff a.csv a.csv -k totl
    mentions err "no column named totl" "Did you mean total?"
    expect 2 diff a.csv a.csv --ignor x --format json
    holds '.error.hint == "Did you mean --ignore?"'
    expect 2 dif
    mentions err "lockstep diff"
    expect 2 diff a.csv
    expect 2 diff a.csv a.csv --where 'id = 1'
    expect 2 diff a.csv a.csv --memory lots
    expect 2 diff a.csv a.csv -o a.csv
    expect 2 diff a.csv a.csv --rows ./a.csv
    [[ $(cat a.csv) == $'id,total\n1,2' ]] || fail "an input was overwritten"
    local status=0
    lockstep diff a.csv a.csv >/dev/full 2>err || status=$?
    ((status == 2)) || fail "a report that could not be written gave $status"
}

test_a_full_disk_while_spilling_gives_no_verdict() {
    gen_pair 30000 rebuild >r.csv
    gen_pair 30000 shuffled 1 >i.csv
    (
        ulimit -f 400
        expect 2 diff i.csv r.csv -k order_id --memory 1M
    )
    mentions err "cannot write a temporary file" TMPDIR
    nothing_left
}

test_ignoring_every_column_is_warned_of() {
    compare 0 '1,x' '2,y' --ignore a,b
    mentions err "no column was compared"
    compare 1 '1,x' '2,y|3,z' --ignore a,b --rows rows.csv
}

test_letter_case_pairs_columns_only_where_it_leaves_no_doubt() {
    lines i.csv id,ID,élan,ab,AB 1,2,3,4,4
    lines r.csv ÉLAN,Id,id,Ab 3,2,1,4
    expect 1 diff i.csv r.csv --format json
    counts 0 0 0 0 0
    holds '.schema == {only_incremental: ["ab", "AB"], only_rebuild: ["Ab"]}'
}

test_a_partition_must_be_compared() {
    lines i.csv id,day 1,2025-03-04
    expect 2 diff i.csv i.csv --partition month
    mentions err "--partition names month" "id, day"
}

test_no_file_of_a_project_is_overwritten() {
    lines lockstep.yml 'key: [id]' 'incremental: {result: kept.csv}' 'rebuild: {result: rebuilt.csv}'
    lines kept.csv id,total 1,2
    lines rebuilt.csv id,total 1,3
    expect 2 diff --rows kept.csv
    mentions err '--rows would overwrite kept.csv'
    expect 2 diff -o ./rebuilt.csv --format json
    holds '.error.message | startswith("--output would overwrite")'
    expect 2 shadow -o kept.csv
    expect 2 shadow --record kept.csv
    expect 2 shadow --metrics kept.csv
    [[ $(cat kept.csv rebuilt.csv) == $'id,total\n1,2\nid,total\n1,3' ]] || fail "a result was overwritten"
    expect 1 diff --rows wrong.csv
    expect 1 diff --rows wrong.csv
}

test_a_path_with_a_slash_may_name_a_project_or_data() {
    mkdir shop parts
    lines shop/lockstep.yml 'key: [id]' 'incremental: {result: kept.csv}' 'rebuild: {result: rebuilt.csv}' 'checks: [{not_null: total}]'
    lines shop/kept.csv id,total 1,2
    lines shop/rebuilt.csv id,total 1,3
    lines parts/1.csv id,total 1,
    cp shop/lockstep.yml shop/other.conf
    local project data
    for project in shop ./shop shop/ "$PWD/shop" shop/lockstep.yml shop/other.conf; do
        expect 1 explain "$project" --format json
        holds '.keys.changed == 1'
        expect 0 check "$project"
    done
    for data in parts/ ./parts 'parts/*' parts/1.csv; do
        expect 1 check "$data" -f shop/lockstep.yml
    done
}

main "$@"
