#!/usr/bin/env bash
# What each engine has of its own that a repair must reckon with.
# shellcheck source=tests/support/repair.sh
source "$(dirname "$0")/../support/repair.sh"

test_the_table_is_the_one_that_was_read_in_postgres() {
    use_engine "$1"
    live "CREATE SCHEMA prod; CREATE TABLE prod.kept (id int PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (2 * n) STORED);
        CREATE TABLE public.kept (id int, n int); CREATE TABLE public.lockstep_after (id int);
        CREATE TABLE prod.rebuilt AS SELECT 1 AS id, 1 AS n, 2 AS twice; ALTER DATABASE $pg_name SET search_path = prod;"
    writes kept rebuilt
    live "CREATE TEMP TABLE kept (id int, n int); SET search_path = public, pg_temp; $(cat repair.sql)"
    rows_are 'SELECT *, (SELECT count(*) FROM public.kept), (SELECT count(*) FROM public.lockstep_after) FROM prod.kept' 1:1:2:0:0
}

test_partitions_and_heirs_in_postgres() {
    use_engine "$1"
    live "CREATE TABLE kept (id int, month int, n int) PARTITION BY LIST (month); CREATE SCHEMA other;
        CREATE TABLE early PARTITION OF kept (UNIQUE (id)) FOR VALUES IN (1); CREATE TABLE late PARTITION OF kept FOR VALUES IN (2);
        CREATE TABLE other.notes (id int DEFAULT 2 REFERENCES early (id) ON DELETE SET DEFAULT);
        INSERT INTO kept VALUES (1, 1, 1), (2, 1, 2); INSERT INTO other.notes VALUES (1);
        CREATE TABLE rebuilt AS SELECT id, 2 AS month, n FROM kept;"
    refuses '"other"."notes"' kept rebuilt -k id
    applies kept rebuilt -k id --where 'id = 2'
    live "DELETE FROM other.notes; CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER closed BEFORE INSERT ON late FOR EACH ROW EXECUTE FUNCTION skip();"
    refuses "the trigger closed" kept rebuilt -k id
    live 'ALTER TABLE late DISABLE TRIGGER closed;'
    applies kept rebuilt -k id
    rows_are 'SELECT id FROM late ORDER BY id' '1 2'

    live "CREATE TABLE base (id int, n int); CREATE TABLE heir (extra text) INHERITS (base);
        INSERT INTO heir VALUES (1, 7, 'own'), (2, 2, 'a'), (2, 2, 'b');"
    refuses "inherits from" base rebuilt -k id --ignore month
    applies base rebuilt -k id --ignore month --where 'id = 1'
    rows_are 'SELECT * FROM heir WHERE id = 1' 1:1:own
}

test_rules_and_what_is_no_plain_table_in_postgres() {
    use_engine "$1"
    pair 'id int PRIMARY KEY, n int'
    live "INSERT INTO kept VALUES (1, 1), (2, 2); INSERT INTO rebuilt VALUES (1, 5);
        CREATE RULE undying AS ON DELETE TO kept DO INSTEAD NOTHING; CREATE MATERIALIZED VIEW frozen AS TABLE kept;
        CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
        CREATE FOREIGN TABLE far (id int, n int) SERVER files OPTIONS (filename '/dev/null');"
    refuses "the rule undying" kept rebuilt
    refuses "is a materialized view" frozen rebuilt
    refuses "a foreign server" far rebuilt
    applies kept rebuilt --where 'id = 1'
    rows_are 'SELECT n FROM kept ORDER BY id' '5 2'
}

test_what_a_role_cannot_see_is_not_taken_for_absent() {
    use_engine postgres
    pair 'id int PRIMARY KEY'
    live "CREATE TABLE notes (id int REFERENCES kept ON DELETE CASCADE); INSERT INTO kept VALUES (1), (2); INSERT INTO rebuilt VALUES (1);
        CREATE ROLE $pg_name LOGIN; GRANT ALL ON kept, rebuilt TO $pg_name;"
    DATABASE_URL=${pg/postgres@/$pg_name@} refuses "Let this user read that table" kept rebuilt
    live "GRANT ALL ON notes TO $pg_name; ALTER TABLE kept ENABLE ROW LEVEL SECURITY; CREATE POLICY first ON kept USING (id = 1);"
    writes kept rebuilt
    mentions err "has row security"
    sed -i "1i SET ROLE $pg_name;" repair.sql
    stops "row-level security"
    rows_are 'SELECT count(*) FROM kept' 2
}

