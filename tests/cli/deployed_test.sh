#!/usr/bin/env bash
# What shadow reads in the live catalog: the code that is deployed, and whether the rebuild is only an echo.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

list_tests() {
    compgen -A function test_ | grep -v _on$
    printf '%s\n' test_{a_changed_view_starts_the_count_again,an_echo_is_refused}_on:{sqlite,duckdb,postgres,mariadb,trino}
    printf '%s\n' test_a_lost_trigger_starts_the_count_again_on:{sqlite,postgres,mariadb}
}

# clean_runs COUNT: a shadow run on the next day leaves a row of so many.
clean_runs() {
    today=$((${today:-0} + 1))
    on_day $today 0 shadow
    [[ ! -s err ]] || fail "shadow warned"
    on_day $today 3 gate --format json
    holds ".clean_runs == $1"
}

use_rebuild() {
    sed -i "s/^rebuild:.*/rebuild: {result: \"$1\"}/" lockstep.yml
}

this_test on trino slow
test_a_changed_view_starts_the_count_again_on() {
    use_engine "$1"
    pair 'id int'
    both '(1)'
    live 'CREATE VIEW inner_view AS SELECT id FROM rebuilt WHERE id > 0;
        CREATE VIEW outer_view AS SELECT id FROM inner_view;'
    use_rebuild outer_view
    clean_runs 1
    live 'CREATE VIEW unrelated AS SELECT id FROM kept;'
    clean_runs 2
    local replace='DROP VIEW inner_view; CREATE'
    [[ $1 == sqlite ]] || replace='CREATE OR REPLACE'
    live "$replace VIEW inner_view AS SELECT id FROM rebuilt WHERE id > -1;"
    clean_runs 1
    holds '.checklist[] | select(.name == "runs").finding | test("since the live view .*inner_view changed")'
    clean_runs 2
    expect 0 history --format json
    holds '.changes | length == 1 and .[0].changed == ["deployed"] and (.[0].redeployed[0] | test("inner_view"))'
    echo 'gate: {waive: {deployed: it is swapped nightly}}' >>lockstep.yml
    clean_runs 5
}

test_a_lost_trigger_starts_the_count_again_on() {
    use_engine "$1"
    pair 'id int' 'sources: {src: {delivery: in_place}}'
    both '(1)'
    live 'CREATE TABLE src (id int);'
    local trigger='CREATE TRIGGER removed AFTER DELETE ON src FOR EACH ROW' lose='DROP TRIGGER removed;'
    case $1 in
    sqlite) live "$trigger BEGIN DELETE FROM kept; END;" ;;
    mariadb) live "$trigger DELETE FROM kept;" ;;
    postgres)
        live "CREATE FUNCTION clear() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM kept; RETURN NULL; END'; $trigger EXECUTE FUNCTION clear()"
        lose='ALTER TABLE src DISABLE TRIGGER removed'
        ;;
    esac
    clean_runs 1
    clean_runs 2
    live "$lose"
    clean_runs 1
    expect 0 history
    grep -q 'the live trigger .*removed.* changed' out || fail "history does not name it"
}

test_explain_names_a_routine_that_was_replaced() {
    use_engine postgres
    pair 'id int'
    both '(1)'
    lines job.sql 'SET search_path = etl; CALL nightly();'
    sed -i 's/^incremental:.*/incremental: {run: job.sql, result: kept}/' lockstep.yml
    live "CREATE SCHEMA etl; CREATE SCHEMA dev; CREATE FUNCTION etl.rate() RETURNS int LANGUAGE sql AS \$\$SELECT 1\$\$;
        CREATE PROCEDURE etl.nightly() LANGUAGE plpgsql AS \$\$BEGIN EXECUTE 'SELECT etl.rate()'; END\$\$;
        CREATE TABLE parts (id int) PARTITION BY LIST (id)"
    clean_runs 1
    # Neither a namesake elsewhere nor a comment is a change.
    live "CREATE PROCEDURE dev.nightly() LANGUAGE sql AS 'SELECT 2';
        CREATE OR REPLACE FUNCTION etl.rate() RETURNS int LANGUAGE sql AS \$\$ SELECT 1 -- for now
        \$\$"
    clean_runs 2
    live 'INSERT INTO kept VALUES (2)'
    on_day 3 1 explain
    mentions out "triggers and routines stayed the same"
    live "CREATE OR REPLACE FUNCTION etl.rate() RETURNS int LANGUAGE sql AS 'SELECT 2'"
    on_day 3 1 explain
    mentions out "The live routine etl.rate() changed since."
    on_day 3 1 shadow
    on_day 3 1 explain --format json
    holds '.since | .changed == ["deployed"] and .redeployed == ["routine etl.rate()"]'
}

