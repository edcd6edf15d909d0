#!/usr/bin/env bash
# The rebuild sees what the sender sent, and nothing that the job wrote.
# shellcheck disable=SC2016
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

quick=(--depth quick --histories 0 --jobs 1)

passes() {
    expect 0 test "$@" --format json
    holds '.verdict == "pass"'
}

is_caught() {
    expect 1 test "$@" --format json
    holds '.findings | length > 0'
}

is_refused() {
    expect 2 test "${quick[@]}"
    mentions err "the rebuild reads the job's result"
}

# is_doubted TEXT ARGUMENT...
is_doubted() {
    expect 3 test "${@:2}" --format json
    holds "(.findings | length == 0) and any(.doubts[]; contains(\"$1\"))"
}

by_depot() {
    echo "SELECT depot, sum(kilos) AS kilos FROM $1 GROUP BY depot"
}

# write_parcels REBUILD [SETUP...]: kilos by depot, with a job that is sound. `sandbox` may be set beforehand.
write_parcels() {
    lines schema.sql 'CREATE TABLE parcels (id int NOT NULL, depot text NOT NULL, kilos int NOT NULL, done int NOT NULL DEFAULT 0);' \
        'CREATE TABLE loads (depot text PRIMARY KEY, kilos bigint);' 'CREATE TABLE staged (id int, depot text, kilos int);' "${@:2}"
    lines parcels.csv id,depot,kilos 1,east,3 2,west,4 3,east,5
    lines lockstep.yml "sandbox: ${sandbox:-sqlite}" 'setup: schema.sql' 'key: [depot]' 'incremental: {run: job.sql, result: loads}' \
        "rebuild: $1" 'sources: {parcels: {delivery: append, seed: parcels.csv, key: [id], never: [replay]}}'
    by_depot parcels >rebuild.sql
    lines job.sql "BEGIN; DELETE FROM loads; INSERT INTO loads $(by_depot parcels); COMMIT;"
}

use_rebuild() {
    sed -i "s/^rebuild:.*/rebuild: $1/" lockstep.yml
}

# ---- A job that writes to its source

test_a_job_may_purge_or_mark_what_it_has_read() {
    write_parcels '{result: rebuild.sql}'
    local add finish
    add="INSERT INTO loads $(by_depot 'parcels WHERE done = 0') ON CONFLICT (depot) DO UPDATE SET kilos = kilos + excluded.kilos;"
    for finish in 'DELETE FROM parcels;' 'UPDATE parcels SET done = 1;'; do
        lines job.sql "BEGIN; $add $finish COMMIT;"
        passes "${unguided[@]}"
        lines job.sql "$add $finish"
        is_caught "${quick[@]}"
    done
}

test_both_sides_get_the_same_identities_and_defaults() {
    sandbox=postgres write_parcels '{result: SELECT * FROM parcels}' \
        'ALTER TABLE parcels ADD arrival bigint GENERATED ALWAYS AS IDENTITY, ADD tag uuid DEFAULT gen_random_uuid(),' \
        '    ADD half int GENERATED ALWAYS AS (kilos / 2) STORED, ADD seen timestamptz DEFAULT clock_timestamp();' \
        'CREATE TABLE archive AS SELECT * FROM parcels;'
    sed -i 's/result: loads/result: archive/; s/^key:.*/key: [id]/' lockstep.yml
    lines job.sql 'WITH gone AS (DELETE FROM parcels RETURNING *) INSERT INTO archive SELECT * FROM gone;'
    passes "${quick[@]}"
    echo 'UPDATE archive SET tag = gen_random_uuid();' >>job.sql
    is_caught "${quick[@]}"
}

# ---- A rebuild that reads the job's result

test_nested_views_of_the_result_are_refused() {
    write_parcels '{result: outer_view}' 'CREATE VIEW inner_view AS SELECT * FROM loads;' 'CREATE VIEW outer_view AS SELECT * FROM inner_view;'
    is_refused
    use_rebuild '{result: outer_view, trusts: [loads]}'
    is_refused
}

test_a_copy_of_the_result_is_refused_though_it_is_topped_up() {
    write_parcels '{run: fill.sql, result: expected}' 'CREATE TABLE expected AS SELECT * FROM loads;'
    lines fill.sql 'DELETE FROM expected;' 'INSERT INTO expected SELECT * FROM loads;'
    is_refused
    echo "INSERT INTO expected $(by_depot 'parcels WHERE depot NOT IN (SELECT depot FROM loads)');" >>fill.sql
    is_refused
    use_rebuild '{command: sqlite3 -bail $LOCKSTEP_DB <fill.sql, result: expected}'
    is_refused
}

