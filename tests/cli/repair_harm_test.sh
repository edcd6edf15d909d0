#!/usr/bin/env bash
# A repair does no harm: what it refuses on every engine, and that the safe one beside it is written and works.
# shellcheck source=tests/support/repair.sh
source "$(dirname "$0")/../support/repair.sh"

test_nothing_cascades_everywhere() {
    use_engine "$1"
    live "CREATE TABLE kept (id $(serial), k int, code varchar(9) UNIQUE); CREATE TABLE rebuilt (k int, code varchar(9));
        CREATE TABLE remarks (parent int, remark varchar(9), FOREIGN KEY (parent) REFERENCES kept (id) ON DELETE CASCADE);
        CREATE TABLE labels (code varchar(9), FOREIGN KEY (code) REFERENCES kept (code) ON UPDATE CASCADE ON DELETE SET NULL);
        INSERT INTO kept (k, code) VALUES (1, NULL), (1, NULL), (2, 'b'); INSERT INTO rebuilt VALUES (1, NULL), (2, 'c');
        INSERT INTO remarks VALUES (1, 'first'), (2, 'second'); INSERT INTO labels VALUES ('b');"
    local sides=(kept rebuilt -k k --ignore id)
    refuses remarks "${sides[@]}" --where 'k = 1'
    mentions err "could cascade" "First delete those referring rows"
    refuses labels "${sides[@]}" --where 'k = 2'

    live 'DELETE FROM remarks WHERE parent = 1; DELETE FROM labels;'
    writes "${sides[@]}"
    live "INSERT INTO remarks VALUES (1, 'late');"
    stops a_foreign_key_now_refers_to_a_row
    live "DELETE FROM remarks WHERE parent = 1; INSERT INTO labels VALUES ('b');"
    stops a_foreign_key_now_refers_to_a_row
    rows_are 'SELECT * FROM kept ORDER BY id' '1:1: 2:1: 3:2:b'

    live "DELETE FROM labels; $(cat repair.sql)" >ran
    rows_are 'SELECT * FROM kept, remarks ORDER BY id' '2:1::2:second 3:2:c:2:second'
}

test_a_table_may_refer_to_itself_on() {
    use_engine "$1"
    live "CREATE TABLE kept (id $(serial), boss int, FOREIGN KEY (boss) REFERENCES kept (id) ON DELETE SET NULL);
        CREATE TABLE rebuilt (id int, boss int);
        INSERT INTO kept VALUES (1, NULL), (2, 1), (3, 2); INSERT INTO rebuilt VALUES (1, NULL), (3, 2);"
    refuses "could cascade" kept rebuilt
    live 'DELETE FROM rebuilt; INSERT INTO rebuilt VALUES (1, NULL), (2, 4), (4, 1);'
    applies kept rebuilt
    rows_are 'SELECT * FROM kept ORDER BY id' '1: 2:4 4:1'
}

test_made_up_keys_are_not_copied_everywhere() {
    use_engine "$1"
    live "CREATE TABLE dim (sk $(serial), name varchar(9) UNIQUE); CREATE TABLE own_dim (sk $(serial), name varchar(9) UNIQUE);
        CREATE TABLE fact (id int PRIMARY KEY, sk int, amount int, FOREIGN KEY (sk) REFERENCES dim (sk));
        CREATE TABLE own_fact (id int PRIMARY KEY, sk int, amount int, FOREIGN KEY (sk) REFERENCES own_dim (sk));
        INSERT INTO dim (name) VALUES ('bob'), ('ann'), ('eve'); INSERT INTO fact VALUES (1, 1, 100), (2, 2, 5);
        INSERT INTO own_dim (name) VALUES ('ann'), ('bob'), ('eve'); INSERT INTO own_fact VALUES (1, 2, 101), (2, 1, 5), (3, 3, 7);"
    refuses "the rebuild's numbers stand for other rows" fact own_fact
    mentions err "--trust sk"
    refuses "under another sk" dim own_dim
    applies fact own_fact --where 'id = 3'
    refuses "stand for other rows" fact 'SELECT f.* FROM own_fact f JOIN dim ON dim.sk = f.sk'
    live 'DELETE FROM fact WHERE id = 2;'
    applies fact 'SELECT id, dim.sk, amount FROM own_fact f JOIN own_dim o ON o.sk = f.sk JOIN dim ON dim.name = o.name'
    rows_are 'SELECT name, amount FROM fact JOIN dim USING (sk) ORDER BY id' 'bob:101 ann:5 eve:7'
}