test_a_new_partition_is_no_change() {
    use_engine postgres
    pair 'id int' 'sources: {src: {delivery: append}}'
    both '(1)'
    live "CREATE TABLE src (id int) PARTITION BY LIST (id); CREATE TABLE one PARTITION OF src FOR VALUES IN (1);
        CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
        CREATE TRIGGER each_row AFTER INSERT ON src FOR EACH ROW EXECUTE FUNCTION pass()"
    clean_runs 1
    live 'CREATE TABLE two PARTITION OF src FOR VALUES IN (2)'
    clean_runs 2
    DATABASE_URL=$pg_odbc clean_runs 3
    live 'CREATE RULE swallow AS ON INSERT TO two DO INSTEAD NOTHING'
    clean_runs 1
}

refused() {
    use_rebuild "$1"
    expect 2 shadow
    mentions err "agree with itself"
}

this_test on trino slow
test_an_echo_is_refused_on() {
    use_engine "$1"
    pair 'id int'
    both '(1)'
    live 'CREATE VIEW near AS SELECT id FROM kept;
        CREATE VIEW far AS SELECT id FROM near;'
    refused 'SELECT id FROM kept'
    refused far
    refused 'SELECT id FROM rebuilt WHERE id IN (SELECT id FROM far)'
    expect 2 explain
    use_rebuild 'WITH kept AS (SELECT id FROM rebuilt) SELECT id FROM kept'
    expect 0 shadow
    # The result is a view: first of the job's own table, and then of the rebuild's.
    sed -i 's/^incremental:.*/incremental: {result: far}/' lockstep.yml
    refused kept
    use_rebuild rebuilt
    expect 0 shadow
}

test_an_echo_through_a_routine_a_materialized_view_or_a_trigger_is_refused() {
    use_engine postgres
    pair 'id int'
    live "CREATE FUNCTION all_ids() RETURNS SETOF int LANGUAGE plpgsql AS \$\$BEGIN RETURN QUERY SELECT id FROM kept; END\$\$;
        CREATE MATERIALIZED VIEW stored AS SELECT id FROM kept"
    refused 'SELECT id FROM all_ids() id'
    refused stored
    live "CREATE FUNCTION built() RETURNS SETOF int LANGUAGE plpgsql AS \$\$BEGIN RETURN QUERY EXECUTE 'SELECT id FROM kept'; END\$\$;
        CREATE SCHEMA audit; CREATE TABLE audit.kept (id int)"
    refused 'SELECT id FROM built() id'
    live 'ALTER FUNCTION built SET search_path = audit, public'
    expect 0 shadow
    use_rebuild rebuilt
    expect 0 shadow
    live "CREATE FUNCTION mirror() RETURNS trigger LANGUAGE plpgsql AS \$\$BEGIN INSERT INTO rebuilt VALUES (NEW.id); RETURN NULL; END\$\$;
        CREATE TRIGGER mirror AFTER INSERT ON kept FOR EACH ROW EXECUTE FUNCTION mirror()"
    refused rebuilt
}

