#!/usr/bin/env bash
# Sandboxes on servers: what they touch, and what they leave behind.
# shellcheck disable=SC2154,SC2016
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# A command's own folder is private to it, so it leaves word for the test in $signals.
with_command() {
    export signals=$work
    use_example usage-command
    lines s.yml 'steps: [run, insert, run]'
    lines job.sh "$@"
    sed -i '0,/  command: .*/s//  command: sh job.sh/' lockstep.yml
}

sandbox_databases() {
    on_postgres -c "SELECT count(*) FROM pg_database WHERE datdba = '$pg_name'::regrole"
}

no_sessions_of_own_user() {
    [[ $(on_postgres -c "SELECT count(*) FROM pg_stat_activity WHERE usename = '$pg_name'") == 0 ]]
}

# Sets `own_url`: a user who may create databases, and whose own can therefore be counted.
new_sandbox_user() {
    new_postgres
    on_postgres -c "CREATE ROLE $pg_name LOGIN CREATEDB; CREATE TABLE precious AS SELECT 1"
    own_url=${pg/postgres@/$pg_name@}
}

is_gone() {
    [[ ! -e /proc/$1/cwd ]]
}

test_a_command_can_reach_only_the_sandbox() {
    with_command 'env >"$signals/seen"; psql -Xq "$WAREHOUSE" -f jobs/sound.sql'
    echo 'database: ${DATABASE_URL}' >>lockstep.yml
    local live="postgresql://ann:hunter2@/live?host=$PWD/absent"
    DATABASE_URL=$live WAREHOUSE=$live PG_URL=$live PGSERVICE=live PGHOSTADDR=127.0.0.1 PGHOST=$PWD/absent expect 0 test s.yml
    lacks "$signals/seen" hunter2
    lacks "$signals/seen" PGSERVICE
    lacks "$signals/seen" PGHOSTADDR
    mentions "$signals/seen" "PGHOST=$TMPDIR/lockstep-sandbox-" "DATABASE_URL=postgresql://postgres@/lockstep_sandbox_"
    nothing_left
}

test_a_command_that_never_touches_the_sandbox_stops_the_test() {
    with_command true
    sed -i 's/  command: psql.*/  command: touch $signals\/rebuilt/' lockstep.yml
    expect 2 test
    mentions err "never touched the sandbox"
    [[ ! -e $signals/rebuilt ]] || fail "the rebuild ran"
    use_example revenue
    sed -i 's/  run: .*/  command: "true"/' lockstep.yml
    expect 2 test
    mentions err "never touched the sandbox"
    nothing_left
}

test_a_failing_command_shows_its_output() {
    with_command 'psql -Xqc "SELECT 1" >/dev/null; echo the disk is on fire; exit 7'
    expect 2 test
    mentions err "status 7" "the disk is on fire"
    nothing_left
}

test_a_timeout_ends_the_command_and_all_that_it_started() {
    with_command 'sleep 600 & echo $! >"$signals/child"; wait'
    echo 'timeout: 500ms' >>lockstep.yml
    expect 2 test
    mentions err "timed out"
    eventually is_gone "$(cat "$signals/child")"
    nothing_left
}

test_the_private_cluster_is_closed_to_others_and_goes_on_an_interrupt() {
    with_command 'touch "$signals/started"; sleep 600'
    lockstep test >out 2>err &
    eventually test -e "$signals/started"
    local server
    server=$(head -n 1 "$TMPDIR"/lockstep-sandbox-*/data/postmaster.pid)
    [[ $(stat -c %a "$TMPDIR"/lockstep-sandbox-* | sort -u) == 700 ]] || fail "the folder is open to others"
    kill -INT $!
    await 2 $!
    is_gone "$server" || fail "the server is still running"
    nothing_left
}

test_the_next_run_clears_a_killed_one() {
    with_command '[ -e "$signals/started" ] || { touch "$signals/started"; exec psql -Xqc "SELECT pg_sleep(600)"; }; psql -Xq -f jobs/sound.sql'
    lockstep test >out 2>err &
    eventually test -e "$signals/started"
    local server
    server=$(head -n 1 "$TMPDIR"/lockstep-sandbox-*/data/postmaster.pid)
    kill -KILL $!
    await 137 $!
    eventually is_gone "$server"
    expect 0 test s.yml
    nothing_left
}

test_on_a_shared_server_only_its_own_databases_come_and_go() {
    new_sandbox_user
    with_command '[ -e "$signals/started" ] || { touch "$signals/started"; exec psql -Xqc "SELECT pg_sleep(600)"; }; psql -Xq -f jobs/sound.sql'
    lockstep test --sandbox "$own_url" >killed.log 2>&1 &
    eventually test -e "$signals/started"
    expect 0 test s.yml --sandbox "$own_url"
    [[ $(sandbox_databases) == 2 ]] || fail "a live run lost its databases"
    kill -KILL $!
    await 137 $!
    on_postgres -c "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '$pg_name' AND query LIKE '%pg_sleep%'" >/dev/null
    eventually no_sessions_of_own_user
    expect 0 test s.yml --sandbox "$own_url"
    [[ $(sandbox_databases) == 0 && $(on_postgres -c '\dt' | cut -d'|' -f2) == precious ]] || fail "something was left, or lost"
    nothing_left
}