test_numbers_of_unknown_origin_need_evidence() {
    use_engine sqlite
    live "CREATE TABLE dim (sk $(serial), name text); CREATE TABLE more (sk int PRIMARY KEY REFERENCES dim);
        CREATE TABLE fact (id int PRIMARY KEY, sk int REFERENCES more, amount int);
        INSERT INTO dim (name) VALUES ('bob'), ('ann'), ('eve'); INSERT INTO more SELECT sk FROM dim;
        INSERT INTO fact VALUES (1, 1, 100), (2, 2, 5);"
    lines swapped.csv id,sk,amount 1,2,100 2,1,5
    refuses "nothing shows that the rebuild's numbers come from there" fact swapped.csv
    lines new.csv id,sk,amount 1,1,100 2,2,5 3,3,7
    refuses "generated key" fact new.csv
    lines known.csv id,sk,amount 1,1,101 2,2,5 4,1,8 5,2,9
    applies fact known.csv
    lacks err warning
    refuses "generated key" fact 'SELECT sk AS id, row_number() OVER (ORDER BY name) AS sk, 1 AS amount FROM more JOIN dim USING (sk)'
    writes fact 'SELECT row_number() OVER (ORDER BY name) AS id, sk, 1 AS amount FROM more JOIN dim USING (sk)'
    applies fact new.csv --trust sk
    rows_are 'SELECT * FROM fact' '1:1:100 2:2:5 3:3:7'
    expect 2 explain "$DATABASE_URL" fact new.csv --trust sk
}

test_a_made_up_number_in_the_key_misplaces_no_amount() {
    use_engine sqlite
    live "CREATE TABLE dim (sk int PRIMARY KEY, name text); CREATE TABLE own_dim (sk int PRIMARY KEY, name text);
        CREATE TABLE totals (sk int PRIMARY KEY REFERENCES dim, amount int);
        CREATE TABLE own_totals (sk int PRIMARY KEY REFERENCES own_dim, amount int);
        INSERT INTO dim VALUES (1, 'bob'), (2, 'ann'); INSERT INTO totals VALUES (1, 100), (2, 5);
        INSERT INTO own_dim VALUES (1, 'ann'), (2, 'bob'); INSERT INTO own_totals VALUES (1, 5), (2, 100);"
    refuses "stand for other rows" totals own_totals
    live "INSERT INTO own_dim VALUES (3, 'eve'); INSERT INTO own_totals VALUES (3, 7);"
    refuses "Repair that table first" totals own_totals --where 'sk = 3'
}

# trigger NAME WHEN EVENT STATEMENT: on `kept`, for each row.
trigger() {
    case $engine in
    sqlite) live "CREATE TRIGGER $1 $2 $3 ON kept BEGIN $4; END;" ;;
    postgres) live "CREATE FUNCTION $1() RETURNS trigger LANGUAGE plpgsql AS \$\$ BEGIN $4; RETURN NEW; END \$\$;
        CREATE TRIGGER $1 $2 $3 ON kept FOR EACH ROW EXECUTE FUNCTION $1();" ;;
    *) live "CREATE TRIGGER $1 $2 $3 ON kept FOR EACH ROW $4;" ;;
    esac
}

