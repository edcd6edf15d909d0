#!/usr/bin/env bash
# Cells of unlike types or spellings: which are equal, and what is said of it.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests sanitized

test_json_compares_by_structure_through_odbc() {
    new_postgres
    on_postgres <<'END'
CREATE DOMAIN document AS jsonb;
CREATE TABLE inc (id int PRIMARY KEY, a jsonb, b json, c document, list int[]);
CREATE TABLE reb (LIKE inc);
INSERT INTO inc VALUES (1, '[2.50]', '{"p":1, "q":2}', '{"r": 1.0}', '{1}'), (2, '[3]', '{}', '{}', '{}');
INSERT INTO reb VALUES (1, '[2.5]', '{"q":2,"p":1}', '{"r": 1}', '{1}'), (2, '[3.1]', '{}', '{}', '{}');
END
    expect 1 diff "$pg_odbc" inc reb --format json
    counts 0 0 0 1 0
    holds '.differences[0].key.id == "2"'
    expect 0 diff "$pg_odbc" inc "$pg" reb --where 'id = 1'
}

test_a_few_columns_are_compared_by_the_primary_key() {
    sqlite3 d.db 'CREATE TABLE inc (id integer PRIMARY KEY, owed int, note text)' 'CREATE TABLE reb (id integer PRIMARY KEY, owed int, note text)' \
        "INSERT INTO inc VALUES (1, 5, 'x'), (2, 8, 'x')" "INSERT INTO reb VALUES (1, 8, 'y'), (2, 5, 'y')"
    expect 1 diff sqlite:d.db inc reb --columns owed --format json
    holds '.key == ["id"] and .keys.changed == 2 and (.columns | keys) == ["owed"]'
    lines inc.csv id,owed,note 1,5,x 2,8,x
    expect 0 diff sqlite:d.db inc inc.csv --columns owed
    expect 1 diff inc.csv sqlite:d.db reb --columns owed --format json
    holds '.key == ["id"]'
    expect 0 diff sqlite:d.db inc reb --columns owed --ignore id
    mentions err "no key" swapped
    expect 0 diff inc.csv sqlite:d.db 'SELECT id, owed FROM reb' --columns owed
    mentions err "no key" swapped
    lines lockstep.yml 'version: 1' 'name: owed' 'database: sqlite:d.db' 'columns: [owed]' 'incremental: {result: inc}' 'rebuild: {result: reb}'
    expect 1 shadow --format json
    holds '.key == ["id"] and .keys.changed == 2'
}

test_a_point_beside_whole_numbers_is_never_guessed() {
    sqlite3 d.db 'CREATE TABLE t (id integer PRIMARY KEY, n integer)' 'INSERT INTO t VALUES (1, 31000), (2, 7250), (3, 40)'
    lines whole.csv id,n 1,31000 2,7250 3,40
    local mark
    for mark in ';' $'\t' ','; do
        lines points.csv "id${mark}n" "1${mark}31.000" "2${mark}7.250" "3${mark}40"
        expect 2 diff sqlite:d.db t points.csv
        mentions err "column n" 7.250 --decimal
        expect 0 diff sqlite:d.db t points.csv --decimal ,
        expect 1 diff sqlite:d.db t points.csv --decimal .
        expect 0 diff whole.csv points.csv --decimal ,
    done
    expect 1 diff whole.csv points.csv -k id
    mentions out "In 2 keys" "thousands separator" --decimal
    lines points.csv 'id;n' '1;31.000' '2;7.250' '3;40'
    expect 2 diff whole.csv points.csv
    lines commas.csv 'id;n' '1;31,000' '2;7,250' '3;40'
    expect 2 diff sqlite:d.db t commas.csv
    expect 0 diff sqlite:d.db t commas.csv --decimal .
    lines settled.csv 'id;n;rate' '1;31.000;0,5' '2;7.250;1' '3;40;1'
    expect 0 diff sqlite:d.db t settled.csv --ignore rate
}

