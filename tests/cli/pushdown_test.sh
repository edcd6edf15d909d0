#!/usr/bin/env bash
# `--strategy pushdown` gives the report that streaming does, from less.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

list_tests() {
    compgen -A function test_ | grep -v '_on$'
    printf '%s\n' test_seeded_tables_give_the_same_report_on:{postgres,trino,file} \
        test_{cells_do_not_run_together,most_buckets_differ,a_query_that_changes_is_streamed,an_error_after_rows,many_buckets_differ,equal_sides_in_one_engine_send_a_few_rows}_on:{postgres,trino}
}

# same_report STATUS PUSHED ARGUMENT...: PUSHED lists the sides that must have been pushed down.
same_report() {
    expect "$1" diff "${@:3}" --strategy stream --format json --limit 1000
    mv out streamed.json
    expect "$1" diff "${@:3}" --strategy pushdown --format json --limit 1000
    holds "(.stats.pushed_down | join(\" \")) == \"$2\" and (.stats.strategy == \"pushdown\") == (\"$2\" != \"\")"
    # The engine's own spelling is not seen, so more columns may be called inferred.
    holds "$(jq -c .inferred streamed.json) - .inferred == []"
    local shared='del(.stats, .warnings, .inferred) | .hints |= map(select(startswith("Some cells of") | not))'
    diff <(jq "$shared" streamed.json) <(jq "$shared" out) || fail "the reports differ: ${*:3}"
}

columns='id bigint, name varchar, amount decimal(38, 4), whole decimal(38, 0), ratio double precision, small real, day date,
    moment timestamp(6), instant timestamp(6) with time zone, clock time(6), flag boolean, tag uuid, code char(3), data varbinary'

# seeded_rows SEED CHANGES: an INSERT's rows, drawn from awkward values. With CHANGES, some are dropped, repeated or
# altered, and some swap a value with the row before.
seeded_rows() {
    awk -v seed="$1" -v changes="$2" -v q="'" -v columns="$columns" '
        function random(bound) { state = state * 48271 % 2147483647; return state % bound }
        function literal(column, text) {
            if (text == "~") return "NULL"
            return column == count ? "X" q text q : sprintf("CAST(%s%s%s AS %s)", q, text, q, type[column]) }
        function emit(row,    column, text) {
            for (column = 1; column <= count; column++) text = text (column > 1 ? ", " : "") literal(column, cell[row, column])
            printf "%s(%s)\n", emitted++ ? "," : "", text }
        function draw(column,    values) { return values[1 + random(split(pool[column], values, "|"))] }
        BEGIN {
            gsub(/, 4/, ";4", columns); gsub(/, 0/, ";0", columns); count = split(columns, type, /,[ \n]+/)
            for (i = 1; i <= count; i++) { sub(/^[a-z]+ /, "", type[i]); sub(/;/, ",", type[i]) }
            pool[1] = "~|0|1|-1|1021|4294967296|9007199254740993|-9223372036854775808|9223372036854775807|2|3|4|5|6|7|8|9|10|11|12"
            pool[2] = "~||NULL|-1,|0,|1,a|a|a,|,| padded |😀 é " q q "x" q q "; --|tab\there\nline\r\nback\\slash \"q\" \\N|007"
            pool[3] = "~|0|5.25|-5.25|0.0001|-0.5|100|1234567890123456789012345678901234.5678"
            pool[4] = "~|0|100|-99999999999999999999999999999999999999"
            pool[5] = "~|0|-0|0.1|0.30000000000000004|1e23|1.7976931348623157e308|5e-324|NaN|Infinity|-Infinity|100"
            pool[6] = "~|-0|0.1|16777216|3.4028235e38|NaN|-Infinity"
            pool[7] = "~|0001-01-01|9999-12-31|2024-02-29|1970-01-01"
            pool[8] = "~|0001-01-01 00:00:00|9999-12-31 23:59:59.999999|2025-03-04 10:30:00.25|2025-03-10 00:00:00|1969-12-31 23:59:50"
            pool[9] = "~|2025-11-02 01:30:00 -04:00|2025-11-02 01:30:00 -05:00|2025-03-04 05:30:00 +05:30|2025-03-04 10:30:00.000001 +00:00"
            pool[10] = "~|00:00:00|10:30:00.5|23:59:59.999999"
            pool[11] = "~|true|false"
            pool[12] = "~|123E4567-E89B-12D3-A456-426614174000|00000000-0000-0000-0000-000000000000"
            pool[13] = "~||a|é b"
            pool[14] = "~||00ff5c|2c0a"
            state = seed * 7919
            for (row = 1; row <= 60; row++) for (column = 1; column <= count; column++) cell[row, column] = draw(column)
            for (row = 60; row > 0; row--) {
                fate = changes ? random(25) : 9; column = 1 + random(count)
                if (fate == 0) cell[row, column] = draw(column)
                if (fate == 1 && row > 1) { kept = cell[row, column]; cell[row, column] = cell[row - 1, column]; cell[row - 1, column] = kept }
                if (fate != 2) emit(row)
                if (fate == 3 || row % 20 == 0) emit(row)
            } }'
}

