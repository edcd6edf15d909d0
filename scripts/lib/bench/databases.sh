# shellcheck shell=bash disable=SC2034,SC2154  # the parts of scripts/bench share its variables
# Comparing tables, streamed and pushed down.

bench_postgres() {
    load_table incremental incremental
    load_table rebuild rebuild
    # shellcheck disable=SC2016
    measure sh -c 'for t in incremental rebuild; do psql -X "$0" -c "COPY $t TO STDOUT" >/dev/null & done; wait' "$url"
    baseline=$seconds
    measure "$lockstep" diff "$url" incremental rebuild -k order_id --strategy stream --format json
    standard_counts "$rows"
    report "two PostgreSQL tables" "no slower" 't <= b' "COPY of both at once"
    baseline=$seconds
    measure "$lockstep" diff "odbc:Driver=PostgreSQL Unicode;Servername=$TEST_PG_SOCKET;Database=postgres;Uid=postgres" incremental rebuild \
        -k order_id --format json
    standard_counts "$rows"
    report "the same through ODBC" "2.5 times the time, in 128 MiB" 't / b <= 2.5 && m <= 128' "the native connector"
}

# A tenth of the standard pair, since the driver holds each result in memory.
bench_mariadb() {
    local side client
    start_mariadb
    client=(mariadb --no-defaults -S "$TEST_MARIADB_SOCKET" -u root --local-infile)
    "${client[@]}" -e 'CREATE DATABASE bench'
    for side in incremental rebuild; do
        generate "small_$side" $side 0 $((rows / 10))
        "${client[@]}" bench -e "CREATE TABLE $side (order_id bigint, customer_id int, region text, order_date date, quantity int,
            amount decimal(12, 2), status text, updated_at datetime);
            LOAD DATA LOCAL INFILE '$work/small_$side.csv' INTO TABLE $side FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' IGNORE 1 LINES"
    done
    # shellcheck disable=SC2016
    measure sh -c 'for t in incremental rebuild; do "$@" --quick bench -e "SELECT * FROM $t" >/dev/null & done; wait' - "${client[@]}"
    baseline=$seconds
    measure "$lockstep" diff "odbc:Driver=MariaDB Unicode;Socket=$TEST_MARIADB_SOCKET;User=root;Database=bench" incremental rebuild \
        -k order_id --format json
    standard_counts $((rows / 10))
    report "two MariaDB tables, $((rows / 10)) rows" "128 MiB" 'm <= 128' "its own client"
}

# push_down TABLE WORK TIMES PERCENT SCANS: against `rebuild`, with those targets.
push_down() {
    local rows_read="SELECT pg_sleep(1); SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 'rebuild'" before scans share
    before=$(psql -XAt "$url" -c "$rows_read" | xargs)
    measure "$lockstep" diff "$url" "$1" rebuild -k order_id --strategy pushdown --format json
    scans=$((($(psql -XAt "$url" -c "$rows_read" | xargs) - before) / rows / repeats))
    share=$(jq ".stats.bytes_read / $streamed_bytes * 10000 | round / 100" "$work/out")
    report "$2" "$3 times the time, $4% of the bytes (took $share%), $5 scans (took $scans)" \
        "t / b <= $3 && $share <= $4 && $scans <= $5" "plain md5 sums"
}

bench_pushdown() {
    load_table incremental incremental
    load_table rebuild rebuild
    load_table same rebuild
    streamed_bytes=$("$lockstep" diff "$url" same rebuild -k order_id --strategy stream --format json | jq .stats.bytes_read)
    # shellcheck disable=SC2016
    measure sh -c 'for t in same rebuild; do psql -X "$0" -c "$1 FROM $t t" >/dev/null & done; wait' "$url" \
        "SELECT count(*), sum(('x' || substr(md5(t::text), 1, 16))::bit(64)::bigint)"
    baseline=$seconds
    push_down same "pushdown, equal" 1.1 0.1 1
    check_counts "0, 0, 0, 0, 0"
    push_down incremental "pushdown, different" 1.1 10 2
    standard_counts "$rows"
}

# leave_rows COMMAND TABLE PERCENT: streams it and then pushes it down, against `rebuild`, with that target for the bytes.
leave_rows() {
    local project=$work/live.yml streamed share
    printf '%s\n' "database: $url" 'key: order_id' 'partition: order_date' "incremental: {result: $2}" 'rebuild: {result: rebuild}' >"$project"
    repeats=1 measure "$lockstep" "$1" -f "$project" --strategy stream --format json
    baseline=$seconds
    streamed=$(jq .stats.bytes_read "$work/out")
    jq '[.keys, .rows, .agreed.rows, .causes]' "$work/out" >"$work/streamed"
    repeats=1 measure "$lockstep" "$1" -f "$project" --strategy pushdown --format json
    jq -e "[.keys, .rows, .agreed.rows, .causes] == $(<"$work/streamed")" "$work/out" >/dev/null || die "$1 of $2 depends on the strategy"
    share=$(jq ".stats.bytes_read / $streamed * 1e5 | round / 1000" "$work/out")
    report "$1 of $2" "$3% of the bytes (took $share%)" "$share <= $3" streaming
}

