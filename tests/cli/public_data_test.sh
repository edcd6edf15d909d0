#!/usr/bin/env bash
# Known answers on other people's data, which is not part of this repository.
# shellcheck disable=SC2154
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests needs:public_data unsanitized

# load FILE TABLE 'COLUMNS': into a.db and PostgreSQL. The sqlite3 shell would store NULL as empty text.
load() {
    on_postgres -c "CREATE TABLE $2 ($3)" -c "\\copy $2 FROM '$1' CSV HEADER"
    sqlite3 a.db "CREATE TABLE $2 ($3)" ".import --csv --skip 1 '$1' $2"
    sqlite3 a.db "SELECT printf('UPDATE $2 SET \"%w\" = NULL WHERE \"%w\" = '''';', name, name) FROM pragma_table_info('$2')" | sqlite3 a.db
}

# every_way OLD NEW 'COLUMNS' 'ROWS' 'COUNTS' OPTION...
every_way() {
    local old=$1 new=$2 rows=$4 expected=$5 first second
    rm -f a.db
    new_postgres
    load "$old" earlier "$3"
    load "$new" later "$3"
    shift 5
    for first in "$old" "sqlite:a.db earlier" "$pg earlier"; do
        for second in "$new" "sqlite:a.db later" "$pg later"; do
            set -f
            # shellcheck disable=SC2086
            expect 1 diff $first $second --format json "$@"
            # shellcheck disable=SC2086
            counts $expected
            holds "[.rows[]] == [$rows]"
        done
    done
}

test_gdp() {
    local files=("$public_data"/gdp/{2017-07-12,2018-01-14}.csv) type
    for type in numeric 'double precision'; do
        local columns="\"Country Name\" text, \"Country Code\" text, \"Year\" int, \"Value\" $type"
        every_way "${files[@]}" "$columns" 11542,11507 '26 61 0 3663 0' -k 'Country Code,Year'
        every_way "${files[@]}" "$columns" 11542,11507 '26 61 0 3311 352' -k 'Country Code,Year' --rel Value=1e-9
    done
}

test_sp500() {
    local columns
    columns=$(head -n 1 "$public_data/sp500/2023-10-18.csv" | tr -d '\r' | sed 's/^/"/; s/,/" text, "/g; s/$/" text/')
    every_way "$public_data"/sp500/{2023-10-18,2024-04-06}.csv "$columns" 503,503 '10 10 0 61 0' -k Symbol
    every_way "$public_data"/sp500/{2024-12-19,2025-07-12}.csv "$columns" 502,503 '9 8 0 16 0' -k Symbol
}

test_csv_spectrum_reads_as_its_json_says() {
    local file expected
    for file in "$public_data"/csv-spectrum/*.csv; do
        expected=$(jq -cS 'sort' "${file%.csv}.json")
        mapfile -t types < <(jq -r '.[0] | keys[] | "--type=\(.)=text"' "${file%.csv}.json")
        cp "$file" case.csv
        # Some copies of the *_crlf files have lost their carriage returns, which their JSON still has.
        [[ $file != *_crlf.csv ]] || grep -q $'\r' case.csv || sed -i 's/$/\r/' case.csv
        head -n 1 case.csv >header.csv
        expect 1 diff case.csv header.csv --format json "${types[@]}"
        [[ $(jq -cS '[.differences[].incremental[]] | sort' out) == "$expected" ]] || fail "$file is misread"
    done
}

test_sp500_snapshots_through_load() {
    use_example sectors
    ln -s "$public_data/sp500" snapshots
    expect 0 test snapshots.yml --format json
    holds '.comparisons == 8 and .hazards.move.runs > 0 and .hazards.delete.runs > 0'
    JOB=jobs/bug-old-sector.sql expect 1 test snapshots.yml --format json
    holds '.findings[0] | .hazards == ["move"] and .steps <= 5'
    JOB=jobs/bug-old-sector.sql expect 1 test "$(jq -r '.findings[0].scenario' out)"
}

main "$@"