test_a_rebuild_may_fill_its_own_copy_of_the_result() {
    write_parcels '{run: fill.sql, result: expected}' 'CREATE VIEW expected AS SELECT * FROM loads;'
    lines fill.sql "INSERT OR IGNORE INTO loads $(by_depot parcels);"
    passes "${quick[@]}"
    cp fill.sql job.sql
    is_caught "${quick[@]}"
}

this_test slow
test_a_function_that_reads_the_result_is_refused() {
    sandbox=postgres write_parcels '{result: SELECT * FROM so_far()}' \
        'CREATE FUNCTION so_far() RETURNS SETOF loads LANGUAGE plpgsql AS $$' \
        "BEGIN RETURN QUERY EXECUTE 'SELECT * FROM lo' || 'ads'; END \$\$;"
    is_refused
    lines rebuild.sql "SELECT * FROM so_far() UNION ALL $(by_depot 'parcels WHERE depot NOT IN (SELECT depot FROM so_far())')"
    use_rebuild '{result: rebuild.sql}'
    is_refused
}

this_test slow
test_a_materialized_view_is_judged_by_what_it_reads() {
    sandbox=postgres write_parcels '{run: refresh.sql, result: kept}' 'CREATE MATERIALIZED VIEW kept AS SELECT * FROM loads;'
    lines refresh.sql 'REFRESH MATERIALIZED VIEW kept;'
    is_refused
    cat refresh.sql >>job.sql
    use_rebuild '{result: kept}'
    is_refused
    sed -i "s/kept AS .*/kept AS $(by_depot parcels);/" schema.sql
    is_doubted kept "${quick[@]}"
    use_rebuild '{result: kept, trusts: [kept]}'
    passes "${quick[@]}"
}

test_a_result_that_triggers_keep_is_no_rebuild() {
    write_parcels '{result: expected}' 'CREATE VIEW expected AS SELECT * FROM loads;' \
        'CREATE TRIGGER add_up AFTER INSERT ON parcels BEGIN' \
        'INSERT INTO loads VALUES (new.depot, 2 * new.kilos) ON CONFLICT (depot) DO UPDATE SET kilos = kilos + excluded.kilos; END;'
    lines job.sql 'DELETE FROM loads WHERE kilos IS NULL;'
    is_refused
    sed -i 's/run: job.sql, //' lockstep.yml
    is_refused
    use_rebuild '{result: rebuild.sql}'
    is_caught "${quick[@]}"
}

# ---- Staging

test_staging_is_a_doubt_until_it_is_trusted() {
    write_parcels '{result: rebuild.sql}'
    by_depot staged >rebuild.sql
    lines job.sql 'BEGIN;' 'DELETE FROM staged;' 'INSERT INTO staged SELECT id, depot, kilos FROM parcels;' \
        'DELETE FROM loads;' "INSERT INTO loads $(by_depot staged);" 'COMMIT;'
    is_doubted staged "${quick[@]}"
    local name
    for name in STAGED staged; do
        use_rebuild "{result: rebuild.sql, trusts: [$name]}"
        passes "${quick[@]}"
        holds ".unverified == [\"$name\"]"
    done
    sed -i 's/sum(kilos)/max(kilos)/' job.sql
    is_caught "${quick[@]}"
}

test_staging_that_the_job_creates_is_a_doubt_too() {
    write_parcels '{result: rebuild.sql}'
    by_depot fresh >rebuild.sql
    sed -i 's/BEGIN;/& DROP TABLE IF EXISTS fresh; CREATE TABLE fresh AS SELECT * FROM parcels;/' job.sql
    is_doubted fresh "${quick[@]}"
    use_rebuild '{result: rebuild.sql, trusts: [fresh]}'
    passes "${quick[@]}"
}

# ---- Agreement that shows nothing

test_a_rebuild_that_nothing_moves_is_a_doubt() {
    write_parcels '{result: rebuild.sql}'
    by_depot 'parcels WHERE false' >rebuild.sql
    lines job.sql 'DELETE FROM loads;'
    is_doubted 'Nothing that was sent changed the rebuild' "${quick[@]}"
}

test_a_scenario_whose_step_cannot_be_made_is_a_doubt() {
    write_parcels '{result: rebuild.sql}'
    lines steps.yml 'steps: [run, insert, run]'
    passes steps.yml
    lines steps.yml 'steps: [run, delete, run]'
    is_doubted 'delete was skipped' steps.yml
}

main "$@"