bench_live() {
    load_table incremental incremental
    load_table rebuild rebuild
    load_table same rebuild
    leave_rows shadow same 0.1
    leave_rows shadow incremental 10
    standard_counts "$rows"
    leave_rows explain incremental 10
    standard_counts "$rows"
}

# A tenth of the standard pair, through a relay that grows slower until pushdown wins.
bench_link() {
    local megabits relay strategy
    local -A took
    load_table small_incremental incremental $((rows / 10))
    load_table small_rebuild rebuild $((rows / 10))
    for megabits in 1000 400 200 100 50 25; do
        rm -f "$work/.s.PGSQL.5432"
        build/bench/throttle "$work/.s.PGSQL.5432" "$TEST_PG_SOCKET/.s.PGSQL.5432" $megabits &
        relay=$!
        until [[ -S $work/.s.PGSQL.5432 ]]; do sleep 0.1; done
        for strategy in stream pushdown; do
            repeats=1 measure "$lockstep" diff "${url/$TEST_PG_SOCKET/$work}" small_incremental small_rebuild -k order_id --strategy $strategy --format json
            standard_counts $((rows / 10))
            took[$strategy]=$seconds
            [[ $strategy == pushdown ]] || streamed_bytes=$(jq .stats.bytes_read "$work/out")
        done
        kill $relay
        printf '%4d Mbit/s: stream %6.2f s, pushdown %6.2f s\n' $megabits "${took[stream]}" "${took[pushdown]}"
        awk "BEGIN { if (${took[pushdown]} >= ${took[stream]}) exit 1
            printf \"pushdown wins below about %d Mbit/s\\n\", $streamed_bytes * 8 / 1e6 / ${took[pushdown]} }" && return
    done
    echo "pushdown did not win at any of these speeds"
}

# A query that drops, repeats and changes some rows. Each fault is in other orders, so Trino can count them.
faulty_lineitem() {
    echo "SELECT orderkey, partkey, quantity + if(orderkey % 4001 = 3, 1, 0) AS quantity, suppkey, linenumber, extendedprice, discount, tax,
        returnflag, linestatus, shipdate, commitdate, receiptdate, shipinstruct, shipmode, comment
        FROM lineitem, UNNEST(repeat(0, CASE orderkey % 4001 WHEN 1 THEN 0 WHEN 2 THEN 2 ELSE 1 END)) copies (copy)"
}

# report_lineitem WORK SCHEMA: checks the counts in $work/out against Trino's own.
report_lineitem() {
    local expected
    expected=$(scripts/trino-sql <<<"SELECT count(*), count_if(orderkey % 4001 = 1), 0, count_if(orderkey % 4001 = 2),
        count_if(orderkey % 4001 = 3), 0 FROM tpch.$2.lineitem")
    jq -e "[.rows.rebuild, .keys[]] == [${expected//|/, }]" "$work/out" >/dev/null || die "lockstep did not count $expected"
    report "$1" "128 MiB" 'm <= 128'
    jq -r '"    \(.stats.strategy): \(.rows.rebuild) rows; \(.keys.missing) missing, \(.keys.duplicated) duplicated, \(.keys.changed) changed; "
        + "\(.stats.bytes_read / 1048576 | floor) MiB received"' "$work/out"
}

# TRINO_WORKERS=2 puts that many workers beside the coordinator.
bench_trino() {
    local workers=${TRINO_WORKERS:-0} strategy
    start_bench_trino "$workers"
    for strategy in stream pushdown; do
        repeats=1 measure "$lockstep" diff "$TEST_TRINO_URL/tpch/sf1" "$(faulty_lineitem)" lineitem -k orderkey,linenumber \
            --strategy $strategy --format json
        report_lineitem "$strategy, $workers workers" sf1
    done
    stop_trino
}

bench_cluster() {
    start_bench_trino 2
    faulty_lineitem >"$work/faulty.sql"
    printf '%s\n' "database: $TEST_TRINO_URL/tpch/sf10" 'key: [orderkey, linenumber]' 'partition: shipdate' 'incremental: {result: faulty.sql}' \
        'rebuild: {result: lineitem}' 'sources: {lineitem: {delivery: append, key: [orderkey, linenumber]}}' >"$work/cluster.yml"
    repeats=1 measure "$lockstep" shadow -f "$work/cluster.yml" --skip-sources --format json
    report_lineitem "shadow, 2 workers" sf10
    stop_trino
}