test_a_lookup_that_both_sides_join_is_no_echo() {
    use_engine sqlite
    pair 'id int' 'sources: {src: {delivery: append}}'
    live 'CREATE TABLE src (id int); CREATE TABLE names (id int, name text);
        CREATE VIEW shown AS SELECT id, name FROM kept JOIN names USING (id)'
    lines job.sql 'INSERT INTO kept SELECT id FROM src EXCEPT SELECT id FROM kept'
    sed -i 's/^incremental:.*/incremental: {run: job.sql, result: shown}/' lockstep.yml
    use_rebuild 'SELECT id, name FROM src JOIN names USING (id)'
    expect 0 shadow
    refused 'SELECT id, name FROM kept JOIN names USING (id) JOIN src USING (id)'
    # What a command writes is not seen.
    sed -i 's/run: job.sql/command: job/' lockstep.yml
    refused 'SELECT id, name FROM kept JOIN names USING (id) JOIN src USING (id)'
    refused 'SELECT id, NULL AS name FROM kept'
    use_rebuild 'SELECT id, name FROM rebuilt JOIN names USING (id)'
    expect 0 shadow
}

test_a_script_that_copies_the_result_is_refused() {
    use_engine sqlite
    pair 'id int' 'sources: {src: {delivery: append}}'
    live 'CREATE TABLE src (id int)'
    sed -i 's/^rebuild:.*/rebuild: {run: rebuild.sql, result: rebuilt}/' lockstep.yml
    lines rebuild.sql 'DROP TABLE rebuilt; CREATE TABLE rebuilt AS SELECT * FROM kept LIMIT 0; INSERT INTO rebuilt SELECT * FROM src'
    expect 0 shadow
    lines rebuild.sql 'DELETE FROM rebuilt; INSERT INTO rebuilt SELECT * FROM kept'
    expect 2 shadow
    mentions err "rebuild.run reads kept"
}

test_two_results_in_one_table_are_no_echo() {
    use_engine sqlite
    pair 'id int, how text'
    sed -i "s/^incremental:.*/incremental: {result: SELECT id FROM kept WHERE how = 'job'}/" lockstep.yml
    use_rebuild "SELECT id + 0 AS id FROM kept WHERE how = 'job'"
    expect 0 shadow
    mentions err "both sides read kept"
    echo 'sources: {src: {delivery: append}}' >>lockstep.yml
    refused "SELECT id + 0 AS id FROM kept WHERE how = 'job'"
    use_rebuild "SELECT id FROM kept WHERE how = 'full'"
    expect 0 shadow
}

test_agreement_is_no_verdict_while_the_catalog_cannot_be_read() {
    use_engine postgres
    pair 'id int'
    both '(1)'
    live "CREATE VIEW echo AS SELECT id FROM kept; CREATE ROLE reader_$$ LOGIN; GRANT SELECT ON kept, rebuilt, echo TO reader_$$;
        REVOKE EXECUTE ON FUNCTION pg_get_viewdef(oid) FROM PUBLIC"
    export DATABASE_URL=${DATABASE_URL/postgres@/reader_$$@}
    use_rebuild echo
    expect 3 shadow --format json
    holds '.verdict == "inconclusive" and (.doubt | test("may only echo.*permission denied"))'
    expect 2 explain
    mentions err "may only echo"
    expect 3 gate --format json
    holds '.clean_runs == 0'
    # A difference needs no such check.
    live 'CREATE OR REPLACE VIEW echo AS SELECT id + 1 AS id FROM rebuilt'
    expect 1 shadow
    expect 1 explain
}

test_what_mariadb_hides_from_a_reader_is_not_vouched_for() {
    use_engine mariadb
    pair 'id int'
    both '(1)'
    live "CREATE VIEW hidden AS SELECT id FROM rebuilt; CREATE USER reader_$$@localhost; GRANT SELECT ON $mariadb_name.* TO reader_$$@localhost"
    use_rebuild hidden
    clean_runs 1
    holds 'all(.exceptions[]; .subject | test("deployed") | not)'
    export DATABASE_URL=${DATABASE_URL/User=root/User=reader_$$}
    on_day 2 0 shadow
    mentions err "may not read the live view"
    use_rebuild rebuilt
    clean_runs 1
    holds 'any(.exceptions[]; .reason | test("lacks TRIGGER"))'
}

main "$@"