test_a_parent_that_the_reader_cannot_see_stops_only_new_numbers() {
    local route
    for route in postgres mariadb; do
        use_engine $route
        local own=${mariadb_name:-$pg_name}
        live "CREATE SCHEMA ${own}_other; CREATE TABLE ${own}_other.dim (sk $(serial)); INSERT INTO ${own}_other.dim VALUES (1), (2);
            CREATE TABLE kept (id int PRIMARY KEY, sk int, n int, FOREIGN KEY (sk) REFERENCES ${own}_other.dim (sk));
            INSERT INTO kept VALUES (1, 1, 1);"
        if [[ $route == postgres ]]; then
            live "CREATE ROLE $own LOGIN; GRANT SELECT ON kept TO $own;"
            DATABASE_URL=${pg/postgres@/$own@}
        else
            live "CREATE USER $own@localhost; GRANT SELECT ON kept TO $own@localhost;"
            DATABASE_URL=${DATABASE_URL/User=root/User=$own}
        fi
        lines rebuilt.csv id,sk,n 1,2,1
        refuses "generated key" kept rebuilt.csv
        lines rebuilt.csv id,sk,n 1,1,5
        applies kept rebuilt.csv
        rows_are 'SELECT * FROM kept' 1:1:5
    done
}

test_sequences_move_only_forwards_in_postgres() {
    use_engine "$1"
    live "CREATE SCHEMA other; CREATE SEQUENCE other.down INCREMENT -10; CREATE SEQUENCE ahead START 500; CREATE SEQUENCE codes;
        CREATE DOMAIN counted AS int DEFAULT nextval('other.down'); CREATE DOMAIN filled AS text NOT NULL;
        CREATE TABLE kept (name text, id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, low counted, high int DEFAULT nextval('ahead'),
            code text DEFAULT 'A' || nextval('codes'), note filled DEFAULT '');
        INSERT INTO kept (name, note) VALUES ('a', 'mine');
        CREATE TABLE rebuilt (name, id, low, high, code) AS VALUES ('a', 7, -1, 500, 'A1'), ('b', 8, -25, 3, 'A9');"
    applies kept rebuilt -k name --ignore note
    mentions err "the default of code is worked out from a sequence"
    rows_are "INSERT INTO kept (name) VALUES ('c'); SELECT name, id, low, high, note FROM kept ORDER BY id" 'a:7:-1:500:mine b:8:-25:3: c:9:-31:501:'
}

test_what_a_partition_or_a_generated_column_inherits() {
    use_engine postgres
    live "CREATE TABLE whole (id int GENERATED BY DEFAULT AS IDENTITY, n int, twice int GENERATED ALWAYS AS (2 * n) STORED) PARTITION BY RANGE (id);
        CREATE TABLE kept PARTITION OF whole (UNIQUE (twice)) DEFAULT; CREATE TABLE notes (twice int REFERENCES kept (twice) ON UPDATE CASCADE);
        CREATE TABLE rebuilt AS SELECT 5 AS id, 1 AS n;"
    applies kept rebuilt -k id --ignore twice
    rows_are 'INSERT INTO whole (n) VALUES (2) RETURNING id' 6
    live 'INSERT INTO notes VALUES (2); UPDATE rebuilt SET n = 7;'
    refuses "could cascade" kept rebuilt -k id --ignore twice --where 'id = 5'
}

test_a_value_that_the_column_would_change_is_refused() {
    local route cells
    for route in postgres_odbc mariadb; do
        use_engine $route
        live 'CREATE TABLE kept (id int PRIMARY KEY, price decimal(5, 2), day date, moment timestamp(0) NULL, code varchar(2), n int NOT NULL);'
        for cells in 'price 1,1.2345,,,,1' 'day 1,,2025-03-04T10:00:00,,,1' 'moment 1,,,2025-03-04T10:00:00.5,,1' 'code 1,,,,abc,1' 'n 1,,,,,'; do
            lines rebuilt.csv id,price,day,moment,code,n "${cells#* }"
            refuses "${cells% *} cannot hold what the rebuild has" kept rebuilt.csv
        done
        live 'CREATE TABLE narrow (id int PRIMARY KEY, ratio float4); CREATE TABLE wide AS SELECT 1 AS id, 0.123456789012 AS ratio;'
        refuses "too many digits" narrow wide
        applies narrow wide --abs ratio=0.001
    done
}

test_a_table_that_cannot_roll_back_is_refused() {
    use_engine mariadb
    local storage
    live 'CREATE TABLE rebuilt (id int); INSERT INTO rebuilt VALUES (1);'
    for storage in MyISAM Aria MEMORY; do
        live "CREATE TABLE in_$storage (id int) ENGINE = $storage;"
        refuses "is kept by $storage, where a transaction may not roll back" "in_$storage" rebuilt
    done
    use_engine sqlite
    live "CREATE VIRTUAL TABLE kept USING fts5(id); CREATE TABLE rebuilt (id); INSERT INTO rebuilt VALUES ('a');"
    refuses "virtual table" kept rebuilt
}

