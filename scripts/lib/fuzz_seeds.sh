# shellcheck shell=bash
# The first inputs of each fuzzer. seed_TARGET writes them into the folder `corpus`.
# shellcheck disable=SC2154,SC2016  # scripts/fuzz sets corpus; SQL has dollars

# copy_files: those that standard input names.
copy_files() {
    local file
    while read -r file; do
        cp "$file" "$corpus/${file//\//-}"
    done
}

# spread: an input for each line.
spread() {
    awk -v folder="$corpus" '{ file = folder "/seed-" NR; printf "%s", $0 >file; close(file) }'
}

# add_input NAME LINE...
add_input() {
    printf '%s\n' "${@:2}" >"$corpus/$1"
}

seed_csv() {
    find scenarios -name '*.csv' | copy_files
}

seed_records() {
    seed_csv
}

# For each of the fuzzer's types, a row with a cell of its size and a NULL.
seed_binary_copy() {
    local type=0 cell
    for cell in '\1\1' '\2ab' '\4abcd' '\10abcdefgh' '\4abcd' '\10abcdefgh' '\4\0\0ab' '\10\0\1abcdef' '\10\177\377abcdef' \
        '\14\0\2\0\0\100\0\0\2\0\7\23\210' '\3abc'; do
        # shellcheck disable=SC2059  # the escapes are meant
        printf "\\$(printf %o $type)\\0\\2\\0\\0\\0$cell\\377\\377\\377\\377" >"$corpus/seed-$type"
        type=$((type + 1))
    done
}

seed_sql() {
    find scenarios -name '*.sql' | copy_files
}

seed_pasted_sql() {
    seed_sql
    add_input macros '{% macro recent(column, days=3) %}{{ column }} > now() - interval '\''{{ days }} days'\''{% endmacro %}' \
        '{% set parts = ["a", "b"] %}SELECT {% for p in parts %}{{ p | upper }}{{ ", " if not loop.last }}{% endfor %}' \
        'FROM {{ ref("t") }} {%- if is_incremental() %} WHERE {{ recent("at", var("days", 2) + 1) }} {% endif %}'
}

seed_numbers() {
    grep -hoE '"[^"\\]*[0-9][^"\\]*"' tests/common/value_test.c | tr -d '"' | sort -u | spread
}

seed_dates() {
    seed_numbers
}

seed_json_fields() {
    add_input seed '{"id": 1.0e3, "a\u00e9": [null, {"b": "\n"}], "id": true}'
}

seed_urls() {
    grep -rhoE '(postgresql://|trino://|odbc:|sqlite:)[^` ]+' docs README.md | sort -u | spread
}

seed_scenario() {
    find scenarios/library -name '*.yml' | copy_files
}

seed_project() {
    local name
    find scenarios -name lockstep.yml | copy_files
    for name in one several; do
        add_input $name "$(sed 's/common.yml/1.yml/' tests/fixtures/shop/$name.yml)" $'\f'"$(<tests/fixtures/shop/common.yml)"
    done
}

seed_dbt_manifest() {
    copy_files <<<tests/fixtures/dbt/manifest.json
}

seed_dbt_profile() {
    add_input block 'shop:' '  target: live' '  outputs:' '    live: &live {type: postgres, port: 5432, schema: prod}' '    tests:' \
        '      <<: *live' "      password: \"{{ env_var('SECRET') }}\"" '      key: |' '        a: b' '      empty:'
    add_input flow 'shop: {outputs: {tests: {type: trino, "a b": [x, {y: 1}, ~], threads: 8, dataset: d, on: true}}}'
}

seed_warehouse_guard() {
    grep -oE '"[A-Z][^"\\]* [^"\\]*"' tests/connectors/guard_test.c | tr -d '"' | sed -E 's/sales|totals/t/g' | sort -u | spread
}

seed_listing() {
    add_input values '*/n=[12]/*.csv' day=2025-01-01/n=1/a.csv 'day=a%2Fb/n=__HIVE_DEFAULT_PARTITION__/a.csv' _SUCCESS day=1/.a.crc
    add_input depths '**/b/**/?.parquet' a/b/c.parquet b/b/b/d.parquet e.jsonl
    add_input tables 'data/*' data/a.parquet metadata/1.metadata.json _delta_log/0.json
}

seed_parquet_footer() {
    printf '\x8c\x11\x1c\x3c\0\0\0\x7c\x12\x1c\x3c\0\0\0\x15\x06\x25\x02\x18x' >"$corpus/footer"
    printf 'PAR1\x15\x06\x25\x02\x18\x05\0\0\0PAR1' >"$corpus/file"
}

