#!/usr/bin/env bash
# The Trino connector against a real server.
# shellcheck source=tests/support/incident.sh
source "$(dirname "$0")/../support/incident.sh"
all_tests needs:trino

# reads 'EXPRESSION = TEXT'...: lockstep reports each expression as that canonical text.
reads() {
    local each cells=() wanted=()
    for each in "$@"; do
        cells+=("${each% = *} AS c${#cells[@]}")
        wanted+=("${each##* = }")
    done
    local query
    query="SELECT 0 AS k, $(IFS=, && echo "${cells[*]}")"
    expect 1 diff "$trino" "$query" "$query WHERE false" -k k --format json
    diff <(printf '%s\n' 0 "${wanted[@]}") <(jq -r '.differences[0].incremental[0][]' out) || fail "these were read wrongly"
}

test_every_type_is_read_exactly() {
    new_trino
    reads '-9223372036854775808 = -9223372036854775808' "DECIMAL '-0.1234567890123456789012345678901234560' = -0.123456789012345678901234567890123456" \
        "REAL '0.1' = 0.1" "REAL '16777216' = 16777216" '2e23 = 200000000000000000000000' 'nan() = NaN' '-infinity() = -Infinity' \
        "CAST('a' AS char(3)) = a  " "U&'\\+01F600\\005C\"' = 😀\\\"" "X'00fffe01' = 00fffe01" 'NULL = null' \
        "UUID 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11' = a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11" \
        "DATE '1582-10-10' = 1582-10-10" "DATE '0000-01-01' = 0001-01-01 BC" "DATE '10000-01-01' = 10000-01-01" \
        "TIME '01:02:03.123456789012' = 01:02:03.123456789012" "TIME '01:02:03.500+02:00' = 01:02:03.5+02" \
        "TIMESTAMP '2025-03-04 10:30:00.000000000001' = 2025-03-04 10:30:00.000000000001" \
        "TIMESTAMP '2025-07-01 12:00:00.123456789 Europe/Berlin' = 2025-07-01 10:00:00.123456789" \
        "INTERVAL '1' DAY = 1 00:00:00.000" "IPADDRESS '192.0.2.1' = 192.0.2.1" \
        'ARRAY[1.50, NULL] = [1.5,null]' 'ARRAY[2e23, nan()] = [200000000000000000000000,"NaN"]' \
        "ARRAY[JSON 'null', NULL] = [\"null\",null]" "MAP(ARRAY['b', 'a\"'], ARRAY[X'ff', X'']) = "'{"a\"":"\\x","b":"\\xff"}' \
        "MAP(ARRAY[X'ff00'], ARRAY[true]) = "'{"\\xff00":true}' "MAP(ARRAY[1.10], ARRAY[TIME '01:00:00.000']) = "'{"1.1":"01:00:00"}' \
        "MAP(ARRAY[TIMESTAMP '2025-03-04 01:00:00.000000001 +01:00'], ARRAY[0]) = "'{"2025-03-04 00:00:00.000000001":0}' \
        "ROW(9007199254740993, ARRAY[ROW(TIMESTAMP '2025-03-04 01:00 +01:00'), NULL]) = "'[9007199254740993,[["2025-03-04"],null]]'
    expect 2 diff "$trino" "SELECT MAP(ARRAY[ARRAY['a']], ARRAY[1]) AS m" 'SELECT 1 AS m'
    mentions err "column m" map_entries
    expect 1 diff "$trino" "SELECT from_utf8(X'ff') AS t" "SELECT 'a' AS t"
    mentions err U+FFFD
}

test_the_hour_that_comes_twice_is_told_apart() {
    new_trino
    local select="SELECT 1 AS k, t, ARRAY[t] AS a FROM (SELECT from_unixtime(SECONDS, 'America/New_York') AS t)"
    expect 1 diff "$trino" "${select/SECONDS/1730611800}" "${select/SECONDS/1730615400}" -k k --format json
    holds '.differences[0] | [.incremental[0].t, .rebuild[0].t, .rebuild[0].a] == ["2024-11-03 05:30:00", "2024-11-03 06:30:00", "[\"2024-11-03 06:30:00\"]"]'
    lines zone.csv z Asia/Tokyo
    expect 0 diff "$trino?timezone=Asia/Tokyo" 'SELECT current_timezone() AS z' zone.csv
}

this_test slow
test_many_pages_and_an_error_after_them() {
    new_trino
    local url=$TEST_TRINO_URL/tpch/tiny plain
    expect 1 diff "$url" lineitem 'SELECT * FROM lineitem WHERE orderkey <> 1 UNION ALL SELECT * FROM lineitem WHERE orderkey = 60000' \
        -k orderkey,linenumber --strategy stream --format json
    holds '.rows.incremental == 60175 and .keys.extra == 6 and .keys.missing == 6'
    plain=$(jq .stats.bytes_read out)
    lines none.csv orderkey
    expect 1 diff "$url?compress=true" lineitem none.csv --columns orderkey --strategy stream --format json
    holds ".rows.incremental == 60175 and .stats.bytes_read < $plain / 4"
    expect 2 diff "$url" 'SELECT *, 1 / (orderkey - 60000) AS x FROM lineitem' none.csv --strategy stream
    mentions err "Trino says: Division by zero"
}