# load ENGINE TABLE SEED CHANGES
load() {
    local sql
    sql="CREATE TABLE $2 ($columns);"$'\n'"INSERT INTO $2 VALUES $(seeded_rows "$3" "$4");"
    if [[ $1 == trino ]]; then
        on_trino <<<"$sql"
    else
        sed -E "s/varbinary/bytea/; s/X'([0-9a-f]*)'\)\$/'\\\\x\\1')/; s/X'([0-9a-f]*)'\);\$/'\\\\x\\1');/" <<<"$sql" | on_postgres
    fi
}

# SEEDS sets other seeds.
this_test on postgres slow threaded
this_test on trino very_slow
test_seeded_tables_give_the_same_report_on() {
    local seed changes other pushed='incremental rebuild' keys=(id name 'id,name' 'ratio,small' 'amount,instant,data' 'day,clock,flag,tag,code') seeds=6
    [[ $1 != trino ]] || seeds=2
    new_postgres
    on_postgres -c "ALTER DATABASE $pg_name SET TimeZone = 'America/New_York'" -c "ALTER DATABASE $pg_name SET DateStyle = German"
    [[ $1 != trino ]] || new_trino
    for seed in ${SEEDS:-$(seq $seeds)}; do
        load postgres "kept$seed" "$seed" 0
        for changes in 0 1; do
            other=("$pg" "rebuilt$seed$changes")
            load "${1/file/postgres}" "${other[1]}" "$seed" $changes
            [[ $1 != trino ]] || other[0]=$trino
            if [[ $1 == file ]]; then
                PGDATESTYLE=ISO on_postgres -c "\\copy ${other[1]} TO rebuilt.csv CSV HEADER"
                other=(rebuilt.csv) pushed=incremental
            fi
            same_report $changes "$pushed" "$pg" "kept$seed" "${other[@]}" -k "${keys[(seed - 1) % ${#keys[@]}]}"
            ((changes)) || holds '.warnings == []'
        done
        same_report 1 "$pushed" "$pg" "kept$seed" "${other[@]}"
    done
}

this_test on trino slow
test_cells_do_not_run_together_on() {
    use_engine "$1"
    local pair select='SELECT 1 AS id, CAST(a AS varchar) AS a, CAST(b AS varchar) AS b, CAST(c AS int) AS c, CAST(d AS int) AS d FROM'
    for pair in "'ab', 'c', 1, 1|'a', 'bc', 1, 1" "NULL, '', 1, 1|'', NULL, 1, 1" "'1,a', '', 1, 1|'', 'a,0,', 1, 1" \
        "'a', 'b', 11, 1|'a', 'b', 1, 11" "'a', 'b', NULL, 1|'a', 'b', 1, NULL" "'a', 'b', 1, 2), ('c', 'd', 3, 4|'a', 'b', 3, 2), ('c', 'd', 1, 4"; do
        expect 1 diff "$DATABASE_URL" "$select (VALUES (${pair%|*})) t (a, b, c, d)" "$select (VALUES (${pair#*|})) t (a, b, c, d)" \
            -k id --strategy pushdown --format json
        holds '.keys.changed == 1 and .stats.strategy == "pushdown"'
    done
}

