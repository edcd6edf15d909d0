#!/usr/bin/env bash
# Fails the Nth allocation, read, write and fetch. Each run must give the right answer or exit 2, and leave no mess.
# FAULT_POINTS says how many values of N to try, spread evenly; `all` tries every one.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

kinds=(read write fetch allocation)

# A command that will not run twice on the same files redefines this.
before_each_run() {
    :
}

# What a run that gives the right answer has written must be right too. A test redefines this to print it.
written() {
    :
}

answer() {
    jq -c "$1" out
    written
}

# A test may set `admission` to words with which a run may give another answer, though it may not turn into a pass.
admits_it() {
    [[ ${admission:-} ]] && ((status != 0 || wanted == 0)) && [[ $(cat out && written) == *"$admission"* ]]
}

# sweep ANSWER ARGUMENT...: the first is a jq filter for what must not change.
sweep() {
    local kind count step n status right files state wanted=0 points=${FAULT_POINTS:-12}
    export FAULT_COUNT=$work/count ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0
    lockstep "${@:2}" --format json >out 2>err || wanted=$?
    ((wanted != 2)) || fail "it fails with no fault"
    right=$(answer "$1")
    ! status=$wanted admits_it || fail "it admits to a fault where there is none"
    files=$(ls -A . "$TMPDIR")
    for kind in "${kinds[@]}"; do
        [[ $kind != allocation || $build != *@(sanitized|coverage) ]] || continue # the sanitizers and gcov allocate too
        with_fault "$kind:0" "${@:2}"
        ((status == wanted)) || fail "it exits $status with the faults loaded"
        count=$(<"$FAULT_COUNT")
        [[ $points == all ]] && step=1 || step=$((count / points + 1))
        for ((n = (step + 1) / 2; n <= count; n += step)); do
            with_fault "$kind:$n" "${@:2}"
            if ((status == 2)); then
                [[ -s err || -s out ]] || fail "$kind $n: exit 2 with no message"
            elif ((status != wanted)) || [[ $(answer "$1") != "$right" ]]; then
                admits_it || fail "$kind $n: exit $status with $(answer "$1"), not $wanted with $right"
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
    before_each_run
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

test_a_library_that_exits_gives_no_verdict() {
    use_pair sqlite
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 with_fault quit:1 diff "$DATABASE_URL" kept rebuilt -k id
    ((status == 2)) || fail "it exits $status"
    holds '.error.message == "a library ended the program"'
}

test_check() {
    use_pair sqlite
    sweep '[.verdict, [.checks[].violations]]' check
}

# use_incident [ENGINE]
use_incident() {
    use_ledger_of_sales "${1:-sqlite}"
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

test_shadow_pushed_down() {
    use_incident postgres
    FAULT_POINTS=${FAULT_POINTS:-6} sweep "$differences" shadow --strategy pushdown
}

test_explain_pushed_down() {
    use_incident postgres
    FAULT_POINTS=${FAULT_POINTS:-6} sweep "$differences + [[.causes[].batch] - [null, \"1\"]]" explain --strategy pushdown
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

# use_shop one|several: a pipeline with that many results, whose job has run.
use_shop() {
    cp "$root"/tests/fixtures/shop/{*.sql,common.yml} .
    cp "$root/tests/fixtures/shop/$1.yml" lockstep.yml
    use_engine sqlite
    live <schema.sql
    visit 1 1
}

# visit ID SEQ: a row arrives or is corrected, and the job runs.
visit() {
    live "INSERT INTO visits VALUES ($1, '2025-0$1', 10 * $2, $2); $(<job.sql)"
}

# A row is wrong in the first result, and so in the second.
use_wrong_results() {
    use_shop several
    visit 2 2
    live 'UPDATE latest SET pages = 7 WHERE id = 2; UPDATE totals SET pages = 7 WHERE pages = 20;'
}

test_shadow_of_several_results() {
    use_wrong_results
    sweep '[.verdict, .first_wrong, [.results[] | [.name, .verdict, .keys]]]' shadow
}

# A script with a part missing would be run all the same.
test_explain_upstream_and_repair() {
    use_wrong_results
    # shellcheck disable=SC2317  # `sweep` calls it
    written() { grep -v '^--' repair.sql; }
    sweep '[.verdict, [.results[] | [.name, .keys, ([.causes[].result] - [null, "latest"])]]]' explain --repair repair.sql
}

# The gate of the first release's ledger is open on day 8.
use_open_gate() {
    cp -R "$root/tests/fixtures/open-gate-1/." .
    mv state .lockstep
    admission='cannot read'
    export LOCKSTEP_NOW=2025-06-08T03:00:00Z
}

# Only its newest run, or only an edit, shuts it. To miss either would open it.
use_gates_that_are_just_shut() {
    mkdir differs edited
    (cd edited && use_open_gate && echo 'LIMIT 1' >>job.sql)
    cd differs
    use_open_gate
    sqlite3 live.db '.read schema.sql' "INSERT INTO visits VALUES (1, '2025-04', 1, 1)"
    LOCKSTEP_NOW=2025-06-08T04:00:00Z expect 1 shadow --record ../record.json
    export LOCKSTEP_NOW=2025-06-08T05:00:00Z
    cd ..
}

gate_answer='[.verdict, .clean_runs, [.checklist[].status], [.exceptions[].kind]]'

test_an_open_gate() {
    use_open_gate
    sweep "$gate_answer" gate
}

test_a_shut_gate() {
    use_gates_that_are_just_shut
    sweep "$gate_answer" gate differs
}

test_status() {
    use_gates_that_are_just_shut
    sweep '[.verdict, [.projects[].verdict]]' status
}

test_history_and_import() {
    use_gates_that_are_just_shut
    cd differs
    sweep '[[.runs[].id], .difference]' history
    # shellcheck disable=SC2317
    before_each_run() { cp "$root/tests/fixtures/open-gate-1/state/ledger.db" .lockstep; }
    before_each_run
    sweep '[.added, .known]' history import ../record.json
}

# To take it for an empty one would lose the run that shuts the gate.
test_a_folder_of_records_that_cannot_be_listed() {
    use_gates_that_are_just_shut
    mkdir records
    mv record.json records
    # shellcheck disable=SC2317
    before_each_run() { rm -f state/*; }
    cp -R records more
    kinds=(read)
    FAULT_POINTS=all sweep '.added + .known' history import records more --state state
}

# sweep_init ARGUMENT...: it writes the same project as with no fault.
sweep_init() {
    mkdir new
    admission='could not be ' # read, or listed
    # shellcheck disable=SC2317
    {
        before_each_run() { rm -f new/*; }
        written() { cat new/*; }
    }
    sweep .files init "$@" -f new/lockstep.yml
}

test_init() {
    use_shop several
    rm lockstep.yml
    sweep_init "$DATABASE_URL" --job job.sql --seed-rows 1
}

test_init_on_postgres() {
    use_engine postgres
    use_example revenue
    sed 's/INTEGER PRIMARY KEY AUTOINCREMENT/serial/' schema.sql | live
    sweep_init "$pg" monthly_revenue --source sale_changes
}

this_test needs:duckdb
test_init_from_dbt() {
    use_example dbt-rentals
    export signals=$work
    cp "$root/tests/fixtures/dbt/manifest.json" "$signals"
    install -D "$root/tests/fixtures/dbt/stand-in" "$work/bin/dbt"
    PATH=$work/bin:$PATH
    duckdb live.duckdb <schema.sql
    sweep_init --dbt duckdb:live.duckdb --sandbox duckdb
}

test_lint() {
    use_example orders
    JOB=jobs/bug-partition-in-match.sql sweep '[.verdict, [.findings[] | [.rule, .line]]]' lint
}

test_lint_of_dbt_models() {
    use_example dbt-daily-sales
    sweep '[.verdict, [.findings[] | [.rule, .file, .line]]]' lint models
}

# A fault of Lockstep's own must not count as a mutant that was caught.
test_strength() {
    use_shop one
    lines job.sql 'DELETE FROM latest WHERE id > 0;' 'INSERT INTO latest SELECT id, month, pages FROM (SELECT *, max(seq) FROM visits GROUP BY id);'
    lines short.yml 'steps: [insert, run]'
    expect 0 test short.yml --strength --format json
    holds '.strength | .caught == 1 and .mutants > 1'
    sweep '[.verdict, .strength.caught <= 1]' test short.yml --strength --jobs 1
}

this_test slow
test_a_job_with_several_results() {
    use_shop several
    lines short.yml 'steps: [insert, run, correct, {crash: {after: 1}}, run]'
    sweep '[.verdict, .results, .comparisons]' test short.yml
}

# sweep_sandbox SANDBOX [LINE...]: a fault there must not pass for the job's.
sweep_sandbox() {
    lines schema.sql 'CREATE TABLE sales (id int NOT NULL, n int NOT NULL); CREATE TABLE kept (id int, n int);'
    lines job.sql 'DELETE FROM kept; INSERT INTO kept SELECT id, n FROM sales;'
    lines lockstep.yml "sandbox: $1" 'setup: schema.sql' 'incremental: {run: job.sql, result: kept}' \
        'rebuild: {result: "SELECT id, n FROM sales"}' 'sources: {sales: {delivery: in_place, key: [id]}}' "${@:2}"
    lines short.yml 'steps: [insert, run]'
    FAULT_POINTS=${FAULT_POINTS:-4} sweep '[.verdict, .comparisons]' test short.yml
}

this_test slow
test_a_duckdb_sandbox() {
    [[ ${FAULT_POINTS:-} ]] || kinds=(write) # and enough of them to fail a commit
    FAULT_POINTS=${FAULT_POINTS:-24} sweep_sandbox duckdb
}

this_test slow
test_a_warehouse() {
    new_mariadb
    kinds=(read write) # MariaDB's driver crashes when an allocation fails
    sweep_sandbox "$mariadb_odbc" "sandbox_schema: f$$"
}

main "$@"