test_an_integer_column_is_known_on_each_server() {
    new_postgres
    new_mariadb
    lines points.csv n 31.000
    for url in "$pg" "$pg_odbc" "$mariadb_odbc"; do
        expect 2 diff points.csv "$url" 'SELECT 31 AS n'
        mentions err --decimal
        expect 0 diff points.csv "$url" 'SELECT 31.0 AS n'
    done
}

test_a_stray_cell_spoils_only_its_own_row() {
    lines a.csv 'id;n;day' '1;1,5;31.12.2025' '2;2,5;30.12.2025' '3;3,5;29.12.2025'
    sed 's/3,5;29.12/ca. 3;99.99/' a.csv >b.csv
    expect 1 diff a.csv b.csv -k id --format json
    counts 0 0 0 1 0
    sqlite3 d.db 'CREATE TABLE t (id integer PRIMARY KEY, n real)' 'INSERT INTO t VALUES (1, 1.5), (2, 2.5), (3, 3.5)'
    expect 1 diff sqlite:d.db t b.csv --ignore day --decimal , --format json
    counts 0 0 0 1 0
}

test_a_project_says_how_its_files_spell() {
    sqlite3 d.db 'CREATE TABLE t (id integer PRIMARY KEY, n integer, day date, ok text)' "INSERT INTO t VALUES (1, 31000, '2025-02-01', 'yes')"
    lines full.csv 'id;n;day;ok' '1;31.000;01/02/2025;true'
    lines lockstep.yml 'version: 1' 'name: spelled' 'database: sqlite:d.db' 'incremental: {result: t}' 'rebuild: {result: full.csv}'
    expect 2 shadow
    mentions err "\`decimal\`"
    echo 'decimal: ","' >>lockstep.yml
    expect 2 shadow
    mentions err "\`date_format\`"
    echo 'date_format: {day: dmy}' >>lockstep.yml
    expect 1 shadow
    mentions out 'types: {ok: boolean}'
    echo 'types: {ok: boolean}' >>lockstep.yml
    expect 0 shadow
    expect 0 explain
    expect 1 explain --decimal .
}

test_a_lost_leading_zero_is_a_difference() {
    sqlite3 d.db 'CREATE TABLE inc (id integer PRIMARY KEY, code integer)' 'CREATE TABLE reb (id integer PRIMARY KEY, code text)' \
        "INSERT INTO inc VALUES (1, '0815')" "INSERT INTO reb VALUES (1, '0815')"
    lines reb.csv id,code 1,0815
    for rebuild in reb reb.csv; do
        expect 1 diff sqlite:d.db inc $rebuild
        mentions out "--type code=number"
        expect 0 diff sqlite:d.db inc $rebuild --type code=number
    done
    expect 0 diff sqlite:d.db inc "SELECT id, printf('%04d', code) AS code FROM inc" --format json
    holds '.inferred == ["code"]'
    for cell in +815 815E0 0815.0 815.0; do
        lines reb.csv id,code "1,$cell"
        expect 0 diff sqlite:d.db inc reb.csv --format json
        holds "(.inferred == [\"code\"]) == (\"$cell\" != \"815.0\")"
    done
}

test_keys_that_are_one_only_as_numbers_are_noted() {
    lines a.csv release,n 2.1,7 2.10,9
    lines same.csv release,n 2.10,9 2.1,7
    lines swapped.csv release,n 2.1,9 2.10,7
    lines reordered.csv n,release 9,2.1 7,2.10
    expect 0 diff a.csv same.csv -k release --format json
    holds '.inferred == []'
    for options in "swapped.csv -k release" swapped.csv "reordered.csv -k release" "swapped.csv -k release --no-values"; do
        # shellcheck disable=SC2086
        expect 0 diff a.csv $options
        mentions out "--type release=text"
    done
    expect 1 diff a.csv swapped.csv -k release --type release=text
    sqlite3 d.db 'CREATE TABLE t (release real, n int)' 'INSERT INTO t VALUES (2.1, 9), (2.1, 7)'
    expect 0 diff a.csv sqlite:d.db t -k release --format json
    holds '.inferred == ["release"]'
}