test_triggers_neither_undo_nor_spread_it_everywhere() {
    use_engine "$1"
    pair 'id int PRIMARY KEY, n int, touched int'
    live 'CREATE TABLE log (id int); INSERT INTO kept VALUES (1, 1, 0), (2, 2, 0); INSERT INTO rebuilt VALUES (1, 5, 0);'
    trigger audit AFTER DELETE 'INSERT INTO log VALUES (OLD.id)'
    case $engine in
    sqlite) trigger touch AFTER UPDATE 'UPDATE kept SET touched = 9 WHERE id = NEW.id' ;;
    postgres) trigger touch BEFORE UPDATE 'NEW.touched := 9' ;;
    *) trigger touch BEFORE UPDATE 'SET NEW.touched = 9' ;;
    esac
    refuses "the trigger touch sets touched, so the engine could undo" kept rebuilt --where 'id = 1'
    refuses "it would set off the trigger audit" kept rebuilt --ignore touched
    mentions err "--trust audit"

    writes kept rebuilt --trust audit,touch
    stops the_engine_did_not_keep_the_rows_as_written
    rows_are 'SELECT id, n, (SELECT count(*) FROM log) FROM kept ORDER BY id' '1:1:0 2:2:0'

    applies kept rebuilt --ignore touched --trust audit
    mentions err "the trigger touch sets touched in the rows"
    rows_are 'SELECT * FROM kept, log' '1:5:9:2'
}

test_a_trigger_counts_only_if_it_fires() {
    use_engine sqlite
    pair 'id int PRIMARY KEY, n int, m int, note text'
    live "INSERT INTO kept VALUES (1, 1, 1, ''); INSERT INTO rebuilt VALUES (1, 2, 1, '');"
    trigger skip BEFORE 'UPDATE OF m, note' 'SELECT RAISE(IGNORE)'
    trigger stamp AFTER INSERT "UPDATE kept SET note = datetime('now') WHERE id = NEW.id"
    applies kept rebuilt
    live 'UPDATE rebuilt SET m = 2;'
    refuses "the trigger skip" kept rebuilt
    live "UPDATE rebuilt SET m = 1; INSERT INTO rebuilt VALUES (2, 2, 2, '');"
    refuses "the trigger skip" kept rebuilt --ignore note
    live 'DROP TRIGGER skip;'
    trigger wide AFTER INSERT "UPDATE kept SET note = 'x' WHERE n = NEW.n"
    refuses "the trigger wide" kept rebuilt --ignore note
}

test_a_trigger_may_stamp_only_its_own_row() {
    local condition
    use_engine sqlite
    pair 'day int, shop int, n int, note text, PRIMARY KEY (day, shop)'
    live "INSERT INTO kept VALUES (1, 1, 1, 'a'), (1, 2, 1, 'b'); INSERT INTO rebuilt VALUES (1, 1, 2, ''), (1, 2, 1, '');"
    for condition in 'day = NEW.day' 'day = NEW.day AND shop = NEW.n' 'day = NEW.day AND shop = NEW.shop OR n = 1'; do
        trigger stamp AFTER 'UPDATE OF n' "UPDATE kept SET note = 'x' WHERE $condition"
        refuses "the trigger stamp" kept rebuilt --ignore note
        live 'DROP TRIGGER stamp;'
    done
    trigger stamp AFTER 'UPDATE OF n' "UPDATE kept SET note = 'x' WHERE shop = NEW.shop AND day = NEW.day AND (n = 1 OR n = 2)"
    trigger again AFTER 'UPDATE OF n' "UPDATE kept SET note = 'x' WHERE rowid = NEW.rowid"
    applies kept rebuilt --ignore note
    rows_are 'SELECT * FROM kept ORDER BY shop' '1:1:2:x 1:2:1:b'
}

