#!/usr/bin/env bash
# `lockstep check`, and the project's checks in shadow runs and tests.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

list_tests() {
    compgen -A function test_ | grep -v '_on$'
    printf '%s\n' test_{each_kind_counts_its_violations,periods_overlap,a_broken_check_fails_only_itself,drift}_on:{sqlite,duckdb,postgres,mariadb,trino}
}

# checks CHECK...: replaces those of the project.
checks() {
    sed -i '/^checks:/,$d' lockstep.yml
    echo checks: >>lockstep.yml
    printf '  - %s\n' "$@" >>lockstep.yml
}

# results STATUS VIOLATIONS [ARGUMENT...]: the second is a JSON list, with null for an error.
results() {
    expect "$1" check --format json "${@:3}"
    holds "[.checks[].violations] == $2"
    holds 'all(.checks[]; .status == if .violations == null then "error" elif .violations > 0 then "fail" else "pass" end)'
}

use_revenue() {
    use_engine "$1"
    pair 'region varchar(9), month varchar(9), cents int, sales int, day date'
    local date=DATE
    [[ $1 != sqlite ]] || date=
    live "INSERT INTO kept VALUES ('north', '2025-03', 100, 1, $date '2025-03-01'), ('south', '2025-03', 200, 2, $date '2025-03-02'),
        ('NORTH', '2025-3', -5, 1, $date '2024-12-31'), ('it''s', '2025-04', 0, 0, NULL),
        (NULL, NULL, NULL, 1, NULL), (NULL, NULL, 7, 9, NULL), ('north', '2025-03', 1000, 1, NULL);"
}

this_test on trino slow
test_each_kind_counts_its_violations_on() {
    use_revenue "$1"
    checks '{not_null: region, name: region is set}' '{not_null: [sales]}' '{unique: [region, month]}' '{unique: region}' '{unique: cents}' \
        '{range: cents, min: 0}' '{range: cents, min: -5, max: 200.5}' '{range: day, min: 2025-01-01}' \
        "{one_of: region, values: [north, south, \"it's\"]}" '{one_of: sales, values: [0, 1, 2]}' \
        "{matches: month, pattern: '^\\d{4}-\\d\\d\$'}" "{matches: region, pattern: '^[a-z]+\$'}" '{holds: cents >= sales -- or else}'
    sed -i 's/{holds: \(.*\)}/holds: \1/' lockstep.yml
    results 1 '[2, 0, 2, 2, 0, 1, 1, 1, 1, 1, 1, 2, 2]'
    holds '.verdict == "fail" and .scans == 1 and .rows == 7 and .checks[0].name == "region is set"'
    holds '.checks[5].examples == [{region: "NORTH", month: "2025-3", cents: "-5", sales: "1", day: "2024-12-31"}]'
    holds 'all(.checks[]; (.examples | length > 0) == (.status == "fail")) and (.checks[2].examples | map(.copies) == ["2", "2"])'
    results 0 '[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]' --on rebuild
    results 0 '[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]' "$DATABASE_URL" 'SELECT * FROM kept WHERE cents = 200'
}

this_test on trino slow
test_periods_overlap_on() {
    use_engine "$1"
    pair 'id int, since int, until int'
    live 'INSERT INTO kept VALUES (1, 1, 5), (1, 5, 9), (1, 9, NULL), (1, 3, 3), (2, 1, 100), (2, 2, 3), (2, 4, 5),
        (3, 1, NULL), (3, 7, 8), (4, 1, 2), (4, 1, 2), (5, NULL, 2), (5, 2, 3), (6, NULL, 1), (6, NULL, 2);'
    lines orphans.sql 'SELECT id FROM kept WHERE id > 5;'
    checks '{no_overlap: [since, until], per: [id]}' '{empty: orphans.sql}' '{empty: SELECT * FROM rebuilt}' '{not_null: id}'
    results 1 '[5, 2, 0, 0]'
    holds '.scans == 4 and (.checks[0].examples | length) == 3 and .checks[1].examples[0].id == "6"'
}

