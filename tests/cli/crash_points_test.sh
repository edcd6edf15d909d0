#!/usr/bin/env bash
# A crash after every commit, however it is made; and errors that must not pass for a source's refusal.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# The job's two steps, which are safe only in one transaction.
add='UPDATE totals SET amount = amount + (SELECT coalesce(sum(amount), 0) FROM events
     WHERE seq > (SELECT upto FROM progress))'
save='UPDATE progress SET upto = coalesce((SELECT max(seq) FROM events), upto)'

# totals_project SANDBOX HOW_THE_JOB_RUNS
totals_project() {
    lines schema.sql 'CREATE TABLE events (id int NOT NULL, amount int NOT NULL, seq bigint NOT NULL);' \
        'CREATE TABLE totals (amount bigint NOT NULL); INSERT INTO totals VALUES (0);' \
        'CREATE TABLE progress (upto bigint); INSERT INTO progress VALUES (-1);'
    lines seed.csv id,amount 1,5 2,7
    lines lockstep.yml "sandbox: \"$1\"" 'setup: schema.sql' "incremental: {$2, result: totals}" \
        'rebuild: {result: "SELECT coalesce(sum(amount), 0) AS amount FROM events"}' \
        'sources: {events: {delivery: append, seed: seed.csv, key: [id], change_id: seq, never: [replay]}}'
}

quick_test() {
    expect "$1" test --depth quick --histories 0 --format json
}

survives_crashes() {
    quick_test 0
    holds '.hazards.crash | .status == "pass" and .runs > 0'
}

fails_after_a_crash() {
    quick_test 1
    holds 'any(.findings[]; any(.hazards[]; . == "crash"))'
}

test_a_command_is_cut_at_a_chained_commit() {
    new_postgres
    totals_project "$pg" 'command: psql -Xq -v ON_ERROR_STOP=1 -f job.sql'
    lines job.sql "BEGIN; $add; $save; COMMIT AND CHAIN; COMMIT;"
    survives_crashes
    lines job.sql "BEGIN; $add; COMMIT AND CHAIN; $save; COMMIT;"
    fails_after_a_crash
}

test_a_command_is_cut_after_it_rolled_back_to_a_savepoint() {
    new_postgres
    totals_project "$pg" 'command: psql -Xq -v ON_ERROR_STOP=1 -f job.sql'
    lines job.sql "BEGIN; $add; SAVEPOINT s; ROLLBACK TO SAVEPOINT s; $save; COMMIT;"
    survives_crashes
    lines job.sql "BEGIN; $add; SAVEPOINT s; ROLLBACK TO SAVEPOINT s; COMMIT; $save;"
    fails_after_a_crash
}

this_test slow
test_a_command_is_cut_inside_one_message() {
    new_postgres
    totals_project "$pg" 'command: psql -Xq -v ON_ERROR_STOP=1 -f job.sql'
    lines job.sql "$add\\; $save;"
    survives_crashes
    lines job.sql "BEGIN\\; $add\\; COMMIT\\; $save;"
    fails_after_a_crash
    lines job.sql "DO \$\$ BEGIN $add; COMMIT; $save; END \$\$;"
    fails_after_a_crash
}

test_a_job_is_cut_inside_a_procedure_on_postgres() {
    new_postgres
    totals_project "$pg" 'run: job.sql'
    echo "CREATE PROCEDURE nightly() LANGUAGE plpgsql AS \$\$ BEGIN $add; $save; END \$\$;" >>schema.sql
    lines job.sql 'CALL nightly();'
    survives_crashes
    sed -i 's/; UPDATE progress/; COMMIT&/' schema.sql
    fails_after_a_crash
}

this_test slow
test_a_job_is_cut_inside_a_procedure_on_mariadb() {
    new_mariadb
    totals_project "$mariadb_odbc" 'run: job.sql'
    printf '%s\n' 'DELIMITER //' "CREATE OR REPLACE PROCEDURE nightly() BEGIN START TRANSACTION; $add; $save; COMMIT; END//" >>schema.sql
    lines job.sql 'CALL nightly();'
    survives_crashes
    sed -i 's/START TRANSACTION; //' schema.sql
    fails_after_a_crash
}

test_the_error_of_a_rule_is_a_finding() {
    local rule='CREATE RULE keep AS ON INSERT TO visits DO ALSO INSERT INTO pages SELECT NEW.page'
    new_postgres
    lines schema.sql 'CREATE TABLE visits (id int PRIMARY KEY, page text NOT NULL);' 'CREATE TABLE pages (page text PRIMARY KEY);'
    lines seed.csv id,page 1,home 2,about
    lines lockstep.yml "sandbox: \"$pg\"" 'setup: [schema.sql, rule.sql]' 'key: [page]' 'incremental: {result: pages}' \
        'rebuild: {result: SELECT DISTINCT page FROM visits}' 'sources: {visits: {delivery: append, seed: seed.csv, key: [id]}}'
    lines rule.sql "$rule ON CONFLICT DO NOTHING;"
    expect 0 test --histories 3
    lines rule.sql "$rule;"
    expect 1 test --histories 3 --format json
    holds 'any(.findings[]; .cause == "job fails")'
}

main "$@"