test_pushdown_notes_a_respelled_key_too() {
    new_postgres
    on_postgres -c 'CREATE TABLE t (release numeric, n int)' -c 'INSERT INTO t VALUES (2.1, 9), (2.1, 7)'
    lines a.csv release,n 2.1,7 2.10,9
    expect 0 diff a.csv "$pg" t -k release --strategy pushdown --format json
    holds '.inferred == ["release"] and .stats.strategy == "pushdown"'
}

test_the_type_that_would_settle_a_difference_is_named() {
    local type one same other key
    while IFS='|' read -r type one same other; do
        lines a.csv id,v "1,$one"
        lines same.csv id,v "1,$same"
        lines other.csv id,v "1,$other"
        for key in id v id,v; do
            expect 1 diff a.csv same.csv -k $key
            mentions out "--type v=$type "
            expect 0 diff a.csv same.csv -k $key --type "v=$type"
            expect 1 diff a.csv other.csv -k $key
            lacks out --type
        done
    done <<'END'
boolean|False|0|1
boolean|yes|T|no
json|"{""p"":1,""q"":[2]}"|"{""q"": [2.0], ""p"": 1}"|"{""p"":1,""q"":[3]}"
uuid|0e37df36-f698-11e6-8dd4-cb9ced3df976|0E37DF36F69811E68DD4CB9CED3DF976|0E37DF36F69811E68DD4CB9CED3DF977
number|007|7|8
bytes|\x0aff|0AFF|0AFE
END
}

test_a_cause_that_no_option_mends_is_still_named() {
    lines a.csv id,name,place,day $'1,Zo\xc3\xab,New York,2024-01-31'
    lines b.csv id,name,place,day $'1,Zoe\xcc\x88,New\xc2\xa0York,45322'
    expect 1 diff a.csv b.csv -k id
    mentions out "accents" "no-break space" "serial number"
    lines b.csv id,name,place,day '1,Zoe,New Yorks,45323'
    expect 1 diff a.csv b.csv -k id --format json
    holds '.hints == []'
}

test_a_type_is_named_among_many_rows_with_no_key() {
    awk 'BEGIN { print "id,is paid"; for (i = 0; i < 20000; i++) print i "," (i % 2 ? "True" : "False") }' >a.csv
    sed 's/True/1/; s/False/0/; 2d' a.csv >b.csv
    expect 1 diff a.csv b.csv
    mentions out "--type 'is paid=boolean'"
}

test_times_take_a_duration_as_their_tolerance() {
    local status one other span
    while IFS='|' read -r status one other span; do
        lines a.csv id,at "1,$one"
        lines b.csv id,at "1,$other"
        expect "$status" diff a.csv b.csv -k id --abs "at=$span"
        expect "$status" diff b.csv a.csv --abs "at=$span"
    done <<'END'
0|2024-05-06 07:08:09.1234|2024-05-06 07:08:09.123|1ms
0|2024-05-06 07:08:09.124|2024-05-06 07:08:09.123|1ms
1|2024-05-06 07:08:09.124000001|2024-05-06 07:08:09.123|1ms
0|2024-05-06 07:08:09.124000001|2024-05-06 07:08:09.123000002|1ms
0|2024-12-31 23:59:59.9995|2025-01-01T02:00:00+02:00|0.5ms
0|1969-12-31 23:59:59.5|1970-01-01|500ms
0|31.12.2024|2025-01-01|1d
1|2024-12-30|2025-01-01|1d
0|10:00:00.5|10:00|1s
1||2025-01-01|1d
END
    lines a.csv at 10:00:01 10:00:02
    lines b.csv at 10:00:03 10:00:02
    expect 0 diff a.csv b.csv --abs at=1s --format json
    counts 0 0 0 0 1
    sqlite3 d.db 'CREATE TABLE t (at timestamp)' "INSERT INTO t VALUES ('2025-01-01 10:00:00.4')"
    expect 0 diff sqlite:d.db t "SELECT '2025-01-01 10:00' AS at" --abs at=1s
    expect 0 diff sqlite:d.db 'SELECT max(at) AS at FROM t' "SELECT '2025-01-01 10:00' AS at" --abs at=1s
    lines lockstep.yml 'version: 1' 'name: times' 'database: sqlite:d.db' 'tolerance: {at: 1s}' 'incremental: {result: t}' \
        "rebuild: {result: \"SELECT '2025-01-01 10:00' AS at\"}"
    expect 0 shadow
}