this_test on trino slow
test_a_broken_check_fails_only_itself_on() {
    use_revenue "$1"
    local on_a_value='"1 / sales >= 0"'
    [[ $1 != sqlite ]] || on_a_value='"abs(-9223372036854775807 - 1 + sales) > 0"'
    [[ $1 != mariadb && $1 != duckdb ]] || on_a_value='"-9223372036854775807 - 2 + sales < 0"'
    checks '{not_null: regoin}' '{holds: no_such_function(cents)}' '{not_null: region}' "{holds: $on_a_value}" '{holds: "1 = 1) OR (1 = 1"}' \
        "{holds: \"region = 'open\"}" '{holds: cents > 0; DROP TABLE kept}' "{matches: month, pattern: '(unclosed'}" '{empty: gone.sql}' \
        '{empty: DELETE FROM kept}' '{holds: sum(cents) > 0}' '{range: sales, max: 2}'
    results 2 '[null, null, 2, null, null, null, null, null, null, null, null, 1]'
    holds '.verdict == "error" and .scans <= 6 and (.checks[0].message | contains("Did you mean region?"))'
    holds '.checks[1] | .sql == "no_such_function(cents)" and (.message | contains("no_such_function"))'
    holds '.checks[11].examples[0].sales == "9"'
    expect 2 check
    mentions out "10 of 12 checks could not run, and 2 failed" "no_such_function(cents)"
}

test_through_odbc_postgresql_goes_on_after_an_error() {
    use_revenue postgres
    checks '{holds: 1 / sales >= 0}' '{not_null: region}' "{matches: month, pattern: '-0'}"
    DATABASE_URL=$pg_odbc results 2 '[null, 2, 1]'
}

scans_of_kept() {
    live "SELECT seq_scan FROM pg_stat_user_tables WHERE relname = 'kept';"
}

# counts_scans STATUS MOST: the server's count is lockstep's own.
counts_scans() {
    local before
    before=$(scans_of_kept)
    expect "$1" check --format json
    holds ".scans <= $2"
    # shellcheck disable=SC2317  # eventually calls it
    has_counted() {
        (($(scans_of_kept) - before == $(jq .scans out)))
    }
    eventually has_counted
}

test_two_hundred_checks_take_one_scan_and_a_bad_one_a_few_more() {
    use_engine postgres
    pair 'id int, name text'
    live "INSERT INTO kept SELECT i, 'n' || i FROM generate_series(1, 2000) i;"
    local list bad
    mapfile -t list < <(seq 196 | sed 's/.*/{holds: id + & > 0}/')
    list+=('{unique: [id, name]}' '{drift: id}' "{matches: name, pattern: '^n'}" '{not_null: name}')
    checks "${list[@]}"
    counts_scans 0 1
    for bad in 0 77 199; do
        checks "${list[@]:0:bad}" '{holds: 1 / (id - 1500) < 9}' "${list[@]:bad+1}"
        counts_scans 2 18
        holds "[.checks[].status] == [range(200) | if . == $bad then \"error\" else \"pass\" end]"
        holds ".checks[$bad].message | contains(\"division by zero\")"
    done
    checks "${list[@]}" '{holds: nonsense > 0}' '{holds: id > name}' "{matches: name, pattern: '['}"
    counts_scans 2 1
    mapfile -t list < <(seq 2000 | sed 's/.*/{range: id, max: &}/')
    checks "${list[@]}"
    expect 1 check --format json
    holds '.scans == 2 and [.checks[].violations] == [range(1999; -1; -1)] and all(.checks[:1999][]; .examples != [])'
}

test_a_result_that_cannot_be_read_is_one_error() {
    use_revenue postgres
    checks '{not_null: region}' '{not_null: month}' '{not_null: cents}'
    expect 2 check "$pg" 'SELECT * FROM kept WHERE 1 / sales >= 0'
    mentions err "division by zero"
    expect 2 check "$pg" gone
    mentions err gone
}

