#!/usr/bin/env bash
# Parquet and JSON Lines as sides, written by DuckDB, pyarrow and Polars.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# parquet FILE QUERY
parquet() {
    need_duckdb
    duckdb -bail -c "COPY ($2) TO '$1' (FORMAT parquet)"
}

# in_python: runs standard input with pyarrow and Polars at hand.
in_python() {
    must_declare polars
    {
        echo 'import datetime, decimal, polars as pl, pyarrow as pa, pyarrow.parquet as pq'
        cat
    } | python3 -
}

this_test slow
test_each_type_tells_its_nearest_values_apart() {
    local pair pairs=(
        "99999999999999999999999999999999999.001::DECIMAL(38,3)|99999999999999999999999999999999999.002::DECIMAL(38,3)"
        "0.00::DECIMAL(38,2)|(-0.01)::DECIMAL(38,2)" "0.01::DECIMAL(4,2)|0.001::DECIMAL(4,3)"
        "18446744073709551615::UBIGINT|18446744073709551614::UBIGINT" "4294967295::UINTEGER|-1" "255::UTINYINT|(-1)::TINYINT"
        "170141183460469231731687303715884105727::HUGEINT|170141183460469231731687303715884105726::HUGEINT"
        "340282366920938463463374607431768211455::UHUGEINT|(-1)::HUGEINT" "repeat('9', 50)::BIGNUM|(repeat('9', 49) || '8')::BIGNUM"
        "TIMESTAMP_NS '2025-03-04 10:30:00.000000001'|TIMESTAMP_NS '2025-03-04 10:30:00'" "TIME '24:00:00'|TIME '00:00:00'"
        "TIMESTAMPTZ '2025-03-04 10:30:00+01'|TIMESTAMPTZ '2025-03-04 10:30:00+00'" "DATE 'infinity'|DATE '-infinity'"
        "DATE '0001-01-01'|DATE '0001-01-01 (BC)'" "INTERVAL 1 MONTH|INTERVAL 30 DAY" "'NaN'::DOUBLE|NULL::DOUBLE"
        "[1, 2]|[2, 1]" "[NULL]::INT[]|[]::INT[]" "['a,b']|['a', 'b']" "['a\",\"b']|['a', 'b']" "[[1], [2]]|[[1, 2]]" "{a: NULL::INT}|NULL::STRUCT(a INT)"
        "{n: 9007199254740993}|{n: 9007199254740992}" "[12345678901234567890.1::DECIMAL(38,1)]|[12345678901234567890.2::DECIMAL(38,1)]"
        "MAP {1: 'a', 2: 'b'}|MAP {1: 'b', 2: 'a'}" "['\\x00'::BLOB]|['\\x01'::BLOB]" "[INTERVAL 1 DAY]|[INTERVAL 2 DAY]" "'a'::ENUM('a', 'b')|'b'::ENUM('a', 'b')"
        "repeat('x', 127)|repeat('x', 128)" "''|NULL::VARCHAR" "'00000000-0000-4000-8000-000000000000'::UUID|'80000000-0000-4000-8000-000000000000'::UUID"
    )
    for pair in "${pairs[@]}"; do
        expect 1 diff duckdb: "SELECT 1 AS id, ${pair%%|*} AS v" "SELECT 1 AS id, ${pair#*|} AS v" -k id --format json
        counts 0 0 0 1 0
    done
}

test_equal_values_of_other_types_are_equal() {
    local pair pairs=(
        "1.50::DECIMAL(4,2)|1.5::DECIMAL(38,20)" "7::TINYINT|7::HUGEINT" "7|7.0::DOUBLE" "(-9223372036854775808)::BIGINT|(-9223372036854775808)::DECIMAL(30,2)"
        "DATE '1969-12-31'|TIMESTAMP_NS '1969-12-31 00:00:00'" "TIMESTAMP_S '2025-03-04 10:30:00'|TIMESTAMPTZ '2025-03-04 11:30:00+01'"
        "{a: 1, b: [2.50]}|{b: [2.5::DOUBLE], a: 1}" "MAP {'a': 1, 'b': 2}|MAP {'b': 2, 'a': 1}" "[1, 2]::INT[2]|'[1,  2.0]'::JSON" "0.0::DOUBLE|-0.0::DOUBLE"
        "[TIMESTAMP '2025-03-04 10:30:00']|[TIMESTAMPTZ '2025-03-04 11:30:00+01']"
    )
    for pair in "${pairs[@]}"; do
        expect 0 diff duckdb: "SELECT ${pair%%|*} AS v" "SELECT ${pair#*|} AS v"
        # As keys, they must also meet in one bucket.
        expect 1 diff duckdb: "SELECT ${pair%%|*} AS v, 1 AS n" "SELECT ${pair#*|} AS v, 2 AS n" -k v --format json
        counts 0 0 0 1 0
    done
}

