# shellcheck shell=bash disable=SC2034,SC2154  # the parts of scripts/bench share its variables
# Timing a command, checking its answer and reporting it.

# measure COMMAND...: sets `seconds` to the best time and `mib` to the highest peak; the output is in $work/out.
measure() {
    local i
    : >"$work/times"
    for ((i = 0; i < repeats; i++)); do
        /usr/bin/time -q -a -o "$work/times" -f '%e %M' "$@" >"$work/out" || (($? == 1 || $? == 3)) || die "this failed: $*"
    done
    seconds=$(sort -n "$work/times" | awk 'NR == 1 { print ($1 > 0 ? $1 : 0.01) }')
    mib=$(sort -nk 2 "$work/times" | awk 'END { printf "%d", $2 / 1024 }')
}

# report WORK TARGET CONDITION [BASELINE NAME]: the condition is in awk, on t (seconds), b (the baseline's) and m (MiB).
report() {
    awk -v work="$1" -v target="$2" -v name="${4:-}" -v t="$seconds" -v m="$mib" -v b="${baseline:-0}" "BEGIN {
        versus = name == \"\" ? \"\" : sprintf(\"%s %.2f s, so %.2f times its time (%.1f times as fast)\", name, b, t / b, b / t)
        printf \"%-26s %6.2f s %5d MiB  %-6s target: %s\\n%s\", work, t, m, ($3) ? \"met\" : \"MISSED\", target, versus == \"\" ? \"\" : \"    \" versus \"\\n\" }"
}

check_counts() {
    jq -e "[.keys[]] == [$1]" "$work/out" >/dev/null || die "lockstep counted $(jq -c .keys "$work/out"), not [$1]"
}

standard_counts() {
    local n=$1
    check_counts "$(((n + 3998) / 4000)), $(((n + 2998) / 4000)), $(((n + 1998) / 4000)), $(((n + 998) / 4000)), 0"
}

generate() {
    [[ -f $work/$1.csv ]] || build/bench/gen_pair "${4:-$rows}" "$2" "${3:-0}" >"$work/$1.csv"
    sync "$work/$1.csv"
}

need_duckdb() {
    command -v duckdb >/dev/null || from_conda_forge duckdb-cli=1.5 duckdb || die "the baseline needs duckdb on the PATH, or micromamba to install it"
}

# Sets `url`.
need_postgres() {
    [[ $url ]] || start_postgres "$work"
    url="postgresql://postgres@/postgres?host=$TEST_PG_SOCKET&port=5432"
}

# load_table NAME incremental|rebuild [ROWS]
load_table() {
    need_postgres
    [[ -z $(psql -XAt "$url" -c "SELECT to_regclass('$1')") ]] || return 0
    build/bench/gen_pair "${3:-$rows}" "$2" 0 | psql -Xq "$url" -c "CREATE UNLOGGED TABLE $1 (order_id bigint, customer_id int, region text, order_date date,
        quantity int, amount numeric(12, 2), status text, updated_at timestamp)" -c "\\copy $1 FROM pstdin CSV HEADER" -c "VACUUM (FREEZE, ANALYZE) $1"
    sync
}

# start_bench_trino WORKERS
start_bench_trino() {
    install_packages curl openssl
    start_trino "$1"
    [[ -n ${TEST_TRINO_URL:-} ]] || die "this benchmark needs a Trino server"
}
