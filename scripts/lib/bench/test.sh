# shellcheck shell=bash disable=SC2034,SC2154  # the parts of scripts/bench share its variables
# `lockstep test`.

# time_test PROJECT_FILE: a default run of its sound job.
time_test() {
    local most=45
    grep -q '^sandbox: sqlite' "$1" && most=10
    grep -q '^ *command:' "$1" && most=60
    grep -q '^sandbox: files' "$1" && most=90
    grep -q '^ *dbt:' "$1" && most=120
    repeats=1 measure "$lockstep" test -f "$1" --state "$work/state" --format json
    jq -e '.verdict == "pass"' "$work/out" >/dev/null || die "$1 did not pass"
    report "test $(basename "$(dirname "$1")")" "$most s" "t <= $most"
}

# PIPELINES names a folder of more projects to time.
bench_test() {
    local project
    for project in scenarios/examples/{revenue,top-deals,segments,stock-triggers,events,orders,usage-command}/lockstep.yml \
        "${PIPELINES:-../shared/hard}"/*/lockstep.yml; do
        [[ ! -f $project ]] || time_test "$project"
    done
}

bench_files() {
    local project
    need_duckdb
    for project in scenarios/examples/duckdb-baskets/lockstep.yml "${FILE_PIPELINES:-../shared/next}"/{duckdb,files}/*/lockstep.yml; do
        [[ ! -f $project ]] || time_test "$project"
    done
}

# DBT_PROJECT names the project. A run's cost is what more runs add, so that starting is left out.
bench_dbt() {
    local project=$work/dbt warm runs
    local -A each
    command -v dbt >/dev/null || die "this benchmark needs dbt, with dbt-duckdb"
    cp -R "${DBT_PROJECT:-../shared/next/dbt/shop}" "$project"
    time_test "$project/lockstep.yml"
    echo 'steps: [run]' >"$project/short.yml"
    for warm in true false; do
        sed "s/dbt: {/&warm: $warm, /" "$project/lockstep.yml" >"$project/timed.yml"
        runs=$([[ $warm == true ]] && echo 20 || echo 2)
        echo "steps: [run$(printf ', insert, run%.0s' $(seq "$runs"))]" >"$project/long.yml"
        repeats=1 measure "$lockstep" test -f "$project/timed.yml" "$project/short.yml" --format json
        baseline=$seconds
        repeats=1 measure "$lockstep" test -f "$project/timed.yml" "$project/long.yml" --format json
        jq -e ".verdict == \"pass\" and .dbt.warm == $warm" "$work/out" >/dev/null || die "it did not pass with warm: $warm"
        each[$warm]=$(jq -n "($seconds - $baseline) / $runs / 2")
    done
    seconds=${each[true]} baseline=${each[false]}
    report "a run of dbt" "a tenth of the time" 't / b <= 0.1' "the plain program"
}

bench_warehouse() {
    local job
    start_bench_trino 0
    export SANDBOX_URL=$TEST_TRINO_URL/iceberg
    for job in scenarios/examples/iceberg-orders/jobs/*.sql; do
        JOB=jobs/${job##*/} repeats=1 measure "$lockstep" test -f scenarios/examples/iceberg-orders --state "$work/state" --format json
        jq -e --arg job "${job##*/}" '(.verdict == "fail") == ($job | startswith("bug-"))' "$work/out" >/dev/null || die "$job got the wrong verdict"
        report "${job##*/}" "600 s" 't <= 600'
        jq -r '"    \(.statements) statements"' "$work/out"
    done
    stop_trino
}

bench_results() {
    cp -R scenarios/examples/warehouse "$work/warehouse"
    sed '/^  stg_sales:/,/^  daily_revenue:/d' "$work/warehouse/lockstep.yml" >"$work/warehouse/one.yml"
    repeats=1 measure "$lockstep" test -f "$work/warehouse/one.yml" --format json
    jq -e '.verdict == "pass" and (.results | length) == 1' "$work/out" >/dev/null || die "one result did not pass"
    baseline=$seconds
    repeats=1 measure "$lockstep" test -f "$work/warehouse" --format json
    jq -e '.verdict == "pass" and (.results | length) == 5' "$work/out" >/dev/null || die "five results did not pass"
    report "test of five results" "1.5 times the time" 't / b <= 1.5' "one of them"
}

# play_histories PROGRAM EXAMPLE COUNT: releases differ in their histories, so `seconds` is for 1,000 comparisons.
play_histories() {
    measure "$1" test -f "scenarios/examples/$2/lockstep.yml" --state "$work/state" --format json --histories "$3"
    jq -e '.verdict == "pass"' "$work/out" >/dev/null || die "$2 did not pass $3 histories"
    seconds=$(jq "$seconds * 1000 / .comparisons" "$work/out")
}

bench_release() {
    local release=${RELEASE:-7152a79} name histories most
    mkdir "$work/release"
    git archive "$release" | tar -xC "$work/release"
    (cd "$work/release" && build build -Dtests=disabled)
    while read -r name histories most; do
        play_histories "$work/release/build/lockstep" "$name" "$histories"
        baseline=$seconds
        play_histories "$lockstep" "$name" "$histories"
        report "$name, 1,000 runs" "$most of the release's time" "t / b <= $most" "$release"
    done <<<$'revenue 500 0.6\ntop-deals 500 0.6\nsegments 500 0.6\nstock-triggers 500 0.6\nevents 60 0.4\norders 60 0.4'
}