test_nothing_can_be_written() {
    new_trino
    local each
    on_trino 'CREATE TABLE t AS SELECT 1 AS id'
    lines one.csv id 1
    for each in 'INSERT INTO t VALUES (2)' 'DROP TABLE t' 'CREATE TABLE u AS SELECT 1 AS id' 'EXPLAIN ANALYZE INSERT INTO t VALUES (2)' \
        "EXECUTE IMMEDIATE 'DROP TABLE t'" '/* /* */ DROP TABLE t -- */ SELECT 1' 'WITH w AS (SELECT 2) INSERT INTO t SELECT * FROM w' \
        '(INSERT INTO t VALUES (2))' 'SELECT 1 AS id; DROP TABLE t'; do
        lines write.sql "$each"
        expect 2 diff "$trino" write.sql one.csv
    done
    expect 2 diff "$trino" "SELECT * FROM TABLE(memory.system.\"query\"(query => 'DROP TABLE t'))" one.csv
    mentions err "table function query could write"
    expect 0 diff "$trino" 'SELECT * FROM TABLE(sequence(1, 1)) s (id)' one.csv
    [[ $(on_trino $'SHOW TABLES;\nTABLE t;') == $'t\n1' ]] || fail "something was written"
}

test_names_stay_names_and_init_reads_the_catalog() {
    new_trino
    on_trino "CREATE TABLE \"it's \"\"odd\"\"\" AS SELECT 1 AS \"a b\", DATE '2025-03-04' AS sold_on;
        CREATE VIEW v AS TABLE \"it's \"\"odd\"\"\";"
    expect 0 diff "$trino" "it's \"odd\"" "$TEST_TRINO_URL" "Memory.$trino_name.V"
    expect 0 init "$trino" v
    mentions lockstep.yml "$trino"
}

base64url() {
    openssl base64 -A | tr '+/' '-_' | tr -d =
}

test_tls_and_logins() {
    new_trino
    local at="$TEST_TRINO_TLS/tpch/tiny?ca=$TEST_TRINO_FOLDER/ca.pem" who='SELECT current_user AS u' token
    token=$(printf '{"alg":"HS256"}' | base64url).$(printf '{"sub":"reader"}' | base64url)
    token+=.$(printf %s "$token" | openssl dgst -binary -sha256 -hmac "$(<"$TEST_TRINO_FOLDER/token.key")" | base64url)
    lines reader.csv u reader
    expect 0 diff "trino://reader:open%2Ds3same@$at" "$who" reader.csv
    TRINO_PASSWORD=open-s3same expect 0 diff "trino://reader@$at" "$who" reader.csv
    TRINO_TOKEN=$token expect 0 diff "trino://$at" "$who" reader.csv
    KEY=${token}x TRINO_TOKEN=$token expect 2 diff "trino://$at&token_env=KEY" "$who" reader.csv
    mentions err "refused the login" "Check the token"
    lacks err "${token##*.}"
    expect 2 diff "trino://reader@$at" "$who" reader.csv
    mentions err TRINO_PASSWORD
    expect 2 diff "trino://reader:open-s3same@$TEST_TRINO_TLS" "$who" reader.csv
    mentions err certificate "?ca=FILE"
    # The same socket, by a name that is not on the certificate.
    no_proxy='*' expect 2 diff "trino://reader:open-s3same@${at/127.0.0.1/[::ffff:127.0.0.1]}" "$who" reader.csv
    mentions err "host name"
    TRINO_PASSWORD=open-s3same expect 2 diff "$trino" "$who" reader.csv
    mentions err "cannot reach Trino at https://" tls=false

    # The second quotes the password back.
    lines lockstep.yml "database: trino://reader:wrong-s3same@$at" "incremental: {result: $who}" 'rebuild: {result: reader.csv}'
    expect 2 shadow --format json
    mentions out "Check the user and the password"
    sed -i "s/:wrong-s3same//; s/current_user/fail('open-' || 's3' || 'same')/" lockstep.yml
    TRINO_PASSWORD=open-s3same expect 2 shadow
    mentions err "Trino says: ***"
    ! grep -rq s3same out err .lockstep || fail "a password was shown or stored"
}

query_is() {
    [[ $(on_trino "SELECT coalesce(error_code, state) FROM system.runtime.queries WHERE query = '$1'") == "$2" ]]
}

# Not `threaded`: ThreadSanitizer holds a signal back from a thread that waits for a lock.
test_an_interrupt_cancels_the_query() {
    new_trino
    local query="SELECT count(comment) AS $trino_name FROM tpch.sf1000.lineitem"
    lines one.csv "$trino_name" 1
    lockstep diff "$trino" "$query" one.csv --strategy stream --timeout 5m >out 2>err &
    eventually query_is "$query" RUNNING
    kill -TERM $!
    eventually query_is "$query" USER_CANCELED
    await 2 $!
    mentions err interrupted
}