test_a_side_with_no_common_text_is_streamed_and_says_why() {
    use_engine postgres
    live "CREATE TYPE point2 AS (x int, y int);
        CREATE TABLE kept AS SELECT i AS id, 'Name ' || i AS name, i / 4.0 AS price, jsonb_build_object('n', i) AS doc, ARRAY[i] AS list,
            (CASE WHEN i % 2 = 0 THEN ROW(NULL, NULL)::point2 END) AS place, repeat('é', CASE i WHEN 5 THEN 524288 ELSE 1 END) AS long FROM $(numbers 300);
        CREATE TABLE rebuilt AS TABLE kept; UPDATE rebuilt SET doc = '{\"n\": 1.0}', name = ' NAME 1' WHERE id = 1;
        UPDATE rebuilt SET price = price + 0.001 WHERE id = 2; UPDATE rebuilt SET place = ROW(NULL, NULL) WHERE id = 3;"
    same_report 1 'incremental rebuild' "$pg" kept rebuilt -k id
    counts 0 0 0 3 0
    same_report 0 'incremental rebuild' "$pg" kept rebuilt -k id --trim --ignore-case --abs price=0.01 --ignore place
    counts 0 0 0 0 1
    same_report 1 '' "$pg" kept rebuilt -k name --ignore-case
    mentions err "the rebuild side was streamed: name is in the key"
    same_report 1 incremental "$pg" kept 'SELECT id, price::float8 FROM rebuilt' -k id --columns price
    mentions err "the two types of price have no exact common text"
    same_report 0 '' "$pg" kept 'SELECT id::text FROM rebuilt' --columns id
    mentions err "id is compared as auto"
    on_postgres -c '\copy rebuilt TO rebuilt.csv CSV HEADER'
    same_report 1 '' rebuilt.csv "$pg" kept -k id
    mentions err "doc is compared as json"
    same_report 1 rebuild rebuilt.csv "$pg" kept -k id --ignore doc
    same_report 0 '' rebuilt.csv rebuilt.csv
    mentions err "a file has no engine"
}

test_a_file_s_cell_that_no_column_could_hold_is_different() {
    use_engine postgres
    live "CREATE TABLE kept (id int, ratio float8, day date); INSERT INTO kept VALUES (1, 9007199254740992, NULL), (2, NULL, NULL), (15, 0.1, 'infinity');"
    lines rebuilt.csv id,ratio,day 1,9007199254740993, '2,"",' 15,0.10000000000000001,infinity 1.5,, x,,
    same_report 1 incremental "$pg" kept rebuilt.csv -k id
    counts 2 0 0 2 0
}

test_wide_tables_and_repeated_names() {
    use_engine postgres
    local list
    list=$(seq 1200 | sed "s/.*/'v' || i AS \"c&\"/" | paste -sd,)
    same_report 1 'incremental rebuild' "$pg" "SELECT i, 1 AS x, 2 AS x, $list FROM $(numbers 100)" \
        "SELECT $list, i FROM $(numbers 100) WHERE i <> 7 -- the end" -k i --ignore x
    counts 0 1 0 0 0
}

test_most_buckets_differ_on() {
    use_engine "$1"
    same_report 1 '' "$DATABASE_URL" "SELECT i, i AS n FROM $(numbers 3000)" "SELECT i, i + i % 4 AS n FROM $(numbers 3000)" -k i
    mentions err "most rows are in buckets that differ"
    (echo i,n && seq 3000 | sed 's/$/,0/') >rebuilt.csv
    expect 1 diff "$DATABASE_URL" "SELECT i, i AS n FROM $(numbers 3000)" - -k i --strategy pushdown --format json <rebuilt.csv
    counts 0 0 0 3000 0
}

this_test on trino slow
test_many_buckets_differ_on() {
    use_engine "$1"
    live "CREATE TABLE kept AS SELECT i, 'row ' || CAST(i AS varchar) AS name FROM $(numbers 200000);"
    [[ $1 == trino ]] || live 'ANALYZE kept;'
    same_report 1 'incremental rebuild' "$DATABASE_URL" kept 'SELECT * FROM kept WHERE i % 160 <> 0' -k name
    counts 0 1250 0 0 0
    holds ".stats.bytes_read < $(jq .stats.bytes_read streamed.json) / 2"
}