test_ignored_columns_stay_with_their_rows_on() {
    use_engine "$1"
    live "CREATE TABLE kept (basket int, item varchar(9), n int, note varchar(9) DEFAULT 'new');
        CREATE TABLE rebuilt (basket int, item varchar(9), n int);
        INSERT INTO kept VALUES (1, 'vase', 1, 'fragile'), (1, 'sofa', 1, 'heavy'), (1, 'sofa', 1, 'heavy'),
            (2, 'vase', 1, 'blue'), (2, 'sofa', 2, 'red'), (3, 'sofa', 1, NULL), (3, 'sofa', 1, 'soft');
        INSERT INTO rebuilt VALUES (1, 'sofa', 1), (1, 'vase', 1), (2, 'sofa', 1), (2, 'vase', 2), (3, 'sofa', 1), (3, 'lamp', 1);"
    applies kept rebuilt -k basket --ignore note --format json
    holds '.repair_rows == {inserted: 1, updated: 2, deleted: 2}'
    [[ $(head -n 1 repair.sql) == '-- This inserts 1 row, updates 2 rows and deletes 2 rows in '*.?kept?. ]] || fail "$(head repair.sql)"
    rows_are 'SELECT * FROM kept ORDER BY 1, 2' '1:sofa:1:heavy 1:vase:1:fragile 2:sofa:1:red 2:vase:2:blue 3:lamp:1:new 3:sofa:1:soft'
}

test_unique_values_may_change_places_on() {
    use_engine "$1"
    live "CREATE TABLE kept (id int PRIMARY KEY, place int UNIQUE, note varchar(9)); CREATE TABLE rebuilt (id int, place int);
        INSERT INTO kept VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 3, 'c'); INSERT INTO rebuilt VALUES (1, 2), (2, 1), (3, 4), (4, 3);"
    applies kept rebuilt --ignore note
    rows_are 'SELECT * FROM kept ORDER BY id' '1:2:a 2:1:b 3:4:c 4:3:'
}

test_the_next_number_is_free_everywhere() {
    use_engine "$1"
    pair "id $(serial), n int"
    live 'INSERT INTO kept (n) VALUES (10); INSERT INTO rebuilt (n) VALUES (10), (20), (30);'
    applies kept rebuilt
    rows_are 'INSERT INTO kept (n) VALUES (40); SELECT id, n FROM kept WHERE id <= 3 OR n = 30 ORDER BY id' '1:10 2:20 3:30'
}

test_emptying_a_table_is_said_loudly() {
    use_engine sqlite
    pair 'id int PRIMARY KEY'
    live 'INSERT INTO kept VALUES (1), (2), (3);'
    writes kept rebuilt
    local place
    for place in out err <(head -n 2 repair.sql); do
        mentions "$place" 'THE REBUILD IS EMPTY, SO THIS REPAIR EMPTIES'
    done
    live 'INSERT INTO rebuilt VALUES (4);'
    writes kept rebuilt --format json --no-values
    holds '.warnings | any(contains("DELETES EVERY ROW"))'
    live 'INSERT INTO rebuilt VALUES (1);'
    writes kept rebuilt
    lacks err warning
}

test_the_condition_must_keep_to_the_key() {
    use_engine sqlite
    pair 'id int, name text, state text, date text' 'key: id' "where: state = 'open'"
    live "INSERT INTO kept VALUES (1, 'a', 'open', ''), (2, 'b', 'open', ''); INSERT INTO rebuilt VALUES (1, 'A', 'shut', '');"
    expect 2 explain --repair repair.sql --where 'id > 0'
    mentions err "uses state, which is outside the key"
    local condition
    for condition in "lower([STATE]) = 'open'" 'id > 0 AND rowid < 9' "id IN (SELECT id FROM kept WHERE \"name\" <> '')"; do
        refuses "outside the key" kept rebuilt -k id --where "$condition"
    done
    refuses "Give a key with -k" kept rebuilt --where 'id > 0'
    refuses "may spell differently" kept rebuilt -k name --ignore-case --where "name = 'a'"
    refuses "rests on more than the key" kept rebuilt -k id --where 'id = 2 OR random() = 0'
    applies kept rebuilt -k id --where "id = 2 AND date('now') <> 'state' /* name */"
    rows_are 'SELECT id, state FROM kept' '1:open'
}

