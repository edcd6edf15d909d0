#!/usr/bin/env bash
# Tables, columns and files with quotes, spaces and semicolons in their names, through every command.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

list_tests() {
    printf 'test_names_stay_names:%s\n' sqlite duckdb postgres
}

this_test on duckdb slow
this_test on postgres slow
test_names_stay_names() {
    # shellcheck disable=SC2016
    local folder='it'\''s; "a" $(touch ran) folder' tail='; DROP TABLE canary; --'
    mkdir "$folder"
    cd "$folder"
    use_engine "$1"
    local source="\"sale's \"\"log\"\"$tail\"" result="\"kept's \"\"sum\"\"$tail\"" id='"i d"' batch="\"b'$tail\""
    local region="\"re\"\"gion'$tail\"" cents="\"ce'nts\"\"$tail\"" job="job '$tail.sql" rebuild="re \"build$tail.sql"
    lines "set up;.sql" "CREATE TABLE $source ($id int NOT NULL, $batch int NOT NULL, $region text NOT NULL, $cents int NOT NULL);" \
        "CREATE TABLE $result ($region text PRIMARY KEY, $cents bigint);" 'CREATE TABLE canary (n int);'
    lines "$rebuild" "SELECT $region, sum($cents) AS $cents FROM $source GROUP BY 1"
    lines "$job" "BEGIN; DELETE FROM $result; INSERT INTO $result $(<"$rebuild"); COMMIT;"
    jq -n --arg sandbox "$1" --arg source "$source" --arg result "$result" --arg job "$job" --arg rebuild "$rebuild" --arg tail "$tail" '
        "re\"gion'\''\($tail)" as $region | {name: "na\"me'\''\($tail)", database: "${DATABASE_URL}", sandbox: $sandbox, setup: "set up;.sql",
        key: [$region], partition: $region, incremental: {run: $job, result: $result}, rebuild: {result: $rebuild},
        sources: {($source): {delivery: "append", key: ["i d"], batch: "b'\''\($tail)"}},
        checks: [{unique: [$region]}, {not_null: ["ce'\''nts\"\($tail)"]}, {drift: "ce'\''nts\"\($tail)", max: 100}]}' >lockstep.yml
    live <"set up;.sql"
    live "INSERT INTO $source VALUES (1, 1, 'north', 1250), (2, 2, 'so''uth', 2375), (3, 2, 'north', 411), (4, 3, 'west', 97);"
    live <"$job"

    expect 1 test --depth quick --format json
    holds '[.findings[].cause] == ["both sides count twice"]'
    expect 1 test "$(jq -r '.findings[0].scenario' out)"
    expect 0 shadow --metrics "me'trics$tail.prom"
    expect 0 check
    expect 0 lint
    expect 0 cost measure "$DATABASE_URL" "$result" --job "n'$tail" -- true true
    live "UPDATE $result SET $cents = $cents + CASE $region WHEN 'north' THEN 411 WHEN 'west' THEN 0 ELSE 2375 END;"
    expect 1 shadow --recheck 1 --wait 1ms --format json
    counts 0 0 0 2 0
    expect 1 explain --repair "re'pair$tail.sql" --format json
    holds '.causes[0] | .cause == "applied-twice" and .batch == "2"'
    live <"re'pair$tail.sql"
    expect 0 diff "$DATABASE_URL" "$result" "$rebuild" --strategy pushdown
    expect 1 gate
    mkdir new
    expect 0 init "$DATABASE_URL" "$result" --source "$source" --seed-rows 2 -f new/lockstep.yml
    cp "$job" new/job.sql
    cp "$rebuild" new/rebuild.sql
    expect 3 gate -f new/lockstep.yml
    live 'SELECT * FROM canary;'
    [[ -z $(find "$work" -name ran) ]] || fail "a name was run by a shell"
}

main "$@"