test_rows_that_were_underestimated_get_finer_buckets() {
    use_engine postgres
    live "CREATE TABLE kept AS SELECT i, 'row ' || i AS name FROM $(numbers 200000); ANALYZE kept;"
    local underestimated='SELECT * FROM kept WHERE i + 0 = i'
    same_report 1 'incremental rebuild' "$DATABASE_URL" "$underestimated" "$underestimated AND i % 160 <> 0" -k name
    counts 0 1250 0 0 0
    holds ".stats.bytes_read < $(jq .stats.bytes_read streamed.json) / 2"
}

test_a_query_that_changes_is_streamed_on() {
    use_engine "$1"
    local changing
    changing="SELECT i, CASE WHEN i = 7 THEN random() ELSE 2e0 END AS n FROM $(numbers 100)"
    expect 1 diff "$DATABASE_URL" "$changing" "${changing/= 7/= 0}" -k i --strategy pushdown --format json
    counts 0 0 0 1 0
    holds '.stats.strategy == "stream" and (.warnings[0] | contains("the incremental side changed between two scans"))'
}

test_an_error_after_rows_on() {
    use_engine "$1"
    expect 2 diff "$DATABASE_URL" "SELECT i, 0 AS n FROM $(numbers 9000)" "SELECT i, 0 * (1 / (9000 - i)) AS n FROM $(numbers 9000)" -k i --strategy pushdown
    mentions err "rebuild side" "ivision by zero"
}

test_sql_that_the_engine_refuses_leads_to_streaming() {
    use_engine postgres
    same_report 0 '' "$pg" "SELECT date '300000-01-01' AS day" "SELECT date '300000-01-01' + 0 AS day"
    mentions err "the SQL failed"
    expect 0 diff "$pg" "SELECT date '300000-01-01' AS day" "SELECT date '300000-01-01' + 0 AS day" --strategy pushdown --verbose
    mentions err "md5(" "date out of range"
}

# The first scan waits for a lock, which is given up once the writer has done its work.
test_a_write_between_the_scans_is_not_seen() {
    use_engine postgres
    live "CREATE TABLE kept AS SELECT i, i AS n FROM $(numbers 100);"
    (echo i,n && seq 100 | sed 's/.*/&,&/; 7s/,7/,8/') >rebuilt.csv
    on_postgres -c 'SELECT pg_advisory_lock(1)' -c "DO 'BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE locktype = ''advisory'' AND NOT granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())) LOOP PERFORM pg_sleep(0.02); END LOOP; END'" \
        -c 'UPDATE kept SET n = 9 WHERE i = 7' >held &
    eventually test -s held
    expect 1 diff "$pg" 'SELECT * FROM kept WHERE pg_advisory_xact_lock_shared(1) IS NOT NULL' rebuilt.csv -k i --strategy pushdown --format json
    await 0 $!
    holds '.stats.strategy == "pushdown" and .differences[0].incremental[0].n == "7"'
}

test_a_lost_connection_is_an_error() {
    use_engine postgres
    lockstep diff "$pg" 'SELECT 1 AS n' 'SELECT 1 AS n FROM pg_sleep(60)' --strategy pushdown >out 2>err &
    # shellcheck disable=SC2317  # eventually calls it
    end_the_sleeper() {
        [[ $(live "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '$pg_name' AND wait_event = 'PgSleep';") == t ]]
    }
    eventually end_the_sleeper
    await 2 $!
    mentions err "rebuild side"
}

test_it_takes_one_scan_if_equal_and_two_if_not_and_only_reads() {
    use_engine postgres
    live "CREATE TABLE kept WITH (autovacuum_enabled = off) AS SELECT i, md5(i::text) FROM $(numbers 20000);
        CREATE TABLE same AS TABLE kept; CREATE TABLE other AS SELECT * FROM kept WHERE i <> 7;
        CREATE ROLE reader_$$ LOGIN; GRANT SELECT ON kept, same, other TO reader_$$; REVOKE TEMPORARY ON DATABASE $pg_name FROM PUBLIC;"
    # shellcheck disable=SC2317  # eventually calls it
    has_given() {
        [[ $(live "SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = '$1';") == "$2" ]]
    }
    expect 0 diff "${pg/postgres@/reader_$$@}" same kept -k i --strategy pushdown --format json
    holds '.stats.strategy == "pushdown" and .rows.rebuild == 20000'
    eventually has_given same 20000
    expect 1 diff "${pg/postgres@/reader_$$@}" other kept -k i --strategy pushdown --format json
    holds '.stats.strategy == "pushdown" and .stats.bytes_read < 100000'
    eventually has_given other $((2 * 19999))
}

