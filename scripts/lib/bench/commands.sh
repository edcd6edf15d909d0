# shellcheck shell=bash disable=SC2034,SC2154  # the parts of scripts/bench share its variables
# The ledger, `status`, `explain` and `check`.

# A real run's record is repeated, ten minutes apart, with a difference in every hundredth.
bench_ledger() {
    local project=$work/ledger runs=100000
    mkdir "$project"
    sqlite3 "$project/live.db" "CREATE TABLE kept AS SELECT value AS id, value % 24 AS month FROM generate_series(1, 1000);
        CREATE TABLE rebuilt AS SELECT * FROM kept"
    printf '%s\n' 'database: sqlite:live.db' 'key: id' 'partition: month' 'incremental: {result: kept}' 'rebuild: {result: rebuilt}' >"$project/lockstep.yml"
    "$lockstep" shadow "$project" --record "$work/equal.json" --state "$work/unused" >/dev/null
    sqlite3 "$project/live.db" "DELETE FROM kept WHERE id < 10"
    "$lockstep" shadow "$project" --record "$work/different.json" --state "$work/unused" >/dev/null || (($? == 1))
    jq -cs --argjson runs $runs '. as $kinds | now as $now | range($runs) as $i | $kinds[if $i % 100 == 99 then 1 else 0 end]
        | .id = ("0" * 32 + "\($i)")[-32:] | .at = ($now - 600 * $i | todate)' "$work/equal.json" "$work/different.json" |
        split -l 10000 --additional-suffix=.json - "$project/records-"
    "$lockstep" history import "$project"/records-*.json -f "$project" >/dev/null
    measure "$lockstep" history "$project" --format json
    jq -e ".shadow_runs == $runs" "$work/out" >/dev/null || die "history did not count $runs runs"
    report "history of $runs runs" "1 s" 't < 1'
    measure "$lockstep" gate "$project" --format json
    jq -e '.clean_runs == 99' "$work/out" >/dev/null || die "the gate did not count 99 clean runs"
    report "gate on $runs runs" "1 s" 't < 1'
}

# time_status WHAT RUNS: 200 copies of the project in $work/seed, after a test and that many real shadow runs in 90 days.
time_status() {
    local seed=$work/seed team=$work/team runs=$2 i now
    sqlite3 "$seed/live.db" <"$seed/schema.sql"
    "$lockstep" test "$seed" --histories 60 >/dev/null
    now=$(date +%s)
    for ((i = 1; i <= runs; i++)); do
        sqlite3 "$seed/live.db" "INSERT INTO visits VALUES ($i, 'day ' || ($i * 90 / $runs), $i, 2 * $i), (0, 'day 0', $i, 2 * $i + 1)" "$(<"$seed/job.sql")"
        LOCKSTEP_NOW=$(date -ud "@$((now - (runs - i) * 90 * 86400 / runs))" +%FT%TZ) "$lockstep" shadow "$seed" >/dev/null
    done
    for ((i = 0; i < 200; i++)); do
        mkdir -p "$team/group$((i % 10))"
        cp -R "$seed" "$team/group$((i % 10))/job$i"
    done
    measure "$lockstep" status "$team" --format html
    [[ $(grep -c '<figure>' "$work/out") == 200 ]] || die "the page does not have 200 timelines"
    report "status page, $1" "1 s" 't < 1'
    measure "$lockstep" status "$team" --format json
    jq -e "[.projects[] | select(.verdict == \"pass\" and .clean_runs == $runs)] | length == 200" "$work/out" >/dev/null ||
        die "status did not find 200 open gates"
    report "status, $1" "1 s" 't < 1'
}

# Each result gains a partition a day.
bench_status() {
    local seed=$work/seed i
    mkdir "$seed"
    cp tests/fixtures/open-gate-1/{*.sql,lockstep.yml} "$seed"
    time_status "1 result" 360
    rm -r "$work/team" "$seed"/{.lockstep,live.db}
    sed -i -E '/^(key|partition|incremental|rebuild):/d' "$seed/lockstep.yml"
    printf '%s\n' 'incremental: {run: job.sql}' results: '  latest: {key: id, partition: month, rebuild: rebuild.sql}' >>"$seed/lockstep.yml"
    for i in 2 3 4 5; do
        echo "CREATE TABLE copy$i (id int PRIMARY KEY, month text, pages int);" >>"$seed/schema.sql"
        echo "; INSERT OR REPLACE INTO copy$i SELECT * FROM latest" >>"$seed/job.sql"
        echo "  copy$i: {key: id, partition: month, rebuild: rebuild.sql}" >>"$seed/lockstep.yml"
    done
    time_status "5 results" 90
    rm -r "$work/team" "$seed"
}