test_procedural_functions_run_alone_and_a_profile_finds_the_slow() {
    use_revenue postgres
    live "CREATE FUNCTION decrypts(int) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN \$1 > 0; END';
        CREATE FUNCTION wraps(n int) RETURNS boolean LANGUAGE sql RETURN decrypts(n);
        CREATE FUNCTION plain(n int) RETURNS boolean LANGUAGE sql RETURN n > 0;"
    checks '{holds: public.Decrypts (sales)}' '{holds: wraps(sales)}' '{holds: plain(sales)}' "{holds: \"region <> 'decrypts(1)'\"}" \
        '{not_null: sales, standalone: true}' '{holds: "pg_sleep(0.1 + 0 * sales) IS NOT NULL"}'
    results 1 '[1, 1, 1, 0, 0, 0]' --profile
    holds '[.checks[].standalone] == [true, true, false, false, true, false] and .scans == 4'
    holds '.checks[5] | .slow and .sample_s >= 0.7'
}

this_test on trino slow
test_drift_on() {
    use_engine "$1"
    pair 'id int, cents int, region varchar(9)'
    live "INSERT INTO kept VALUES $(seq 200 | awk '{ printf "%s(%d, %d, '\''r%d'\'')", (NR > 1 ? "," : ""), $1, 1000 + $1 % 50, $1 % 4 }');"
    checks '{drift: cents, max: 0.2}' '{drift: region}'
    # drifts STATUS VIOLATIONS QUERY: against the table as it is.
    drifts() {
        rm -rf .lockstep
        lines result.sql 'SELECT * FROM kept'
        results 0 '[0, 0]' "$DATABASE_URL" result.sql
        holds '.checks[0].drift == null and .scans == 1'
        lines result.sql "$3"
        results "$1" "$2" "$DATABASE_URL" result.sql
    }
    drifts 0 '[0, 0]' 'SELECT * FROM kept WHERE id > 10'
    drifts 1 '[1, 0]' 'SELECT cents + 20 AS cents, region FROM kept'
    holds '.checks[0].message | contains("the mean") and contains("from 1024.5 to 1044.5")'
    drifts 1 '[0, 1]' "SELECT cents, CASE WHEN id > 20 THEN 'r0' ELSE region END AS region FROM kept"
    drifts 1 '[1, 1]' 'SELECT * FROM kept UNION ALL SELECT * FROM kept'
    [[ $1 == trino ]] && return
    drifts 1 '[1, 0]' 'SELECT CASE WHEN id > 100 THEN cents END AS cents, region FROM kept'
    results 0 '[0, 0]' "$DATABASE_URL" result.sql
    results 0 '[0, 0]' --on rebuild
}

test_a_file_is_checked_too() {
    lines lockstep.yml 'name: file'
    lines result.csv 'id;Price "net";code' '1;1.50;007' '2;-2;1.50' '2;;12345678901234567890' '3;10;12345678901234567891'
    checks '{unique: id}' "{range: 'Price \"net\"', min: 0, max: 9}" "{matches: code, pattern: '^(007|1\\.50)\$'}" '{unique: code}' \
        '{one_of: id, values: [1, 2]}'
    results 1 '[1, 2, 2, 0, 1]' result.csv
    nothing_left
}

test_a_mistyped_name_in_quotes_is_no_string() {
    lines lockstep.yml 'name: file'
    lines result.csv 'id,"net ""price"""' 1,5 2,-7
    checks "{holds: '\"net \"\"price\"\"\" >= 0'}" "{holds: '\"nte price\" >= 0'}" "{empty: 'SELECT * FROM file WHERE \"di\" < 2'}"
    results 2 '[1, null, null]' result.csv
    holds '.checks[1].message | contains("no such column: nte price")'
}

test_a_range_reads_local_spellings_and_fails_what_is_no_number() {
    lines lockstep.yml 'name: file'
    checks '{range: amount, min: 100}' '{range: day, max: 2025-05-01}' '{holds: amount < 2000}'
    lines local.csv 'amount;day' '1.250,50;14.03.2025' '17,25;25.04.2025' '2.300,00;03.05.2025'
    results 1 '[1, 1, 1]' local.csv
    lines spaced.csv 'id, amount, day' '1, 1250.50, 2025-03-14' '2, 17.25, 2025-05-30'
    results 1 '[1, 1, 0]' spaced.csv
    lines open.csv amount,day 100,03/04/2025 100,01/06/2025
    expect 2 check open.csv
    mentions err --date-format
    results 1 '[0, 1, 0]' open.csv --date-format dmy
    results 0 '[0, 0, 0]' open.csv --date-format mdy
    results 0 '[0, 0, 0]' open.csv --date-format day=mdy --date-format dmy
    expect 2 check open.csv --date-format dya=mdy --date-format dmy
    mentions err "names dya"
    lines junk.csv amount,day 'n/a,45730' , 500,2025-01-01
    results 1 '[1, 1, 1]' junk.csv
}