test_a_password_reaches_a_command_only_through_its_environment() {
    new_postgres
    on_postgres -c "CREATE ROLE guarded LOGIN CREATEDB PASSWORD 'hunter2'" 2>/dev/null || true
    with_command 'echo "$LOCKSTEP_URL" >"$signals/seen"; psql -Xq "$LOCKSTEP_URL" -f jobs/bug-position-saved-later.sql'
    lines s.yml 'steps: [{crash: {after: 1}}, run]'
    expect 1 test s.yml --sandbox "${pg/postgres@/guarded:hunter2@}"
    mentions out "dies after commit 1"
    lacks out hunter2
    lacks "$signals/seen" hunter2
}

mariadb_is_sleeping() {
    [[ $(on_mariadb -e "SELECT count(*) FROM information_schema.processlist WHERE db = '$mariadb_name' AND info LIKE 'DO sleep%'") == 1 ]]
}

write_mariadb_project() {
    lines schema.sql 'CREATE TABLE `kinds` (kind varchar(8) PRIMARY KEY);' "INSERT INTO kinds VALUES ('a'), ('b');" \
        "CREATE TABLE t (arrival bigint AUTO_INCREMENT PRIMARY KEY, id int NOT NULL UNIQUE, kind varchar(8) NOT NULL REFERENCES kinds (kind),
            state enum('new', 'paid') NOT NULL, n decimal(6, 2) NOT NULL CHECK (n > 0), at datetime(6) NOT NULL);" \
        'CREATE TABLE result (kind varchar(8) PRIMARY KEY, n decimal(12, 2));' 'CREATE TABLE progress AS SELECT 0 AS arrival;' \
        'CREATE VIEW fresh AS SELECT * FROM t WHERE arrival > (SELECT arrival FROM progress);' 'CREATE PROCEDURE noop() BEGIN DO 1; END;'
    lines sound.sql 'START TRANSACTION;' 'INSERT INTO result SELECT kind, sum(n) FROM fresh GROUP BY kind ON DUPLICATE KEY UPDATE n = result.n + VALUES(n);' \
        'UPDATE progress SET arrival = (SELECT coalesce(max(arrival), 0) FROM t);' 'COMMIT;'
    grep -v -e START -e COMMIT sound.sql >no-transaction.sql
    lines rebuild.sql 'DELETE FROM result;' 'INSERT INTO result SELECT kind, sum(n) FROM t GROUP BY kind;'
    lines lockstep.yml 'setup: schema.sql' 'incremental:' '  run: ${JOB:-sound.sql}' '  result: result' \
        'rebuild: {result: "SELECT kind, sum(n) AS n FROM t GROUP BY kind"}' 'sources: {t: {delivery: append, key: [id], loaded_at: at}}'
}

this_test slow
test_an_odbc_sandbox_finds_a_crash_bug_and_is_left_empty() {
    new_mariadb
    write_mariadb_project
    expect 0 test --sandbox "$mariadb_odbc" --depth quick --format json
    holds '.hazards.crash.status == "pass" and .hazards.replay.status == "not_covered"'
    JOB=no-transaction.sql expect 1 test --sandbox "$mariadb_odbc" --depth quick --format json
    holds '[.findings[] | .cause, .hazards[]] == ["double counting", "crash"]'
    [[ -z $(on_mariadb -e "SHOW TABLES; SHOW PROCEDURE STATUS WHERE db = '$mariadb_name'") ]] || fail "something was left"
}

this_test slow
test_a_rebuild_in_place_cannot_repair_the_state_under_test() {
    new_mariadb
    write_mariadb_project
    sed -i 's/^rebuild:.*/rebuild: {run: rebuild.sql, result: result}/' lockstep.yml
    lines s.yml 'steps: [run, insert, {crash: {after: 1}}, run, insert, run]'
    expect 0 test s.yml --sandbox "$mariadb_odbc"
    JOB=no-transaction.sql expect 1 test s.yml --sandbox "$mariadb_odbc"
}

test_an_odbc_database_with_anything_of_the_users_is_refused() {
    new_mariadb
    write_mariadb_project
    lines slow.sql 'DO sleep(3);'
    lines s.yml 'steps: [run]'
    JOB=slow.sql lockstep test --sandbox "$mariadb_odbc" >killed.log 2>&1 &
    eventually mariadb_is_sleeping
    kill -STOP $!
    expect 2 test s.yml --sandbox "$mariadb_odbc"
    mentions err "another lockstep test"
    kill -KILL $!
    await 137 $!
    on_mariadb -e 'CREATE TABLE precious (n int)'
    expect 2 test s.yml --sandbox "$mariadb_odbc"
    mentions err "not empty" precious
    on_mariadb -e 'DROP TABLE precious'
    expect 0 test s.yml --sandbox "$mariadb_odbc"
    [[ -z $(on_mariadb -e 'SHOW TABLES') ]] || fail "something was left"
}

