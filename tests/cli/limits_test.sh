#!/usr/bin/env bash
# Each limit, at it and past it, under a cap on memory and on processor time.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests unsanitized

# capped MIB STATUS ARGUMENT...
capped() (
    [[ $build == *sanitized ]] || ulimit -d $(($1 * 1024)) # AddressSanitizer reserves terabytes
    ulimit -t 30
    expect "${@:2}"
    lacks err "out of memory"
)

# repeated CHARACTER COUNT
repeated() {
    head -c "$2" /dev/zero | tr '\0' "$1"
}

this_test slow
test_a_record() {
    local limit=$((64 * 1024 * 1024))
    { printf 'id,v\n1,' && repeated x $((limit - 8)) && echo a; } >longest.csv
    sed '2s/a$/b/' longest.csv >other.csv
    capped 1536 1 diff longest.csv other.csv -k id --threads 2 --format json --no-values
    counts 0 0 0 1 0
    capped 512 2 diff <(printf 'id,v\n1,"' && tr '\0' x </dev/zero) <(echo id,v) --threads 2
    mentions err "64 MiB"
    capped 512 2 diff <(tr '\0' x </dev/zero | gzip -1) <(echo id,v) --threads 2
    mentions err "64 MiB"
    sqlite3 empty.db 'CREATE TABLE t (v)'
    capped 768 2 diff sqlite:empty.db "SELECT printf('%.*c', $limit + 1, 'x') AS v" t --threads 2
    mentions err "64 MiB"
    new_postgres
    capped 768 2 diff "$pg" "SELECT repeat('x', $limit + 1) AS v" "SELECT 'x' AS v" --threads 2
    mentions err "64 MiB"
}

test_columns() {
    { seq -s , -f 'c%.0f' 4096 && for _ in {1..200}; do seq -s , 4096; done; } >widest.csv
    { seq -s , -f 'C%.0f' 4096 -1 1 && seq -s , 4097 -1 2; } >reversed.csv
    capped 256 1 diff widest.csv reversed.csv --threads 2 --format json
    counts 1 1 0 0 0
    capped 256 2 diff <(seq -s , -f 'c%.0f' 1000000) widest.csv --threads 2
    mentions err 4,096
}

test_json_nesting() {
    { printf 'id,v\n1,' && repeated '[' 256 && repeated ']' 256 && echo; } >deepest.csv
    capped 128 0 diff deepest.csv <(sed 's/\[/[ /g' deepest.csv) -k id --type v=json --threads 2
    capped 256 2 diff deepest.csv <(printf 'id,v\n1,' && repeated '[' 5000000 && repeated ']' 5000000 && echo) -k id --type v=json --threads 2
    mentions err 256
}

test_yaml() {
    local level
    use_example revenue
    { cat lockstep.yml && printf '#' && repeated x 4000000 && echo; } >longest.yml
    capped 128 3 gate -f longest.yml
    { cat longest.yml && printf '#' && repeated x 200000; } >long.yml
    capped 128 2 gate -f long.yml
    mentions err "4 MiB"
    echo 'a0: &a0 [run, run]' >aliases.yml
    for level in {1..60}; do
        echo "a$level: &a$level [*a$((level - 1)), *a$((level - 1))]"
    done >>aliases.yml
    capped 256 2 gate -f aliases.yml
    mentions err "4 MiB"
    capped 256 2 test aliases.yml
    mentions err "4 MiB"
    { printf 'key: ' && repeated '[' 1000000; } >deep.yml
    capped 128 2 gate -f deep.yml
    mentions err "deep"
}

main "$@"