seed_conversation() {
    add_input simple 2 '<ZI' '>QBEGIN; INSERT INTO t VALUES (1); COMMIT; DELETE FROM t; END|' '<CBEGIN|' '<CINSERT 0 1|' '<CCOMMIT|' '<ZI' \
        '<CDELETE 1|' '<CROLLBACK|' '<CPREPARE TRANSACTION|' '<ZI' '>X'
    add_input extended 1 '<ZI' '>Ps|COPY t FROM STDIN|||' '>B|s|' '>E|||||' '<G|||' '>d1' '>c' '>S' '<CCOMMIT|' '<CCOPY 1|' '<ZT' '>F' '<V' '<ZI'
    add_input inside 2 '<ZI' '>QDO $$ BEGIN CALL p(); COMMIT AND CHAIN; END $$ LANGUAGE plpgsql|' '<V' '<ZI' '<NSNOTICE|CLS001||' \
        '<ESERROR|CLS002||' '<ZI' '}Q|||' '{Z'
}

# trino_type NAME [ARGUMENTS]
trino_type() {
    printf '{"rawType":"%s","arguments":[%s]}' "$1" "${2:-}"
}

# trino_pages NAME TYPE CELL: a query of one column, answered twice, since it is described first.
trino_pages() {
    local columns='"columns":[{"name":"c","type":"t","typeSignature":'$2'}]' next='"nextUri":"http://trino.invalid:8080/1"'
    local first='{"id":"q",'$next,$columns',"data":[['$3'],[null]]}'
    local last='{"id":"q",'$columns',"updateCount":1,"stats":{"state":"FINISHED"}}'
    add_input "$1" "[$first,$last,$first,$last]"
}

seed_trino_replies() {
    local type cell text number
    while IFS='|' read -r type cell; do
        trino_pages "${type// /-}" "$(trino_type "$type")" "$cell"
        trino_pages "${type// /-}-array" "$(trino_type array '{"value":'"$(trino_type "$type")}")" "[$cell,null]"
    done <<'CELLS'
boolean|true
decimal|"-1.50"
double|1.5e-7
varchar|"a\"\n\u00e9"
varbinary|"AP8="
json|"{\"a\": 1.0}"
date|"-0001-01-01"
timestamp with time zone|"+10000-01-01 00:00:00.123 UTC"
time with time zone|"01:02:03.4+05:30"
CELLS
    text=$(trino_type varchar) number=$(trino_type real)
    trino_pages map "$(trino_type map "{\"value\":$text},{\"value\":$number}")" '{"a":0.1,"b":"NaN"}'
    trino_pages row "$(trino_type row "{\"value\":{\"typeSignature\":$text}},{\"value\":{\"typeSignature\":$number}}")" '["a",1]'
    add_input failure '[{"id":"q","error":{"message":"no","errorName":"X","errorType":"USER_ERROR"}}]'
}

# Real records, so that they keep up with the program: of the first release, and of four days of tests/fixtures/shop.
seed_ledger() (
    local lockstep=$PWD/build-fuzz/lockstep project day options
    add_input first-release "[$(sed 's/"revenue"/"one"/' tests/fixtures/ledger-1/record.json)]"
    corpus=$PWD/$corpus
    rm -rf build-fuzz/shop
    cp -R tests/fixtures/shop build-fuzz
    cd build-fuzz/shop || exit
    for project in one several; do
        rm -f live.db
        sqlite3 live.db <schema.sql
        export LOCKSTEP_NOW=2025-06-01T00:00:00Z
        "$lockstep" test -f $project.yml --depth quick --jobs 1 >/dev/null
        for day in 1 2 3 4; do
            LOCKSTEP_NOW=2025-06-0${day}T03:00:00Z options=()
            sqlite3 live.db "INSERT INTO visits VALUES ($day / 2, '2025-0$day', $day, $day)"
            ((day == 1)) || sqlite3 live.db <job.sql # so the first run differs
            ((day < 4)) || options=(--rotate 2)
            "$lockstep" shadow -f $project.yml "${options[@]}" >/dev/null || (($? == 1 && day == 1))
        done
        # The quick test is passed off as a whole one, so that the gate can open.
        sqlite3 .lockstep/ledger.db "SELECT json_group_array(json_replace(record, '$.partial', NULL)) FROM runs WHERE project = '$project'" \
            >"$corpus/$project"
    done
)