this_test slow
test_shadow_settles_and_holds_changes_against_as_of() {
    use_engine trino
    live "CREATE TABLE visits AS SELECT * FROM (VALUES (1, TIMESTAMP '2025-06-20 04:50 Europe/Berlin', TIMESTAMP '2025-06-19 01:00:00.000001'),
            (2, TIMESTAMP '2025-06-20 04:40 Europe/Berlin', TIMESTAMP '2025-06-19 01:00:00.000001'),
            (3, TIMESTAMP '2025-06-01 00:00 UTC', TIMESTAMP '2025-06-19 01:00:00.000002')) v (shop, seen, loaded);"
    # shellcheck disable=SC2016
    lines lockstep.yml 'database: ${DATABASE_URL}' 'key: [shop]' 'incremental: {result: "SELECT shop, 1 AS n FROM visits"}' \
        'rebuild: {result: "SELECT shop, 2 AS n FROM visits", as_of: SELECT min(loaded) FROM visits}' \
        'sources: {visits: {delivery: in_place, key: [shop], event_time: seen, loaded_at: loaded}}'
    on_day 20 1 shadow --settle 15m --format json
    holds '.left_out.unsettled == 1 and .left_out.changed_since_rebuild == 1 and [.differences[].key.shop] == ["2"]'
    live "INSERT INTO visits VALUES (4, TIMESTAMP '2025-06-01 00:00 UTC', TIMESTAMP '2025-06-20 01:00:00');"
    sed -i 's/, as_of: .*/}/' lockstep.yml
    on_day 20 1 shadow --format json
    holds '.sources.visits | .new == 1 and .corrections == 0'
}

test_a_recheck_names_keys_of_any_type() {
    use_engine trino
    local row="(UUID 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', DECIMAL '12345678901234567890123', 'it''s' || chr(0), CAST('a' AS char(2)), IPADDRESS '192.0.2.1')"
    local other="(UUID 'b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 1, 'b', CAST('b' AS char(2)), IPADDRESS '192.0.2.2')"
    live "CREATE TABLE t AS SELECT * FROM (VALUES $row, $other) v (u, d, s, c, ip);"
    # shellcheck disable=SC2016
    lines lockstep.yml 'database: ${DATABASE_URL}' 'key: [u, d, s, c, ip]' 'incremental: {result: "SELECT *, 1 AS n FROM t"}' \
        'rebuild: {result: "SELECT *, d AS n FROM t"}'
    expect 1 shadow --recheck 1 --wait 0 --format json
    holds '.lag == {keys: 0, rechecks: 1} and .keys.changed == 1'
    [[ $(live "SELECT count(*) > 0 FROM system.runtime.queries WHERE query LIKE '%IN (CAST(''a0eebc99%' AND state = 'FINISHED' AND source = 'lockstep'") == true ]] ||
        fail "the recheck was not narrowed"
}

# Batches that are instants are listed in order, and named by typed literals.
this_test very_slow
test_explain_names_the_batch() {
    use_engine trino
    live "CREATE TABLE sales AS SELECT i AS id, from_unixtime(1730600000 + i / 5 * 1800, 'America/New_York') AS loaded, i * i % 17 AS region,
            i * i * i % 9973 + 1 AS cents FROM UNNEST(sequence(0, 89)) n (i);
        CREATE TABLE revenue AS SELECT region, sum(cents * if(id / 5 = 8, 2, 1)) AS cents FROM sales GROUP BY 1;"
    # shellcheck disable=SC2016
    lines lockstep.yml 'database: ${DATABASE_URL}' 'key: [region]' 'incremental: {result: revenue}' \
        'rebuild: {result: "SELECT region, sum(cents) AS cents FROM sales GROUP BY 1"}' \
        'sources: {sales: {delivery: append, key: [id], loaded_at: loaded}}'
    expect 1 explain --format json
    holds '[.causes[] | [.cause, .batch]] == [["applied-twice", "2024-11-03 06:13:20.000 UTC"]] and .unexplained == 0'
    # One statement cannot hold this rebuild for every batch: it has too many stages.
    local totals='SELECT region, sum(cents) AS cents FROM (SELECT DISTINCT id, region, cents FROM sales WHERE id % 4 = PART) GROUP BY 1'
    lines rebuild.sql "SELECT region, sum(cents) AS cents FROM (${totals/PART/0} UNION ALL ${totals/PART/1} UNION ALL ${totals/PART/2} UNION ALL ${totals/PART/3}) GROUP BY 1"
    sed -i 's/^rebuild:.*/rebuild: {result: rebuild.sql}/' lockstep.yml
    expect 1 explain --format json
    holds '[.causes[] | [.cause, .batch]] == [["applied-twice", "2024-11-03 06:13:20.000 UTC"]]'
    expect 2 explain --repair mend.sql
    mentions err "--repair writes SQL for"
}

main "$@"