test_sqlite_s_conflict_clause_removes_no_other_row() {
    use_engine sqlite
    live 'CREATE TABLE kept (id int PRIMARY KEY, n int UNIQUE ON CONFLICT REPLACE); CREATE TABLE rebuilt (id int, n int);
        INSERT INTO kept VALUES (1, 1), (2, 2); INSERT INTO rebuilt VALUES (1, 2), (2, 2);'
    writes kept rebuilt
    stops "UNIQUE constraint failed"
    rows_are 'SELECT * FROM kept ORDER BY id' '1:1 2:2'
}

test_an_error_half_way_changes_nothing_on() {
    use_engine "$1"
    live 'CREATE TABLE kept (id int PRIMARY KEY, n int, CONSTRAINT small CHECK (n < 9)); CREATE TABLE rebuilt (id int, n int);
        INSERT INTO kept VALUES (1, 1), (2, 2); INSERT INTO rebuilt VALUES (2, 3), (3, 9);'
    writes kept rebuilt
    stops small
    rows_are 'SELECT * FROM kept ORDER BY id' '1:1 2:2'
}

test_bits_stamps_and_hidden_columns_in_mariadb_and_mysql() {
    use_engine "$1"
    local stamp="timestamp NOT NULL DEFAULT '2020-01-01' ON UPDATE current_timestamp"
    live "CREATE TABLE kept (id int, flag bit(1), bits bit(9), changed $stamp, ignored $stamp, unseen $stamp INVISIBLE);
        CREATE TABLE rebuilt LIKE kept; INSERT INTO kept (id, flag, bits) VALUES (1, 0, 300), (2, 1, 0);
        INSERT INTO rebuilt (id, flag, bits) VALUES (1, 1, 49), (3, 0, 511);"
    writes kept rebuilt -k id --ignore ignored
    live "USE mysql; SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES', sql_safe_updates = 1; $(cat repair.sql)"
    rows_are 'SELECT id, flag + 0, bits + 0, year(changed), year(ignored), year(unseen) FROM kept ORDER BY id' \
        '1:1:49:2020:2020:2020 3:0:511:2020:2020:2020'
    live 'INSERT INTO kept (id, flag, bits) VALUES (1, 1, 49);'
    refuses "the invisible column unseen" kept rebuilt -k id
}

test_mariadb_s_sequences_and_history() {
    use_engine mariadb
    live "CREATE SEQUENCE numbers; CREATE TABLE kept (id int PRIMARY KEY DEFAULT (NEXT VALUE FOR numbers), n int) WITH SYSTEM VERSIONING;
        CREATE TABLE rebuilt (id int, n int); INSERT INTO kept (n) VALUES (1); INSERT INTO rebuilt VALUES (1, 2), (5, 5);"
    applies kept rebuilt
    mentions err "its history keeps the wrong rows"
    rows_are 'INSERT INTO kept (n) VALUES (6); SELECT * FROM kept ORDER BY id' '1:2 5:5 6:6'
}

test_what_a_reader_is_not_shown_stops_the_script_in_mariadb_and_mysql() {
    use_engine "$1"
    pair 'id int PRIMARY KEY, n int'
    local own
    own=$(live 'SELECT DATABASE();')
    live "CREATE USER $own@localhost; GRANT SELECT ON $own.* TO $own@localhost; CREATE DATABASE ${own}_other;
        INSERT INTO kept VALUES (1, 1), (2, 2); INSERT INTO rebuilt VALUES (1, 5);
        CREATE TABLE ${own}_other.notes (id int, FOREIGN KEY (id) REFERENCES $own.kept (id) ON DELETE CASCADE);
        INSERT INTO ${own}_other.notes VALUES (2);"
    refuses "${own}_other" kept rebuilt
    DATABASE_URL=${DATABASE_URL/User=root/User=$own}
    writes kept rebuilt
    mentions err "may not be shown the triggers"
    stops triggers_or_foreign_keys_that_lockstep_did_not_see
    applies kept rebuilt --where 'id = 1'

    live "CREATE TRIGGER spread AFTER UPDATE ON kept FOR EACH ROW DELETE FROM ${own}_other.notes; UPDATE rebuilt SET n = 6;"
    writes kept rebuilt --where 'id = 1'
    stops triggers_or_foreign_keys_that_lockstep_did_not_see
    rows_are "SELECT * FROM kept, ${own}_other.notes ORDER BY 1" '1:5:2 2:2:2'
}

main "$@"