test_the_rebuild_s_columns_go_by_their_paired_names() {
    use_engine sqlite
    pair 'cents int' 'map: {cents: total}' 'where: total <> -2'
    live 'ALTER TABLE rebuilt RENAME cents TO total; INSERT INTO rebuilt VALUES (-1), (-2), (3);'
    checks '{range: cents, min: 0}' '{holds: cents > 0}'
    results 1 '[1, 1]' --on rebuild
    results 0 '[0, 0]' --on rebuild --where 'total > 0'
}

test_mistakes_in_the_project_file() {
    use_revenue sqlite
    expect 2 check
    mentions err "has no checks"
    local mistake
    for mistake in '{not_nul: region}|not_null' '{range: cents}|min or max' '{range: cents, mni: 1}|mni' '{unique: a, not_null: b}|both' \
        '{one_of: region}|values' '{drift: cents, max: lots}|a share' '{no_overlap: a}|two columns' '{holds: f(a, b)}|in quotes' 'region|each check'; do
        checks "${mistake%|*}"
        expect 2 check
        mentions err "line 6" "${mistake#*|}"
    done
}

test_every_format_and_no_values() {
    use_revenue sqlite
    checks '{range: cents, min: 0, name: no <refunds>}' '{not_null: sales}'
    local format
    for format in text markdown html junit json; do
        expect 1 check --format $format
        mentions out NORTH refunds
        expect 1 check --format $format --no-values
        lacks out NORTH
    done
    expect 1 check --format junit
    [[ $(xmllint --xpath 'concat(count(//testcase), count(//failure))' out) == 21 ]] || fail "the cases are wrong"
    ! sqlite3 .lockstep/ledger.db .dump | grep -q NORTH || fail "the ledger holds a row"
}

test_a_shadow_run_fails_a_check_though_the_results_agree() {
    use_engine sqlite
    # shellcheck disable=SC2016
    pair 'id int, cents int' 'key: id' 'on_difference: echo alert >>alerts'
    checks '{range: cents, min: 0, name: no refunds}' '{drift: cents, max: 1000}'
    both '(1, 5), (2, 7)'
    on_day 1 0 shadow --format json
    holds '.verdict == "equal" and [.checks[].status] == ["pass", "pass"]'
    both '(3, -1)'
    on_day 2 1 shadow --format json
    holds '.verdict == "fail" and .keys.changed == 0 and .checks[0].violations == 1 and .checks[1].drift > 0'
    on_day 3 1 shadow
    mentions out "FAIL: pair: 1 of 2 checks failed" "pair equals its rebuild"
    [[ $(<alerts) == alert ]] || fail "there was not just one alert"
    on_day 3 1 check
    on_day 3 0 history
    mentions out "no refunds"
    on_day 3 1 gate
    checks '{holds: nonsense}'
    on_day 4 2 shadow --format json
    holds '.verdict == "error" and .rows.rebuild == 3 and .checks[0].status == "error"'
}

test_a_test_runs_the_checks_after_every_run() {
    use_example revenue
    checks '{unique: [region, month]}' '{holds: sales > 0}' '{drift: cents, max: 0}'
    expect 0 test --depth quick
    checks '{range: sales, max: 3, name: few sales}'
    expect 1 test --format json
    holds '[.findings[].cause] == ["check fails"] and (.findings[0].error | contains("few sales"))'
    expect 1 test "$(jq -r '.findings[0].scenario' out)"
    mentions out 'Now the result fails the check "few sales"' "sales = 4"
    checks "{holds: '\"slaes\" > 0'}"
    expect 2 test
    mentions err "cannot run" "no such column: slaes"
    checks '{not_null: regoin}'
    expect 2 test
    mentions err "cannot run" "Did you mean region?"
}

main "$@"
