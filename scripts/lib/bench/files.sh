# shellcheck shell=bash disable=SC2034,SC2154  # the parts of scripts/bench share its variables
# `diff` on files.

# duckdb_join FILE FILE [EXPECTED]: sets `baseline`. A join cannot see duplicated rows.
duckdb_join() {
    local columns='@.customer_id, @.region, @.order_date, @.quantity, @.amount, @.status, @.updated_at'
    local expected=${3:-$(((rows + 3998) / 4000 + (rows + 2998) / 4000 + (rows + 998) / 4000))}
    measure duckdb -csv -noheader -c "SELECT count(*) FROM '$work/$1' i FULL JOIN '$work/$2' r USING (order_id)
        WHERE (${columns//@/i}) IS DISTINCT FROM (${columns//@/r})"
    [[ $(<"$work/out") == "$expected" ]] || die "DuckDB counted $(<"$work/out"), not $expected"
    baseline=$seconds
    duckdb_name="DuckDB ($mib MiB)"
}

diff_sides() {
    measure "$lockstep" diff "$work/$1" "$work/$2" -k order_id --format json "${@:3}"
}

diff_files() {
    diff_sides "$1.csv" "$2.csv" "${@:3}"
}

bench_csv() {
    need_duckdb
    generate incremental incremental
    generate rebuild rebuild
    generate respelled respelled
    generate unrelated shuffled 7
    duckdb_join incremental.csv rebuild.csv
    diff_files incremental rebuild
    standard_counts "$rows"
    report "CSV pair" "13 times as fast, in 128 MiB" 'b / t >= 13 && m <= 128' "$duckdb_name"
    duckdb_join incremental.csv respelled.csv
    diff_files incremental respelled
    standard_counts "$rows"
    report "one side respelled" "3 times as fast" 'b / t >= 3' "$duckdb_name"
    duckdb_join unrelated.csv rebuild.csv "$rows"
    diff_files unrelated rebuild --memory 256M
    check_counts "0, 0, 0, $rows, 0"
    report "every row differs" "twice as fast, in 256 MiB" 'b / t >= 2 && m <= 256' "$duckdb_name"
    rm "$work/respelled.csv" "$work/unrelated.csv"
}

bench_parquet() {
    local side
    need_duckdb
    for side in incremental rebuild; do
        generate $side $side
        duckdb -bail -c "CREATE TABLE t AS FROM read_csv('$work/$side.csv', types = {amount: 'DECIMAL(12, 2)'}); COPY t TO '$work/$side.parquet';
            COPY (SELECT *, rowid * 1000 // (SELECT count(*) FROM t) AS part FROM t) TO '$work/$side-days' (FORMAT parquet, PARTITION_BY part)"
        mkdir "$work/$side-parts"
        (cd "$work/$side-days" && for file in */*; do mv "$file" "../$side-parts/${file//[\/=]/-}"; done)
    done
    duckdb_join incremental.parquet rebuild.parquet
    diff_sides incremental.parquet rebuild.parquet
    standard_counts "$rows"
    report "Parquet pair" "twice as fast, in 256 MiB" 'b / t >= 2 && m <= 256' "$duckdb_name"
    baseline=$seconds
    diff_sides incremental-parts rebuild-parts
    standard_counts "$rows"
    report "$(find "$work/rebuild-parts" -type f | wc -l) parts a side" "1.3 times the time" 't / b <= 1.3' "one file"
    duckdb_join incremental.parquet rebuild.csv
    diff_sides incremental.parquet rebuild.csv
    standard_counts "$rows"
    report "Parquet against CSV" "no slower" 't <= b' "$duckdb_name"
    rm -r "$work"/*.parquet "$work"/*-parts "$work"/*-days
}

bench_group() {
    local count
    for count in $((rows / 10)) $((rows / 5)); do
        awk -v n=$count 'BEGIN { print "k,x"; for (i = 0; i < n; i++) printf "1,%d.25\n", i }' >"$work/a.csv"
        awk -v n=$count 'BEGIN { print "k,x"; for (i = n; i--;) printf "1,%d.2501\n", i }' >"$work/b.csv"
        baseline=${seconds:-0}
        measure "$lockstep" diff "$work/a.csv" "$work/b.csv" -k k --abs x=0.001 --memory 64M --format json
        check_counts "0, 0, 0, 0, 1"
    done
    report "one key, $count rows" "3 times the time, in 64 MiB" 't / b <= 3 && m <= 64' "half as many rows"
}

bench_huge() {
    generate incremental incremental
    generate rebuild rebuild
    diff_files incremental rebuild
    baseline=$seconds
    rm "$work/incremental.csv" "$work/rebuild.csv"
    generate huge_incremental incremental 0 $((rows * 10)) &
    generate huge_rebuild rebuild 0 $((rows * 10))
    wait $!
    diff_files huge_incremental huge_rebuild
    standard_counts $((rows * 10))
    report "ten times the rows" "12 times the time, in 512 MiB" 't / b <= 12 && m <= 512' "the standard pair"
    rm "$work"/huge_*.csv
}