test_the_server_hashes_in_parallel() {
    use_engine postgres
    live "CREATE TABLE kept AS SELECT i, md5(i::text) FROM $(numbers 200000); ANALYZE kept;"
    expect 0 diff "$pg" kept kept -k i --strategy pushdown --verbose
    live "EXPLAIN $(sed -n '2,/paired GROUP BY/p' err);" >plan
    mentions plan "Partial HashAggregate" "Parallel Seq Scan"
}

test_equal_sides_in_one_engine_send_a_few_rows_on() {
    use_engine "$1"
    live "CREATE TABLE kept AS SELECT i, 'row ' || CAST(i AS varchar) AS name FROM $(numbers 20000);"
    expect 0 diff "$DATABASE_URL" kept 'SELECT * FROM kept WHERE i > 0' -k name --strategy pushdown --format json --verbose
    # Trino's replies also tell of the query's progress.
    holds ".rows == {incremental: 20000, rebuild: 20000} and .stats.bytes_read < $([[ $1 == trino ]] && echo 60000 || echo 200)"
    mentions err "on both sides" "$([[ $1 == trino ]] && echo xxhash64 || echo md5)"
}

# Each URL has its own search path, so one connection would compare a table with itself.
test_sides_with_other_urls_are_not_read_through_one() {
    use_engine postgres
    live 'CREATE SCHEMA other; CREATE TABLE kept AS SELECT 1 AS id, 1 AS n; CREATE TABLE other.kept AS SELECT 1 AS id, 2 AS n;'
    expect 1 diff "$pg" 'SELECT * FROM kept' "$pg&options=-csearch_path%3Dother" 'SELECT id, n FROM kept' -k id --strategy pushdown --format json
    holds '.stats.strategy == "pushdown" and .keys.changed == 1'
}

# One statement for both sides must give way to a lock, as it would to a writer that waits for the other connection.
test_a_lock_makes_each_side_sum_its_own_buckets() {
    use_engine postgres
    live "CREATE TABLE kept AS SELECT i FROM $(numbers 100);"
    on_postgres -c 'SELECT pg_advisory_lock(1)' -c "DO 'BEGIN WHILE NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database()
        AND wait_event = ''advisory'' AND query NOT LIKE ''%total1%'') LOOP PERFORM pg_sleep(0.02), pg_stat_clear_snapshot(); END LOOP; END'" >held &
    eventually test -s held
    expect 1 diff "$pg" 'SELECT * FROM kept WHERE pg_advisory_xact_lock_shared(1) IS NOT NULL' 'SELECT * FROM kept WHERE i > 1' \
        -k i --strategy pushdown --format json --verbose
    await 0 $!
    holds '.stats.strategy == "pushdown" and .keys.extra == 1 and .warnings == []'
    mentions err "lock timeout" "on the incremental side"
}

this_test needs:trino slow
test_auto_pushes_down_what_is_large_and_far() {
    use_engine postgres
    expect 0 diff "$pg" 'SELECT generate_series(1, 1000000) AS i' 'SELECT generate_series(1, 1000000) i' --format json
    holds '.stats.strategy == "stream"'
    use_engine trino
    expect 0 diff "$trino" tpch.tiny.nation 'SELECT * FROM tpch.sf1.nation' --format json
    holds '.stats.strategy == "stream"'
    expect 0 diff "$trino" 'SELECT orderkey FROM tpch.sf1.orders' 'SELECT orderkey + 0 AS orderkey FROM tpch.sf1.orders' --format json
    holds '.stats.strategy == "pushdown" and .rows.rebuild == 1500000 and .warnings == []'
}

main "$@"