test_many_rows_equal_their_text() {
    local rows="SELECT (hash(i) >> 1)::BIGINT // (10 ** (i % 19))::BIGINT * (1 - 2 * (i % 2)) AS whole, i AS id,
        ((i * 7919 % 200000 - 100000) / 1000)::DECIMAL(12, 3) AS amount, DATE '0001-01-01' + (i * 73)::INTEGER AS day,
        make_timestamp((i * 104729 - 2000000000) * 1000003) AS moment, if(i % 7 = 0, NULL, repeat('é', i % 90)) AS note FROM range(50000) t (i)"
    parquet a.parquet "$rows"
    duckdb -c "COPY ($rows) TO 'a.csv'"
    expect 0 diff a.parquet a.csv -k id
    parquet b.parquet "FROM 'a.parquet' WHERE id <> 17 UNION ALL FROM 'a.parquet' WHERE id = 40000 ORDER BY whole"
    expect 1 diff b.parquet a.parquet -k id --memory 1M --format json
    counts 1 0 1 0 0
}

test_long_values_are_split_into_blocks() {
    parquet a.parquet "SELECT i, repeat('x', 300000) || i AS text FROM range(60) t (i)"
    parquet b.parquet "SELECT i, repeat('x', 300000) || (i + (i = 41)::INT) AS text FROM range(60) t (i)"
    expect 1 diff a.parquet b.parquet -k i --format json --no-values
    holds '.rows == {incremental: 60, rebuild: 60} and .keys.changed == 1'
}

this_test needs:polars
test_nanoseconds_that_duckdb_would_drop_are_compared() {
    in_python <<'PYTHON'
for name, last in ("a", 1), ("b", 2):
    instant = pa.array([1741084200_000000000 + last], pa.timestamp("ns", "Europe/Berlin"))
    columns = {"zoned": instant, "time": pa.array([last], pa.time64("ns")), "inner": pa.ListArray.from_arrays([0, 1], instant)}
    for column, values in columns.items():
        pq.write_table(pa.table({"id": [1], "v": values}), f"{column}-{name}.parquet")
    pq.write_table(pa.table({"id": [1], "v": instant}), f"int96-{name}.parquet", use_deprecated_int96_timestamps=True)
    pl.DataFrame({"id": [1], "v": instant}).write_parquet(f"polars-{name}.parquet")
PYTHON
    local kind
    for kind in zoned time inner int96 polars; do
        expect 1 diff "$kind-a.parquet" "$kind-b.parquet" -k id --format json
        counts 0 0 0 1 0
    done
    lines a.csv id,v 1,2025-03-04T11:30:00.000000001+01:00
    for kind in zoned int96 polars; do
        expect 0 diff "$kind-a.parquet" a.csv
    done
    lines a.csv id,v 1,00:00:00.000000001
    expect 0 diff time-a.parquet a.csv
    nothing_left
}

this_test needs:polars
test_a_decimal_that_duckdb_would_round_is_refused() {
    in_python <<<'pq.write_table(pa.table({"v": pa.array([decimal.Decimal("1" * 50)], pa.decimal256(60, 0))}), "a.parquet")'
    expect 2 diff a.parquet a.parquet
    mentions err "column v is a decimal of 60 digits"
}

this_test needs:polars
test_the_writers_agree() {
    in_python <<'PYTHON'
table = pa.table({
    "id": [1, 2, 3], "shop": ["a/b", None, "é x"], "day": [datetime.date(2025, 3, 4)] * 3, "ratio": [0.1, None, 1e300],
    "amount": pa.array([decimal.Decimal("1.50"), None, decimal.Decimal("-0.01")], pa.decimal128(10, 2)),
    "tags": [["x"], [], None], "point": [{"x": 1}, {"x": None}, None]})
pq.write_table(table, "arrow.parquet")
pq.write_table(table, "second.parquet", compression="zstd", data_page_version="2.0", row_group_size=1)
pq.write_to_dataset(table, "arrow-parts", partition_cols=["day", "shop"])
frame = pl.from_arrow(table)
frame.write_parquet("polars.parquet")
frame.write_parquet("polars-parts", partition_by=["day", "shop"])
frame.write_ndjson("polars.jsonl")
frame.write_json("polars.json")
PYTHON
    local other
    for other in second.parquet arrow-parts polars.parquet polars-parts polars.jsonl polars.json; do
        expect 0 diff arrow.parquet "$other" -k id --format json
        holds '.rows.rebuild == 3 and (.columns | length) >= 6'
    done
}

test_a_damaged_file_is_an_error() {
    parquet good.parquet "SELECT i, md5(i::VARCHAR) AS text FROM range(5000) t (i)"
    head -c -9 good.parquet >cut.parquet
    : >empty.parquet
    cp good.parquet torn.parquet
    head -c 3000 /dev/zero | dd of=torn.parquet bs=1 seek=4 conv=notrunc status=none
    local file
    for file in cut empty torn; do
        expect 2 diff "$file.parquet" good.parquet
        mentions err "incremental side ($file.parquet)"
    done
    expect 2 diff absent.parquet good.parquet
    mentions err "No such file"
}

