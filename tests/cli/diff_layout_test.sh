#!/usr/bin/env bash
# Titles, headers and the order of rows: none may hide a difference or make one up.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests sanitized

# differ 'LINES' 'LINES': with / between lines.
differ() {
    tr / '\n' <<<"$1" >a.csv
    tr / '\n' <<<"$2" >b.csv
    expect 1 diff a.csv b.csv
    expect 0 diff a.csv <(head -n 1 a.csv && tail -n +2 a.csv | tac)
}

test_no_row_is_taken_for_a_title() {
    differ 'sizes/S/S;M/M;L/S;L' 'sizes/L/S;M/M;L/S;L'
    differ 'sizes/S//S|M/M|L/S|L' 'sizes/L//S|M/M|L/S|L'
    differ 'shoe sizes/7/S;M/8;9/9;10' 'shoe sizes/8/S;M/8;9/9;10'
    differ 'name,/ann,/bob,seen/cy,' 'name,/al,/bob,seen/cy,'
    differ 'name,/ann,unknown/bob,4/cy,5' 'name,/ann,none/bob,4/cy,5'
    lines a.csv names Cher 'Doe, Jane' 'Roe, Joe'
    expect 2 diff a.csv a.csv
    mentions err "line 3" --delimiter
    lines a.csv k,v 1,5 '' x,y,z 1,2,3
    expect 2 diff a.csv a.csv
}

test_a_title_is_skipped_and_quoted() {
    lines plain.csv size,n S,1 M,2
    for title in 'Stock' 'Stock by size/' 'Stock by size/March 2025' 'Stock;/;' 'Stock by size;'; do
        { tr / '\n' <<<"$title" && tr , ';' <plain.csv; } >titled.csv
        expect 0 diff titled.csv plain.csv
        mentions err 'above the header' ': "Stock'
    done
    expect 0 diff titled.csv plain.csv --no-values
    mentions err 'above the header'
    lacks err Stock
    lines words.csv size,colour S,red M,blue
    lines titled.csv Stock 'size;colour' 'S;red' 'M;blue'
    expect 2 diff titled.csv words.csv -k size
    mentions err "read as one column" --delimiter
    expect 0 diff titled.csv <(tr , ';' <words.csv) -k size --delimiter ';'
}

test_repeated_names_pair_up_in_their_order() {
    lines a.csv id,v,v,v_2 1,x,y,z
    lines b.csv v,id,v_2,v x,1,z,other
    expect 1 diff a.csv b.csv -k id --format json
    holds '.columns | map_values(.changed) == {v: 0, v_3: 1, v_2: 0}'
    mentions err "repeats the name v"
    expect 0 diff a.csv b.csv -k id --ignore v_3
    expect 0 diff a.csv b.csv -k id --ignore v
    expect 1 diff a.csv b.csv -k id --columns v
    sqlite3 d.db 'CREATE TABLE t (id int)'
    expect 0 diff a.csv sqlite:d.db "SELECT 1 AS id, 'x' AS v, 'y' AS v, 'z' AS v_2"
}

test_a_first_line_of_numbers_names_no_header() {
    lines a.csv 0,0 0.5,2
    expect 0 diff a.csv <(cat a.csv)
    mentions err --no-header
    expect 0 diff a.csv <(tac a.csv) --no-header
    lines a.csv 'S;M' S 'M;L'
    expect 0 diff a.csv <(tail -n +2 a.csv && head -n 1 a.csv) --no-header
}

test_an_unnamed_column_counts_once_anything_is_in_it() {
    local rows
    for rows in 300 300000; do
        { echo id,n && seq -f '%.0f,5' $rows; } >clean.csv
        sed 's/$/,,/' clean.csv >spare.csv
        sed '$s/$/seen/' spare.csv >late.csv
        expect 0 diff clean.csv spare.csv
        mentions err separator
        expect 0 diff late.csv <(cat late.csv)
        expect 1 diff late.csv spare.csv -k id --format json
        counts 0 0 0 1 0
        expect 1 diff clean.csv <(cat late.csv) -k id --format json
        holds '.schema.only_rebuild == ["column4"]'
    done
    lines a.csv id,n, 1,5 2,6,seen
    lines b.csv id,n, 2,6,seen 1,5,
    expect 0 diff a.csv b.csv
}

test_a_late_row_may_settle_the_delimiter() {
    { echo 'id;price, net' && seq -f '%.0f;1,5' 150 && echo '0;2'; } >a.csv
    expect 0 diff a.csv <(head -n 1 a.csv && tail -n +2 a.csv | tac) -k id
}

test_unpadded_dates_are_read_wherever_they_stand() {
    lines clean.csv at '2021-11-12 13:00' '2021-03-04 05:00'
    lines first.csv at '2021-3-4 5:00' '2021-11-12 13:00'
    lines last.csv at '2021-11-12 13:00' '2021-3-4 5:00'
    expect 0 diff first.csv last.csv
    expect 0 diff clean.csv last.csv
    expect 1 diff last.csv <(sed s/3-4/3-5/ first.csv)
}

# Writes early.csv and late.csv, which have that row before or after more rows than a sample holds.
surround() {
    seq -f '%.0f,2021-11-12,7,some text to fill the sample' 60000 >rows
    { echo id,day,n,note && echo "$1" && cat rows; } >early.csv
    { echo id,day,n,note && cat rows && echo "$1"; } >late.csv
}

test_a_row_past_the_sample_is_read_as_one_in_it() {
    surround 0,2021-03-04,1234.5,x
    mv late.csv clean.csv
    sqlite3 d.db 'CREATE TABLE t (id integer PRIMARY KEY, day date, n numeric, note text)' '.import --csv --skip 1 clean.csv t'
    surround '0,2021-3-4,"1,234.50",x'
    expect 0 diff early.csv late.csv -k id
    expect 0 diff clean.csv late.csv -k id --format json
    holds '.rows.rebuild == 60001'
    mentions err "year first" "thousands separators"
    expect 0 diff sqlite:d.db t <(gzip -1 <late.csv) --memory 1M
    lines lockstep.yml 'version: 1' 'name: late' 'database: sqlite:d.db' 'incremental: {result: t}' 'rebuild: {result: late.csv}'
    expect 0 shadow
    sed -i '2s/,7,/,8,/' late.csv
    expect 1 explain --format json
    counts 0 0 0 1 0
    surround 0,03/04/2021,1234.5,x
    for file in early.csv late.csv; do
        expect 2 diff clean.csv $file -k id
        mentions err 03/04/2021 --date-format
    done
    nothing_left
}

test_a_point_past_the_sample_is_doubted_under_each_strategy() {
    new_postgres
    surround 0,2021-03-04,12,x
    on_postgres -c 'CREATE TABLE t (id int PRIMARY KEY, day date, n int, note text)' -c '\copy t FROM late.csv CSV HEADER'
    surround 0,2021-03-04,12.000,x
    for strategy in stream pushdown; do
        expect 2 diff "$pg" t late.csv --strategy $strategy
        mentions err 12.000 --decimal
        expect 0 diff "$pg" t late.csv --strategy $strategy --decimal .
        expect 1 diff "$pg" t late.csv --strategy $strategy --decimal , --format json
        holds ".columns.n.net == \"-11988\" and .stats.strategy == \"$strategy\""
    done
}

main "$@"
