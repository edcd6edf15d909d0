#!/usr/bin/env bash
# `lockstep test` in scratch schemas beside production: on MariaDB through ODBC, and on Trino with Iceberg.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# The URL's own database is production, and has tables of the same names.
use_mariadb() {
    new_mariadb
    prefix=w$$
    on_mariadb -e 'CREATE TABLE orders (id int, other text); CREATE TABLE kept (id int); INSERT INTO kept VALUES (99);'
    lines schema.sql 'CREATE TABLE orders (id int NOT NULL, day date NOT NULL, cents int, seen_at datetime(6) NOT NULL);' \
        'CREATE SCHEMA lockstep_scratch_marts; CREATE TABLE lockstep_scratch_marts.kept (id int, day date, cents int);'
    lines job.sql 'BEGIN; DELETE FROM lockstep_scratch_marts.kept;' 'INSERT INTO lockstep_scratch_marts.kept SELECT id, day, cents FROM orders; COMMIT;'
    lines lockstep.yml "sandbox: $mariadb_odbc" "sandbox_schema: $prefix" 'setup: schema.sql' 'key: id' \
        'incremental: {run: job.sql, result: lockstep_scratch_marts.kept}' 'rebuild: {result: "SELECT id, day, cents FROM orders"}' \
        'sources: {orders: {delivery: in_place, key: [id], event_time: day, loaded_at: seen_at}}'
    lines short.yml 'steps: [run, insert, run]'
}

# schemas_are NAMES: those that start with the prefix; and production is as it was.
schemas_are() {
    local found
    found=$(on_mariadb -e "SHOW DATABASES LIKE '${prefix}\\_%'" | xargs)
    [[ $found == "$1" ]] || fail "the schemas are: $found"
    [[ $(on_mariadb -e 'SHOW TABLES; SELECT * FROM kept; SELECT count(*) FROM orders' | xargs) == 'kept orders 99 0' ]] || fail "production changed"
}

test_a_sound_job_passes_and_leaves_nothing() {
    use_mariadb
    expect 0 test --format json
    holds '.partial == null and .statements > 100 and ([.hazards | .move, .delete, .late, .crash | .status] | all(. == "pass"))'
    schemas_are ''
}

this_test slow
test_a_fault_is_found_and_replayed() {
    use_mariadb
    lines job.sql 'INSERT INTO lockstep_scratch_marts.kept SELECT id, day, cents FROM orders WHERE id NOT IN (SELECT id FROM lockstep_scratch_marts.kept);'
    sed -i 's/loaded_at: seen_at/&, never: [correct, delete, null]/' lockstep.yml
    expect 1 test --format json
    holds '.findings[0] | .hazards == ["move"] and .steps <= 4'
    expect 1 test .lockstep/scenarios/*.yml
    expect 1 test --no-shrink --format json
    holds '.findings[0].steps >= 4 and .statements < 1000'
    schemas_are ''
}

test_a_write_to_production_is_refused_wherever_it_stands() {
    use_mariadb
    local file
    for file in schema.sql job.sql; do
        cp $file saved
        echo "DELETE FROM $mariadb_name.kept;" >>$file
        expect 2 test short.yml
        mentions err "$file, line 3: it may write to $mariadb_name.kept"
        mv saved $file
    done
    lines sql.yml "steps: [run, {sql: DELETE FROM $mariadb_name.kept}, run]"
    expect 2 test sql.yml
    mentions err "not in this test's scratch schemas"
    sed "s/{orders:/{$mariadb_name.orders:/" lockstep.yml >other.yml
    expect 2 test -f other.yml short.yml
    mentions err "the source $mariadb_name.orders is not in this test's scratch schemas"
    schemas_are ''
}

test_what_cannot_be_seen_needs_consent() {
    use_mariadb
    echo 'CREATE PROCEDURE nightly() REPLACE INTO lockstep_scratch_marts.kept SELECT id, day, cents FROM orders WHERE false;' >>schema.sql
    echo 'CALL nightly();' >>job.sql
    expect 2 test short.yml
    mentions err "consent: [routines]"
    echo 'consent: [routines]' >>lockstep.yml
    expect 0 test short.yml
    # shellcheck disable=SC2016
    lines job.sh 'sed "s/lockstep_scratch/$LOCKSTEP_SCHEMA/g" job.sql | mariadb --no-defaults -S "$TEST_MARIADB_SOCKET" -u root "$LOCKSTEP_SCHEMA"'
    sed -i 's/run: job.sql/command: sh job.sh/' lockstep.yml
    expect 2 test short.yml
    mentions err "consent: [commands]"
    sed -i 's/\[routines\]/[routines, commands]/' lockstep.yml
    expect 0 test short.yml
    schemas_are ''
}

has_started() {
    [[ $(on_mariadb -e "SHOW DATABASES LIKE '${prefix}\\_%\\_job\\_marts'") ]]
}

test_only_marked_schemas_of_dead_runs_are_dropped() {
    use_mariadb
    local others="${prefix}_0123456789ab ${prefix}_0123456789ab_job ${prefix}_aaaaaaaaaaaa ${prefix}_sales" name before
    for name in $others ${prefix}_bbbbbbbbbbbb ${prefix}_bbbbbbbbbbbb_job; do
        on_mariadb -e "CREATE SCHEMA $name"
    done
    on_mariadb -e "CREATE TABLE ${prefix}_aaaaaaaaaaaa.lockstep_run AS SELECT '1@elsewhere' AS run_owner, $(date +%s)000000 AS seen_at;
        CREATE TABLE ${prefix}_bbbbbbbbbbbb.lockstep_run AS SELECT '1@elsewhere' AS run_owner, $(date -d '2 days ago' +%s)000000 AS seen_at"
    lockstep test --depth full --histories 100000 >running 2>&1 &
    eventually has_started
    kill -STOP $!
    before=$(on_mariadb -e "SHOW DATABASES LIKE '${prefix}\\_%'" | grep -cE "^${prefix}_[0-9a-f]{12}\$")
    expect 0 test short.yml
    [[ $(on_mariadb -e "SHOW DATABASES LIKE '${prefix}\\_%'" | grep -cE "^${prefix}_[0-9a-f]{12}\$") == "$before" ]] || fail "a living run lost its mark"
    kill -KILL $!
    wait $! || true
    expect 0 test short.yml
    schemas_are "$others"
}

test_a_budget_stops_it_without_a_pass() {
    use_mariadb
    echo 'SELECT sleep(0.3);' >>job.sql
    expect 3 test --budget 1500ms --format json
    holds '.partial == "--budget ran out" and (.left_out | index("new rows arrive, in old groups and in new ones")) and .comparisons < 7'
    schemas_are ''
}

this_test needs:trino very_slow
test_a_merge_on_the_partition_duplicates_a_moved_row_on_trino() {
    new_trino
    use_example iceberg-orders
    export SANDBOX_URL=$TEST_TRINO_URL/iceberg
    sed -i "s/^sandbox_schema: .*/sandbox_schema: w$$/" lockstep.yml
    lines move.yml 'steps: [run, move, run]'
    JOB=jobs/bug-matches-partition.sql expect 1 test move.yml --no-shrink --format json
    holds '.findings[0].diff.keys.duplicated == 1'
    [[ -z $(on_trino "SHOW SCHEMAS FROM iceberg LIKE 'w$$%'") ]] || fail "it left schemas"
    sed -i '/^sandbox_schema/d' lockstep.yml
    expect 2 test
    mentions err "needs a sandbox_schema"
}

main "$@"