test_a_tolerance_that_cannot_apply_is_an_error() {
    lines a.csv id,at,name,n,none '1,2025-01-01 10:00,ann,5,'
    sqlite3 d.db 'CREATE TABLE t (id int, at timestamp, name text, n int, none text)' '.import --csv --skip 1 a.csv t' 'UPDATE t SET none = NULL'
    local option words
    while IFS='|' read -r option words; do
        # shellcheck disable=SC2086
        expect 2 diff a.csv <(cat a.csv) -k id $option
        mentions err "$words"
        # shellcheck disable=SC2086
        expect 2 diff sqlite:d.db t a.csv -k id $option
        mentions err "$words"
    done <<'END'
--abs at=0.001|column at: it holds times
--rel at=0.001|column at: it holds times
--rel at=1ms|not a tolerance
--abs n=1s|column n: it holds numbers
--abs name=1|column name: a tolerance applies
--abs name=1s|column name: a tolerance applies
--abs n=1 --ignore n|n has a tolerance, but is not compared
--abs n=1 --columns name|n has a tolerance, but is not compared
END
    expect 0 diff sqlite:d.db t a.csv -k id --abs none=1
}

test_a_test_compares_by_the_same_rules() {
    lines schema.sql 'CREATE TABLE src (id integer PRIMARY KEY, owed int NOT NULL, name text NOT NULL);' \
        'CREATE TABLE inc (id integer PRIMARY KEY, owed int, name text);'
    lines seed.csv id,owed,name 1,5,ann 2,8,bob
    lines job.sql 'DELETE FROM inc; INSERT INTO inc SELECT -id, owed, name FROM src;'
    lines base.yml 'version: 1' 'name: owed' 'sandbox: sqlite' 'setup: schema.sql' 'incremental: {run: job.sql, result: inc}' \
        'rebuild: {result: SELECT * FROM src}' 'sources: {src: {delivery: in_place, seed: seed.csv}}'
    { cat base.yml && echo 'columns: [owed]'; } >lockstep.yml
    expect 1 test --depth quick --histories 0
    { cat base.yml && echo 'ignore: [id]' && echo 'tolerance: {name: 1}'; } >lockstep.yml
    expect 2 test --depth quick --histories 0
    mentions err "column name: a tolerance applies"
}

test_a_wide_report_shows_first_what_differs() {
    { seq -s , -f 'c%g' 90 && seq -s , 90; } >a.csv
    sed '2s/,77,/,0,/' a.csv >b.csv
    expect 1 diff a.csv b.csv -k c1
    grep -Eq '^ +kind +side +c1 +c77 +c2 ' out || fail "the column that differs is not first"
    lacks out c50
    expect 1 diff a.csv b.csv
    grep -Eq '^ +kind +side +c77 +c1 ' out || fail "with no key, the column that differs is not first"
    lacks out c50
    sed '2s/,/1,/2g' a.csv >b.csv
    expect 1 diff a.csv b.csv -k c1
    mentions out "73 more columns" "74 columns, in 73 of which"
    sed '2s/,/.0,/g' a.csv >b.csv
    expect 0 diff a.csv b.csv -k c1
    (($(wc -l <out) < 20)) || fail "each column has a hint of its own"
}

main "$@"