# trace_batch ENGINE URL CLIENT...: a million rows in 1,000 batches, of which the 812th was applied twice.
trace_batch() {
    local project=$work/trace-$1 totals='SELECT region, month, sum(cents) AS cents, count(*) AS sales FROM' queries
    mkdir "$project"
    "${@:3}" <<<"CREATE TABLE sales AS WITH RECURSIVE n (i) AS (SELECT CAST(0 AS bigint) UNION ALL SELECT i + 1 FROM n WHERE i < 999999)
            SELECT i AS id, i / 1000 + 1 AS batch_id, i * i % 1000003 % 500 AS region, i * i % 999983 % 24 AS month, i * i % 99991 AS cents FROM n;
        CREATE TABLE revenue AS $totals (SELECT * FROM sales UNION ALL SELECT * FROM sales WHERE batch_id = 812) s GROUP BY 1, 2; ANALYZE;"
    echo "$totals sales GROUP BY 1, 2" >"$project/rebuild.sql"
    printf '%s\n' "database: $2" 'key: [region, month]' 'incremental: {result: revenue}' 'rebuild: {result: rebuild.sql}' \
        'sources: {sales: {delivery: append, key: [id], batch: batch_id}}' >"$project/lockstep.yml"
    measure "$lockstep" diff "$2" revenue "$project/rebuild.sql" -k region,month
    baseline=$seconds
    measure "$lockstep" explain "$project" --format json
    jq -e '[.causes[] | [.cause, .batch]] == [["applied-twice", "812"]] and .unexplained == 0' "$work/out" >/dev/null || die "batch 812 was not named"
    queries=$(jq .stats.rebuild_queries "$work/out")
    report "one batch, $1" "25 rebuild queries; it took $queries" "$queries <= 25" diff
}

bench_explain() {
    trace_batch SQLite "sqlite:$work/trace.db" sqlite3 "$work/trace.db"
    need_postgres
    trace_batch PostgreSQL "$url" psql -Xq -v ON_ERROR_STOP=1 "$url"
    generate incremental incremental
    generate rebuild rebuild
    diff_files incremental rebuild
    baseline=$seconds
    measure "$lockstep" explain "$work/incremental.csv" "$work/rebuild.csv" -k order_id --format json
    standard_counts "$rows"
    report "shapes of the CSV pair" "twice the time of diff" 't <= 2 * b' diff
}

# Half the standard table, and 200 checks that pass: ranges and conditions.
bench_check() {
    local i
    load_table checked rebuild $((rows / 2))
    printf '%s\n' "database: $url" 'incremental: {result: checked}' 'checks:' >"$work/checks.yml"
    for ((i = 1; i <= 50; i++)); do
        printf '  - %s\n' "{range: quantity, min: -$i}" "{holds: customer_id + $i > 0}" "{holds: order_id <> -$i OR amount > 0}" \
            "{range: order_date, min: $((1900 + i))-01-01}" >>"$work/checks.yml"
        printf 'SELECT count(*) FROM checked WHERE %s;\n' "quantity < -$i" "NOT (customer_id + $i > 0)" "NOT (order_id <> -$i OR amount > 0)" \
            "order_date < '$((1900 + i))-01-01'"
    done >"$work/each.sql"
    repeats=1 measure psql -XAt "$url" -f "$work/each.sql"
    [[ $(sort "$work/out" | uniq -c | xargs) == "200 0" ]] || die "the plain queries found violations"
    baseline=$seconds
    measure "$lockstep" check -f "$work/checks.yml" --format json
    jq -e '.verdict == "pass" and .scans == 1 and (.checks | length) == 200' "$work/out" >/dev/null || die "the checks did not pass in one scan"
    report "200 checks" "3 times as fast" 'b / t >= 3' "a query each"
}
