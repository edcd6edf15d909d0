#!/usr/bin/env bash
# `test --strength`: faults that are made on purpose, and which of them the histories catch.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

quick=(--depth quick --histories 0)

# write_depots SANDBOX INCREMENTAL: the units in each depot.
write_depots() {
    lines schema.sql 'CREATE TABLE stock (id int PRIMARY KEY, depot varchar(20) NOT NULL, units int NOT NULL);' \
        'CREATE TABLE totals (depot varchar(20) PRIMARY KEY, units int);' 'CREATE TABLE notes (n int);'
    lines stock.csv id,depot,units 1,east,4 2,east,5 3,west,9
    lines lockstep.yml "sandbox: '$1'" 'setup: schema.sql' 'key: [depot]' "incremental: $2" \
        'rebuild: {result: "SELECT depot, sum(units) AS units FROM stock WHERE units >= 5 GROUP BY depot"}' \
        'sources: {stock: {delivery: in_place, seed: stock.csv}}'
    recount='DELETE FROM totals; INSERT INTO totals SELECT depot, sum(units) FROM stock WHERE units >= 5 GROUP BY depot;'
}

# survivors_are 'LINE CHANGE'...
survivors_are() {
    local IFS='|'
    holds "[.strength.survivors[] | \"\(.line) \(.change)\"] | join(\"|\") == \"$*\""
    holds '.strength | .mutants == .caught + (.survivors | length)'
}

test_it_lists_the_faults_that_no_history_caught() {
    write_depots sqlite '{run: job.sql, result: totals}'
    lines job.sql 'BEGIN;' "$recount" 'INSERT INTO notes VALUES (1);' 'COMMIT;'
    expect 0 test "${quick[@]}" --format json
    holds 'has("strength") | not'
    expect 0 test "${quick[@]}" --strength --format json
    survivors_are '1 transaction dropped' '3 statement dropped'
    holds '.strength | .caught == 5 and all(.survivors[]; .file == "job.sql" and (.cut_short | not))'
    expect 0 test "${quick[@]}" --strength
    mentions out 'Caught 5 of 7 faults' 'job.sql:3' 'INSERT INTO notes'
}

test_only_a_crash_catches_a_dropped_transaction() {
    write_depots sqlite '{run: job.sql, result: totals}'
    echo 'INSERT INTO notes VALUES (0);' >>schema.sql
    sed -i 's/in_place/append/; s/ WHERE units >= 5//' lockstep.yml
    echo 'never: [replay]' >>lockstep.yml
    lines job.sql 'BEGIN;' 'INSERT INTO totals SELECT depot, sum(units) FROM stock WHERE rowid > (SELECT n FROM notes) GROUP BY 1' \
        'ON CONFLICT (depot) DO UPDATE SET units = units + excluded.units;' \
        'UPDATE notes SET n = (SELECT coalesce(max(rowid), 0) FROM stock);' 'COMMIT;'
    expect 0 test "${quick[@]}" --strength --format json
    survivors_are
    sed -i 's/never: .*/never: [replay, crash]/' lockstep.yml
    expect 0 test "${quick[@]}" --strength --format json
    survivors_are '1 transaction dropped'
}

test_a_scenario_shows_how_little_it_catches() {
    write_depots sqlite '{run: job.sql, result: totals}'
    lines job.sql "$recount"
    lines once.yml 'steps: [run]'
    expect 0 test once.yml --strength --format json
    survivors_are '1 statement dropped'
    holds '.reach.goals == 0 and (.reach.gap | test("scenarios"))'
}

test_triggers_and_routines_are_mutated_but_not_what_the_rebuild_shares() {
    write_depots postgres '{result: totals}'
    # shellcheck disable=SC2016
    printf '%s\n' 'CREATE VIEW counted AS SELECT * FROM stock WHERE units >= 5;' \
        'CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN DELETE FROM totals;' \
        'INSERT INTO totals SELECT depot, sum(units) FROM counted GROUP BY depot;' 'DELETE FROM notes; RETURN NULL; END $$;' \
        'CREATE TRIGGER kept AFTER INSERT OR UPDATE OR DELETE ON stock EXECUTE FUNCTION keep();' >>schema.sql
    sed -i 's/FROM stock WHERE units >= 5/FROM counted/' lockstep.yml
    lines edit.yml 'steps: [run, correct, run]'
    expect 0 test edit.yml --strength --format json
    survivors_are '7 statement dropped'
    holds '.strength | .caught == 1 and .invalid == 1 and .survivors[0].file == "schema.sql" and (.gap | test("counted"))'
    nothing_left
}

test_a_mutant_that_cannot_run_is_not_counted() {
    write_depots sqlite '{run: job.sql, result: totals}'
    echo 'CREATE TABLE once (n int PRIMARY KEY); INSERT INTO once VALUES (1);' >>schema.sql
    lines job.sql "$recount" 'DELETE FROM once;' 'INSERT INTO once VALUES (1);'
    expect 0 test "${quick[@]}" --strength --format json
    survivors_are '3 statement dropped'
    holds '.strength | .invalid == 1 and .mutants == 6'
}

test_it_works_in_a_sandbox_of_one_database() {
    new_mariadb
    write_depots "$mariadb_odbc" '{run: job.sql, result: totals}'
    lines job.sql "$recount"
    lines once.yml 'steps: [run]'
    expect 0 test once.yml --strength --format json
    survivors_are '1 statement dropped'
    holds '.strength.caught == 4'
}

test_it_says_why_it_measured_nothing() {
    write_depots sqlite '{run: job.sql, result: totals}'
    lines job.sql "${recount/>= 5/> 5}"
    expect 1 test "${quick[@]}" --strength
    mentions out 'Strength was not measured: the job fails as it is'

    lines job.sql "$recount"
    expect 3 test --budget 0s --strength --format json
    holds '.strength | .mutants == 0 and .untried == 5 and (.gap | test("--budget"))'

    lines once.yml 'steps: [run]'
    # shellcheck disable=SC2016
    sed -i 's/run: job.sql/command: sqlite3 "$LOCKSTEP_DB" <job.sql/' lockstep.yml
    expect 0 test once.yml --strength
    mentions out 'Strength was not measured: the job is a command'
}

main "$@"