this_test slow
test_any_schema_goes_from_init_to_a_pass() {
    new_postgres
    on_postgres <<'SQL'
CREATE SCHEMA "Shop Floor";
CREATE TYPE "Shop Floor".state AS ENUM ('new', 'it''s paid');
CREATE DOMAIN price AS numeric(5, 2) NOT NULL CHECK (VALUE > 0);
CREATE TABLE "Shop Floor"."Order" (id uuid PRIMARY KEY, state "Shop Floor".state NOT NULL, rush boolean, extra jsonb, tags text[], wait interval,
    code char(3) UNIQUE, updated_at timestamptz NOT NULL);
CREATE TABLE "Shop Floor".line ("order" uuid REFERENCES "Shop Floor"."Order" ON DELETE CASCADE, "No." smallint, unit price, quantity int NOT NULL CHECK (quantity < 30),
    total numeric GENERATED ALWAYS AS (unit * quantity) STORED, note text DEFAULT 'none', entry bigint GENERATED ALWAYS AS IDENTITY, PRIMARY KEY ("order", "No."));
CREATE TABLE totals (state "Shop Floor".state PRIMARY KEY, total numeric);
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.updated_at = clock_timestamp(); RETURN NEW; END $$;
CREATE TRIGGER touched BEFORE UPDATE ON "Shop Floor"."Order" FOR EACH ROW EXECUTE FUNCTION touch();
SQL
    expect 0 init "$pg" totals --format json
    holds '.sources | length == 2'
    lines rebuild.sql 'SELECT state, sum(total) AS total FROM "Shop Floor".line JOIN "Shop Floor"."Order" o ON o.id = "order" GROUP BY 1'
    lines job.sql "BEGIN; TRUNCATE totals; INSERT INTO totals $(cat rebuild.sql); COMMIT"
    expect 0 test --depth quick --histories 5 --format json
    holds '[.hazards | .insert, .correct, .move, .together, .delete, .null, .replay | .status] | all(. == "pass")'
}

this_test slow
test_init_takes_in_the_tables_that_a_source_refers_to() {
    local url rows schema="CREATE TABLE cities (city text PRIMARY KEY); CREATE TABLE docks (dock int PRIMARY KEY, city text NOT NULL REFERENCES cities);
        CREATE TABLE rides (ride_id int PRIMARY KEY, start_dock int NOT NULL REFERENCES docks, minutes int NOT NULL);
        CREATE TABLE usage (start_dock int PRIMARY KEY, minutes bigint); INSERT INTO cities VALUES ('Bath'), ('Hull'), ('York');
        INSERT INTO docks VALUES (1, 'Bath'), (2, 'Hull'), (3, 'York'), (4, 'York'); INSERT INTO rides VALUES (1, 4, 10), (2, 3, 25), (3, 1, 7);"
    new_postgres
    on_postgres <<<"$schema"
    sqlite3 live.db "$schema"
    for url in sqlite:live.db "$pg"; do
        for rows in "" 2; do
            rm -rf new
            expect 0 init "$url" usage -f new/lockstep.yml ${rows:+--seed-rows $rows} --format json
            holds '.sources == ["rides", "docks", "cities"]'
            lines new/rebuild.sql 'SELECT start_dock, sum(minutes) AS minutes FROM rides GROUP BY 1'
            lines new/job.sql "BEGIN; DELETE FROM usage; INSERT INTO usage $(<new/rebuild.sql); COMMIT"
            lines s.yml 'steps: [run, insert, together, run]'
            expect 0 test s.yml -f new
        done
        [[ $(xargs <new/cities.csv) == "city York" ]] || fail "the seed of cities is $(<new/cities.csv)"
    done
    sed -i '/^  docks:/,$d; /seed:/d' new/lockstep.yml
    expect 2 test -f new
    mentions err "list that as a source too"
}

test_a_command_that_names_the_live_database_is_not_run() {
    local command
    use_example revenue
    sqlite3 live.db <schema.sql
    cp live.db before.db
    cp lockstep.yml plain.yml
    lines s.yml 'steps: [run, insert, run]'
    echo 'database: sqlite:live.db' >>plain.yml
    for command in 'sqlite3 ./live.db <jobs/sound.sql' 'sqlite3 ${DB:-live.db} <jobs/sound.sql' 'touch ran sqlite:live.db ${JOB:-job.sql}'; do
        sed "s|  run: .*|  command: $command|" plain.yml >lockstep.yml
        expect 2 test s.yml
        mentions err "names the live database"
    done
    sed 's|  run: .*|  command: sqlite3 ${DB:-live.db} <jobs/sound.sql|' plain.yml >lockstep.yml
    DB=$PWD/live.db expect 0 test s.yml
    sed -i 's/{DB:/{LOCKSTEP_DB:/' lockstep.yml
    expect 0 test s.yml
    cmp live.db before.db
}

test_the_server_is_found_off_the_path() {
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || skip "PostgreSQL is not where Debian keeps it"
    use_example orders
    lines s.yml 'steps: [run]'
    PATH=$build:/usr/bin:/bin expect 0 test s.yml
    LOCKSTEP_PG_BIN=$PWD expect 2 test s.yml
    mentions err LOCKSTEP_PG_BIN
}

main "$@"