test_a_name_is_never_taken_for_a_pattern() {
    parquet a1.parquet "SELECT 1 AS v"
    parquet b.parquet "SELECT 2 AS v"
    cp b.parquet 'a[1].parquet'
    cp b.parquet "it's"
    expect 0 diff 'a[1].parquet' b.parquet
    expect 0 diff "it's" b.parquet
    nothing_left
}

test_parts_of_two_types_are_not_rounded_to_one() {
    mkdir parts
    parquet parts/a.parquet "SELECT 1 AS id, 9007199254740993 AS v, 'x' AS file_index"
    parquet parts/b.parquet "SELECT 0.5::DOUBLE AS v, 2 AS ID"
    lines same.csv id,v,file_index 1,9007199254740993,x 2,0.5,
    expect 0 diff parts same.csv -k id
    mentions err "matched by name" "v has more than one type" "file_index is only in 1 of 2 files"
    sed -i s/993/992/ same.csv
    expect 1 diff parts same.csv -k id
}

test_json_keeps_long_numbers_and_late_fields() {
    seq 30000 | sed 's/.*/{"id": &, "n": 12345678901234567890123456789.000000000000000000001}/' >a.jsonl
    cp a.jsonl b.jsonl
    echo '{"id": 0, "late": 1}' >>a.jsonl
    echo '{"late": 2, "id": 0}' >>b.jsonl
    sed -i '7s/1}/2}/; 9s/1}/10}/' b.jsonl
    gzip b.jsonl
    expect 1 diff a.jsonl b.jsonl.gz -k id --format json
    counts 0 0 0 2 0
}

test_json_kinds_stay_apart() {
    lines a.ndjson '{"id": 1, "v": true}' '{"id": 2, "v": 1}' '{"id": 3, "v": [1]}' '{"id": 4, "v": "x"}' '{"id": 5, "v": {"a": 1.0, "b": 2}}' '{"id": 6, "v": null}'
    lines b.json '[{"id": 1, "v": "true"}, {"id": 2, "v": "1"}, {"id": 3, "v": "[1]"},' '{"id": 4, "v": "\u0078"}, {"id": 5, "v": {"b": 2, "a": 1}}, {"id": 6}]'
    expect 1 diff a.ndjson b.json -k id --format json
    holds '[.differences[].key.id] == ["1", "2", "3"]'
}

test_json_as_people_save_it() {
    lines clean.jsonl '{"id": 1, "v": "é"}' '{"id": 2, "v": NaN}'
    printf '\xef\xbb\xbf{"id": 1, "v": "é"}\r\n\r\n{"id": 2, "v": NaN}' >saved.jsonl
    expect 0 diff clean.jsonl saved.jsonl
    iconv -t UTF-16 clean.jsonl >wide.jsonl
    expect 2 diff clean.jsonl wide.jsonl
    mentions err "must be UTF-8"
    head -c -4 clean.jsonl >cut.jsonl
    expect 2 diff cut.jsonl clean.jsonl
    lines lists.jsonl '[1, 2]' '[3, 4]'
    expect 2 diff lists.jsonl clean.jsonl
    : >empty.jsonl
    expect 2 diff empty.jsonl clean.jsonl
    mentions err "no fields"
}

test_without_the_library_only_its_formats_fail() {
    export LOCKSTEP_LIBDUCKDB=$PWD/absent.so
    mkdir parts
    lines parts/a.csv id 1
    lines a.jsonl '{"id": 1}'
    expect 0 diff parts parts/a.csv
    expect 2 diff a.jsonl parts
    mentions err lockstep-install-duckdb
    expect 2 diff duckdb: 'SELECT 1 AS id' parts/
    mentions err lockstep-install-duckdb
}

test_an_endless_query_is_stopped() {
    expect 2 diff duckdb: 'FROM range(1000000000000000) WHERE range < 300000 OR hash(range) = 0' 'SELECT 1 AS range' --timeout 1s
    mentions err "timed out"
    nothing_left
}

this_test needs:duckdb
test_a_live_database_is_only_read() {
    duckdb live.duckdb -c 'CREATE TABLE t AS SELECT 1 AS id; CREATE SEQUENCE s'
    cp live.duckdb before
    expect 2 diff duckdb:live.duckdb t "SELECT nextval('s') AS id"
    expect 2 diff duckdb:live.duckdb t "WITH x AS (SELECT 1) INSERT INTO t FROM x RETURNING id"
    expect 2 diff duckdb:absent.duckdb t t
    expect 0 diff duckdb:live.duckdb t "FROM t"
    expect 2 diff duckdb: 'SELECT 1' 'SELECT 1' -o live.duckdb
    cmp live.duckdb before
    [[ $(echo *duckdb*) == live.duckdb ]] || fail "it made a file"

    mkfifo commands
    duckdb live.duckdb <commands >writer &
    exec 3>commands
    echo "INSERT INTO t VALUES (2); COPY t TO 'is-open';" >&3
    eventually test -e is-open
    expect 2 diff duckdb:live.duckdb t t
    mentions err "open for writing"
    exec 3>&-
    wait
}

main "$@"
