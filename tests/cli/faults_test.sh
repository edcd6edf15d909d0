#!/usr/bin/env bash
# Fails the Nth allocation, read, write and fetch. Each run must give the right answer or exit 2, and leave no mess.
# FAULT_POINTS says how many values of N to try, spread evenly; `all` tries every one.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

list_tests() {
    printf '%s\n' test_{files,folder,parquet,json,duckdb,a_job_on_files,spilling,postgres,pushdown,shadow,explain,check,a_sound_job,a_faulty_job}
}

# sweep ANSWER ARGUMENT...: the first is a jq filter for what must not change.
sweep() {
    local kind count step n status right files state wanted=0 points=${FAULT_POINTS:-12} kinds=(read write fetch)
    [[ $build == *@(sanitized|coverage) ]] || kinds+=(allocation) # the sanitizers and gcov allocate too
    export FAULT_COUNT=$work/count ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0
    lockstep "${@:2}" --format json >out 2>err || wanted=$?
    ((wanted < 2)) || fail "it fails with no fault"
    right=$(jq -c "$1" out)
    files=$(ls -A . "$TMPDIR")
    for kind in "${kinds[@]}"; do
        with_fault "$kind:0" "${@:2}"
        ((status == wanted)) || fail "it exits $status with the faults loaded"
        count=$(<"$FAULT_COUNT")
        [[ $points == all ]] && step=1 || step=$((count / points + 1))
        for ((n = (step + 1) / 2; n <= count; n += step)); do
            with_fault "$kind:$n" "${@:2}"
            if ((status == 2)); then
                [[ -s err || -s out ]] || fail "$kind $n: exit 2 with no message"
            elif ((status != wanted)) || [[ $(jq -c "$1" out) != "$right" ]]; then
                fail "$kind $n: exit $status with $(jq -c "$1" out), not $wanted with $right"
            fi
            [[ $(ls -A . "$TMPDIR") == "$files" ]] || fail "$kind $n left a mess: $(ls -A . "$TMPDIR")"
        done
        echo "$kind: $count calls"
    done
    [[ ! -f .lockstep/ledger.db ]] || {
        state=$(sqlite3 .lockstep/ledger.db 'PRAGMA integrity_check' 2>&1) || true
        [[ $state == ok ]] || fail "the ledger is damaged: $state"
        expect 0 history --limit 100000
    }
}

# with_fault FAULT ARGUMENT...: sets `status`.
with_fault() {
    status=0
    timeout 60 env "FAULT=$1" "LD_PRELOAD=$build/tests/libfaults.so" lockstep "${@:2}" --format json >out 2>err || status=$?
}

differences='[.verdict, .rows, .keys, .columns, .differences]'

test_files() {
    (echo id,n,doc && seq 50 | sed 's/.*/&,&.50,"{""a"": &}"/') >kept.csv
    sed '7d; 9p; s/^20,20/20,21/; s/\.50/.5/' kept.csv | gzip >rebuilt.csv.gz
    sweep "$differences" diff kept.csv rebuilt.csv.gz -k id --type doc=json --rows rows.csv
}

test_folder() {
    mkdir -p kept/n=1 kept/n=2
    seq 0 30 | sed '1s/.*/id/' >kept/n=1/a.csv
    seq 30 50 | sed '1s/.*/id/' | gzip >kept/n=2/a.csv.gz
    (echo id,n && seq 50 | sed 's/$/,1/') >rebuilt.csv
    sweep "$differences" diff kept rebuilt.csv -k id
}

typed_pair() {
    need_duckdb
    duckdb -bail live.duckdb -c "CREATE TABLE kept AS SELECT i AS id, i % 2 AS n, [i / 2] AS doc FROM range(5000) t (i);
        CREATE TABLE rebuilt AS SELECT id, n, if(id = 20, [], doc) AS doc FROM kept WHERE id <> 7;
        COPY kept TO 'kept' (FORMAT parquet, PARTITION_BY n); COPY rebuilt TO 'rebuilt.parquet';"
}

test_parquet() {
    typed_pair
    sweep "$differences" diff kept rebuilt.parquet -k id
}

test_json() {
    typed_pair
    duckdb -c "COPY (FROM 'kept/*/*.parquet') TO 'kept.jsonl'; COPY (FROM 'rebuilt.parquet') TO 'rebuilt.json.gz'"
    sweep "$differences" diff kept.jsonl rebuilt.json.gz -k id
}

test_duckdb() {
    typed_pair
    sweep "$differences" diff duckdb:live.duckdb kept rebuilt -k id
}

this_test slow
test_a_job_on_files() {
    lines sales.csv id,n 1,10
    lines lockstep.yml 'sandbox: files' 'incremental: {command: mkdir -p kept && cp landing/* kept, result: kept}' \
        'rebuild: {command: sort -ru landing/* >all.csv, result: all.csv}' 'sources: {sales: {folder: landing, delivery: append, seed: sales.csv, key: [id]}}'
    lines replay.yml 'steps: [{crash: {after: 2}}, run, insert, run]'
    sweep '[.verdict, .comparisons, .hazards.crash]' test replay.yml
}

test_spilling() {
    (echo id,n && seq 30000 | sed 's/.*/&,1/') >kept.csv
    sed 's/,1/,2/' kept.csv | zstd -q >rebuilt.csv.zst
    sweep "$differences" diff kept.csv rebuilt.csv.zst -k id --memory 1M --limit 3
}

use_pair() {
    use_engine "$1"
    pair 'id int, n int' 'key: id' 'checks: [{range: n, max: 2}, {not_null: id}, {drift: id}]'
    both '(1, 1), (2, 2), (3, 3)'
    live 'INSERT INTO kept VALUES (4, 4), (3, 3);'
}

test_postgres() {
    use_pair postgres
    sweep "$differences" diff "$pg" kept rebuilt -k id
}

test_pushdown() {
    use_pair postgres
    sweep "$differences" diff "$pg" kept rebuilt -k id --strategy pushdown
}

test_check() {
    use_pair sqlite
    sweep '[.verdict, [.checks[].violations]]' check
}

use_incident() {
    use_ledger_of_sales sqlite
    local sales="(1, 1, 1, 1, 'north', '2025-03-04', 1250), (2, 1, 1, 2, 'south', '2025-04-04', 2375)"
    send "$sales, (3, 2, 1, 3, 'north', '2025-03-05', 411), $sales"
    live <careless.sql
}

test_shadow() {
    use_incident
    sweep "$differences" shadow --metrics metrics.prom
}

# It may fail to find the batch, and say so, but must name no other.
test_explain() {
    use_incident
    sweep "$differences + [[.causes[].batch] - [null, \"1\"]]" explain --repair repair.sql
}

try_job() {
    use_example revenue
    lines replay.yml 'steps: [run, replay, run]'
    JOB=jobs/$1.sql sweep '[.verdict, [.findings[].cause]]' test replay.yml
}

test_a_sound_job() {
    try_job sound
}

test_a_faulty_job() {
    try_job bug-replay
}

main "$@"