test_nothing_rests_on_a_guess_at_a_file() {
    use_engine sqlite
    live "CREATE TABLE kept (id int PRIMARY KEY, cents integer, price real, day date, town text);
        INSERT INTO kept VALUES (1, 12000, 7, '2025-03-04', 'Łódź'), (2, 990, 7, '2025-03-04', 'Rome');"
    lines points.csv 'id;cents' '1;12.000' '2;991'
    refuses "--decimal" kept points.csv --columns id,cents
    live 'UPDATE kept SET cents = 1;'
    applies kept points.csv --columns id,cents --decimal ,

    lines prices.csv 'id;price' '1;1.250' '2;7'
    refuses "--decimal" kept prices.csv --columns id,price
    applies kept prices.csv --columns id,price --decimal .
    lines words.csv id,day 1,n/a 2,2025-03-04
    refuses "no value of the table's type" kept words.csv --columns id,day
    applies kept words.csv --columns id,day --null n/a
    printf 'id,town\n1,\xa3\xf3d\x9f\n2,Krak\xf3w\n' >towns.csv
    refuses "--encoding" kept towns.csv --columns id,town
    applies kept towns.csv --columns id,town --encoding windows-1250
    rows_are 'SELECT * FROM kept' '1:12000:1.25::Łódź 2:991:7.0:2025-03-04:Kraków'
}

test_a_name_cannot_break_out_or_be_shadowed_on() {
    use_engine "$1"
    local name=$'"a@b\nDROP TABLE rebuilt; --\'"'
    [[ $engine != mariadb ]] || name=${name//\"/\`}
    live "CREATE TABLE $name (id int); CREATE TABLE lockstep_before (id int); CREATE TABLE rebuilt (id int); INSERT INTO rebuilt VALUES (1);"
    applies "$name" rebuilt
    applies lockstep_before rebuilt
    rows_are "SELECT * FROM $name a, lockstep_before b, rebuilt" 1:1:1
}

# Small keys and values, so that rows repeat, collide and nearly match.
test_random_tables_end_equal_and_right_rows_keep_their_notes_on() {
    use_engine "$1"
    live 'CREATE TABLE kept (k int, a int, b varchar(3), note varchar(9)); CREATE TABLE rebuilt (k int, a int, b varchar(3));'
    awk -v q="'" 'function random(bound) { state = state * 48271 % 2147483647; return state % bound }
        BEGIN { state = 7; for (table = 0; table < 2; table++) {
            printf "INSERT INTO %s VALUES\n", table ? "rebuilt" : "kept"
            for (i = 0; i < 600; i++) { k = random(250); a = random(3); b = random(2)
                note = table ? "" : ", " q k "-" a "-" b (random(4) ? "" : "+") q
                printf "(%s, %s, %s%s)%s\n", k ? k : "NULL", a ? a : "NULL", q b q, note, i < 599 ? "," : ";" } } }' | live
    local same='coalesce(x.k, 0) = coalesce(y.k, 0) AND coalesce(x.a, 0) = coalesce(y.a, 0) AND x.b = y.b'
    live "CREATE TABLE sound AS SELECT * FROM kept x WHERE EXISTS (SELECT 1 FROM rebuilt y WHERE $same);"
    applies kept rebuilt -k k --ignore note
    expect 0 diff "$DATABASE_URL" kept rebuilt -k k --ignore note
    rows_are "SELECT count(*) FROM kept x WHERE note IS NOT NULL AND EXISTS (SELECT 1 FROM sound y WHERE $same)
        AND NOT EXISTS (SELECT 1 FROM sound y WHERE $same AND x.note = y.note)" 0
    rows_are "SELECT count(*) FROM sound y WHERE NOT EXISTS (SELECT 1 FROM kept x WHERE $same AND note IS NOT NULL)" 0
}

main "$@"