load_rows() {
    awk -v rows="$1" 'BEGIN { print "sale_id,region,sold_on,cents"
        for (i = 1; i <= rows; i++) printf "%d,r%d,2025-%02d-%02d,%d\n", i, i % 7, 1 + i % 12, 1 + i % 28, 1 + i % 5000 }' >"$work/snapshot.csv"
    echo 'steps: [run, {load: {file: snapshot.csv}}, run]' >"$work/load.yml"
    measure "$lockstep" test "$work/load.yml" -f scenarios/examples/revenue/lockstep.yml --state "$work/state" --format json
    jq -e '.verdict == "pass"' "$work/out" >/dev/null || die "a load of $1 rows did not pass"
}

bench_large() {
    local columns
    columns=$(printf ', c%d int' {1..200})
    mkdir "$work/nullable"
    printf "CREATE TABLE %s (id integer PRIMARY KEY$columns, changed timestamp NOT NULL);\n" wide copy >"$work/nullable/schema.sql"
    echo "INSERT OR REPLACE INTO copy SELECT * FROM wide WHERE changed > (SELECT coalesce(max(changed), '') FROM copy);" >"$work/nullable/job.sql"
    printf '%s\n' 'sandbox: sqlite' 'setup: schema.sql' 'key: [id]' 'incremental: {run: job.sql, result: copy}' 'rebuild: {result: SELECT * FROM wide}' \
        'sources: {wide: {delivery: in_place, loaded_at: changed, never: [delete]}}' >"$work/nullable/lockstep.yml"
    # One process, so that its peak is the whole.
    repeats=1 measure "$lockstep" test -f "$work/nullable/lockstep.yml" --jobs 1 --format json
    jq -e '.verdict == "pass" and .hazards.null.status == "pass"' "$work/out" >/dev/null || die "the wide source did not pass"
    report "200 nullable columns" "256 MiB" 'm <= 256'
    load_rows 10000
    baseline=$seconds
    load_rows 100000
    report "load of 100,000 rows" "12 times the time" 't / b <= 12' "10,000 rows"
}

# scaled_project COLUMNS SOURCES CHECKS STEPS: a job that copies its sources, and a scenario of that many steps.
scaled_project() {
    local project=$work/scaled i sources=() steps=(insert run replay run correct run delete run move run)
    rm -rf "$project"
    mkdir "$project"
    for ((i = 1; i <= $2; i++)); do
        echo "CREATE TABLE s$i (id int PRIMARY KEY, day date NOT NULL, $(seq -s , -f 'c%.0f int NOT NULL' "$1"));"
        sources+=("s$i")
    done >"$project/schema.sql"
    printf 'SELECT * FROM %s UNION ALL\n' "${sources[@]}" | sed '$s/ UNION ALL//' >"$project/rebuild.sql"
    echo "CREATE TABLE kept AS SELECT * FROM s1;" >>"$project/schema.sql"
    echo "BEGIN; DELETE FROM kept; INSERT INTO kept $(<"$project/rebuild.sql"); COMMIT;" >"$project/job.sql"
    {
        printf '%s\n' 'sandbox: sqlite' 'setup: schema.sql' 'key: id' 'incremental: {run: job.sql, result: kept}' 'rebuild: {result: rebuild.sql}' sources:
        printf '  %s: {delivery: in_place, event_time: day}\n' "${sources[@]}"
        echo checks:
        seq -f '  - {holds: id <> -%.0f}' "$3"
    } >"$project/lockstep.yml"
    { echo steps: && for ((i = 0; i < $4; i++)); do echo "  - ${steps[i % 10]}"; done; } >"$project/steps.yml"
}

# time_scaled WHAT TIMES: one size that is usual, or that many times it.
time_scaled() {
    local -A size=([columns]=10 [sources]=2 [checks]=20 [steps]=100)
    local scenario=()
    size[$1]=$((${size[$1]} * $2))
    [[ $1 != steps ]] || scenario=("$work/scaled/steps.yml")
    scaled_project "${size[columns]}" "${size[sources]}" "${size[checks]}" "${size[steps]}"
    measure "$lockstep" test "${scenario[@]}" -f "$work/scaled" --format json
    jq -e '.verdict == "pass"' "$work/out" >/dev/null || die "the test with ${size[$1]} $1 did not pass"
}

bench_scale() {
    local what width
    for width in 40 400; do
        awk -v width=$width 'BEGIN { for (row = 0; row <= 100000; row++) for (i = 1; i <= width; i++) printf "%s%s", row ? row + i : "c" i, i < width ? "," : "\n" }' >"$work/wide.csv"
        sed '0~1000s/$/1/' "$work/wide.csv" >"$work/wide-changed.csv"
        baseline=${seconds:-0}
        measure "$lockstep" diff "$work/wide.csv" "$work/wide-changed.csv" -k c1 --ignore c2 --format json
        check_counts "0, 0, 0, 100, 0"
    done
    rm "$work"/wide*.csv
    report "diff, 10 times the columns" "15 times the time" 't / b <= 15' "the usual"
    for what in columns sources checks steps; do
        time_scaled $what 1
        baseline=$seconds
        time_scaled $what 10
        report "test, 10 times the $what" "15 times the time" 't / b <= 15' "the usual"
    done
}
