#!/usr/bin/env bash
# The script of `lockstep explain --repair`, run on real engines.
# shellcheck source=tests/support/repair.sh
source "$(dirname "$0")/../support/repair.sh"

# repairs [ARGUMENT...]: explain finds a difference and changes nothing, and its script removes it.
repairs() {
    expect 1 explain "$@" --repair repair.sql
    (($#)) || set -- "$DATABASE_URL" kept rebuilt
    expect 1 diff "$@"
    live <repair.sql >out 2>err || fail "the repair failed"
    expect 0 diff "$@"
}

# Two tables of every type, and seven awkward rows in `rebuilt`.
awkward() {
    local columns text bytes="x'" odd='"Odd ""name""; --"'
    case $engine in
    sqlite)
        columns='amount numeric, ratio real, day date, moment timestamp, flag boolean, doc json, data blob'
        text="'tab' || char(9, 10, 13, 10) || 'back\\slash \"q\" \\N' || char(10) || '.quit' || char(10)"
        ;;
    duckdb)
        columns='amount decimal(38, 4), ratio double, day date, moment timestamptz, flag boolean, doc json, data blob'
        text="'tab' || chr(9) || chr(10) || chr(13) || chr(10) || 'back\\slash \"q\" \\N' || chr(10) || '.quit' || chr(0)" bytes="'\\x00"
        export TZ=America/New_York
        ;;
    postgres)
        columns='amount numeric(38, 4), ratio float8, day date, moment timestamptz, flag boolean, doc jsonb, data bytea'
        text="E'tab\\t\\n\\r\\nback\\\\slash \"q\" \\\\N\\n\\\\q\\n:x \$\$'" bytes="'\\x"
        live "ALTER DATABASE $pg_name SET TimeZone = 'America/New_York'; ALTER DATABASE $pg_name SET DateStyle = German;"
        ;;
    mariadb)
        # shellcheck disable=SC2016
        columns='amount decimal(38, 4), ratio double, day date, moment datetime(6), flag boolean, doc json, data blob' odd='`Odd "name"; --`'
        text="'tab\\t\\n\\r\\nback\\\\slash \"q\" \\\\N\\n\\\\q\\n'"
        ;;
    esac
    pair "id int, $odd text, $columns"
    live "INSERT INTO rebuilt VALUES (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (2, '', '0', -0e0, '0001-01-01', '0001-01-02 00:00:00', FALSE, '{}', $bytes'),
        (3, $text, '1234567890123456789012345678901234.5678', 0.30000000000000004e0, '9999-12-31', '9999-12-30 23:59:59.999999', TRUE,
            '{\"a\": [1.5, null], \"b\": \"é''\"}', ${bytes}00ff5c'),
        (4, '😀 é ''); DROP TABLE kept; --', '-0.0001', 1.7976931348623157e308, '2024-02-29', '2025-03-04 10:30:00.25', TRUE, '9007199254740993', ${bytes}2c0a'),
        (5, 'NULL', '9007199254740993', 5e-324, '1970-01-01', '1969-12-31 23:59:59', FALSE, '\"text\"', ${bytes}22'),
        (6, '007', '-1', 0.1, '2025-03-04', '2025-11-02 01:30:00', TRUE, '[]', ${bytes}41'),
        (7, ' padded ', '100', 1e23, '2025-03-04', '2025-03-04 00:00:01', FALSE, 'null', ${bytes}41');"
}

this_test on duckdb slow
this_test on mariadb slow
test_awkward_values_are_inserted_updated_and_deleted_on() {
    use_engine "$1"
    awkward
    local sides=("$DATABASE_URL" kept rebuilt) key
    for key in --key=id '--key="Odd ""name""; --"' --key=ratio,data,moment,amount,doc --limit=5; do
        live 'DELETE FROM kept;'
        repairs "${sides[@]}" "$key"
        live 'UPDATE kept SET id = coalesce(id + 1, 2); UPDATE kept SET id = NULL WHERE id = 8;'
        repairs "${sides[@]}" "$key"
        live 'INSERT INTO kept SELECT * FROM rebuilt;'
        repairs "${sides[@]}" "$key"
    done
    live 'DELETE FROM rebuilt;'
    repairs "${sides[@]}"
}

test_keys_that_a_collation_confuses_stay_apart_on() {
    use_engine "$1"
    pair "name varchar(9) $([[ $1 != sqlite ]] || echo COLLATE NOCASE), n int" 'key: name'
    both "('a', 1), ('a ', 2), ('á', 3), (NULL, 4), ('', 5), ('twin', 6), ('twin', 6)"
    live "INSERT INTO kept VALUES ('A', 1), ('twin', 6), (NULL, 4), ('e', 1); INSERT INTO rebuilt VALUES ('e', 2), ('E', 1), ('x', 1), ('x', 1);"
    repairs
}

test_lists_and_structs_are_written_exactly_or_not_at_all() {
    use_engine duckdb
    export TZ=Asia/Tokyo
    pair 'id int, tags text[], point struct(x double, seen timestamptz), sums map(int, decimal(9, 2))' 'key: id'
    live "INSERT INTO kept VALUES (1, ['a, b'], {x: 1, seen: NULL}, MAP {});
        INSERT INTO rebuilt VALUES (1, ['a', NULL, 'NULL'], NULL, MAP {1: 0.1}), (2, [e'x\\ny\"\\t', ''], {x: 'nan', seen: now()}, NULL);"
    repairs
    live 'ALTER TABLE kept ADD wide hugeint[]; ALTER TABLE rebuilt ADD wide hugeint[] DEFAULT [1];'
    refuses "inside a list" kept rebuilt -k id
}

test_the_rebuild_may_be_a_file_on() {
    use_engine "$1"
    pair 'id int PRIMARY KEY, code varchar(9), price decimal(9, 2), day date, sold boolean'
    live "INSERT INTO kept VALUES (1, 'a', 1.5, '2025-03-04', TRUE), (2, 'b', 2, '2025-03-04', TRUE);"
    lines rebuilt.csv day,id,code,price,sold 2025-03-05,1,007,1.50,0 2025-03-06,3,1.50,1e2,1 ,4,,,
    repairs "$DATABASE_URL" kept rebuilt.csv
    [[ $(live 'SELECT code FROM kept WHERE id = 3;') == 1.50 ]] || fail "text lost its spelling"
}

test_other_columns_and_rows_are_kept_on() {
    use_engine "$1"
    local serial='serial integer PRIMARY KEY'
    [[ $1 != postgres ]] || serial='serial int GENERATED ALWAYS AS IDENTITY PRIMARY KEY'
    [[ $1 != mariadb ]] || serial='serial int AUTO_INCREMENT PRIMARY KEY'
    live "CREATE TABLE kept ($serial, id int, n int, twice int GENERATED ALWAYS AS (n * 2) STORED, note varchar(9) DEFAULT 'new');
        CREATE TABLE rebuilt (id int, n int, twice int);
        INSERT INTO kept (id, n, note) VALUES (1, 1, 'mine'), (2, 2, 'first'), (2, 2, 'first'), (9, 9, 'outside');
        INSERT INTO rebuilt VALUES (1, 5, 10), (2, 2, 4), (3, 3, 6);"
    repairs "$DATABASE_URL" kept rebuilt -k id --ignore serial,note --where 'id < 9'
    [[ $(live 'SELECT note FROM kept ORDER BY id;' | xargs) == 'mine first new outside' ]] || fail "$(live 'SELECT * FROM kept;')"
}

test_it_changes_nothing_if_the_rows_have_changed_on() {
    use_engine "$1"
    pair 'id int, n int' 'key: id'
    local change before careless=(sqlite3 live.db)
    [[ $1 != postgres ]] || careless=(on_postgres -v ON_ERROR_STOP=0)
    [[ $1 != mariadb ]] || careless=(on_mariadb --force)
    [[ $1 != duckdb ]] || careless=(duckdb -cmd '.bail off' live.duckdb)
    live 'INSERT INTO rebuilt VALUES (1, 1), (2, 2), (4, 4);'
    for change in 'UPDATE kept SET n = 8 WHERE id = 1' 'INSERT INTO kept VALUES (2, 2)' 'DELETE FROM kept WHERE id = 3' 'INSERT INTO kept VALUES (3, 3)'; do
        live 'DELETE FROM kept; INSERT INTO kept VALUES (1, 7), (3, 3), (4, 4);'
        expect 1 explain --repair repair.sql
        live "$change;"
        before=$(live 'SELECT * FROM kept ORDER BY 1, 2;')
        ! live <repair.sql 2>err || fail "it ran after: $change"
        mentions err the_rows_have_changed_since_this_was_written
        "${careless[@]}" <repair.sql >out 2>err || true
        [[ $(live 'SELECT * FROM kept ORDER BY 1, 2;') == "$before" ]] || fail "it changed rows after: $change"
    done
    expect 1 explain --repair repair.sql
    live 'UPDATE kept SET n = 5 WHERE id = 4; UPDATE rebuilt SET n = 5 WHERE id = 4;'
    live <repair.sql
    expect 0 explain
}

test_keys_newer_than_the_rebuild_are_left_alone_on() {
    use_engine "$1"
    pair 'id int, n int' 'key: id' 'sources: {log: {delivery: versions, key: [id], change_id: seq}}'
    sed -i 's/^rebuild:.*/rebuild: {result: rebuilt, as_of: SELECT 10}/' lockstep.yml
    live 'CREATE TABLE log (id int, seq int); INSERT INTO log VALUES (1, 9), (2, 11), (3, 12);
        INSERT INTO kept VALUES (1, 7), (2, 7), (3, 7); INSERT INTO rebuilt VALUES (1, 1), (2, 2);'
    expect 1 explain --repair repair.sql --format json
    holds '.left_out.changed_since_rebuild == 2'
    live <repair.sql
    [[ $(live 'SELECT n FROM kept ORDER BY id;' | xargs) == '1 7 7' ]] || fail "$(live 'SELECT * FROM kept;')"
    live 'ALTER TABLE log RENAME COLUMN id TO other;'
    sed -i 's/key: \[id\]/key: [other]/' lockstep.yml
    expect 2 explain --repair repair.sql
    mentions err "could undo changes that are newer than the rebuild"
}

test_a_row_deleted_in_place_since_the_rebuild_is_not_brought_back() {
    use_engine sqlite
    pair 'id int, n int' 'key: id' 'sources: {items: {delivery: in_place, key: [id], change_id: seq}}'
    sed -i 's/^rebuild:.*/rebuild: {result: rebuilt, as_of: SELECT 10}/' lockstep.yml
    live 'CREATE TABLE items (id int, seq int); INSERT INTO items VALUES (1, 9), (3, 11); INSERT INTO kept VALUES (3, 3);'
    both '(1, 1)'
    expect 0 explain --repair repair.sql
    mentions out "EQUAL, but for 1 key left out"
    live 'INSERT INTO rebuilt VALUES (2, 2);'
    expect 2 explain --repair repair.sql
    mentions err "could undo changes that are newer than the rebuild" "items is changed in place"
    sed -i 's/change_id: seq/change_id: seq, never: [delete]/' lockstep.yml
    expect 1 explain --repair repair.sql
}

test_a_generated_column_is_mended_through_the_others_or_not_at_all() {
    use_engine sqlite
    pair 'id int, n int, twice int' 'key: id'
    live 'DROP TABLE kept; CREATE TABLE kept (id int, n int, twice int AS (2 * n));
        INSERT INTO kept VALUES (1, 1); INSERT INTO rebuilt VALUES (1, 2, 4);'
    repairs
    live 'UPDATE rebuilt SET twice = 5;'
    expect 2 explain --repair repair.sql
    mentions err "differs only in twice"
}

test_doubles_of_every_size_on() {
    use_engine "$1"
    pair 'id int, ratio double precision' 'key: id'
    awk 'BEGIN { state = 1; print "id,ratio"; for (i = -322; i < 308; i++) { state = state * 48271 % 2147483647
        printf "%d,%.17g\n", i, (1 + state / 2147483647) * 10 ^ i * (i % 2 ? 1 : -1) } }' >rebuilt.csv
    repairs "$DATABASE_URL" kept rebuilt.csv -k id --type ratio=float
}

test_thousands_of_keys_on() {
    use_engine "$1"
    pair 'id int PRIMARY KEY, n int' 'key: id'
    both "$(seq 3000 | sed 's/.*/(&, &)/' | paste -sd,)"
    live 'UPDATE kept SET n = 0 WHERE id % 3 = 0; DELETE FROM kept WHERE id % 3 = 1; DELETE FROM rebuilt WHERE id % 7 = 0;'
    repairs
}

test_it_needs_a_table_and_overwrites_no_input() {
    use_engine sqlite
    pair 'id int' 'key: id'
    live 'INSERT INTO kept VALUES (1); CREATE VIEW seen AS SELECT * FROM kept;'
    lines kept.csv id 1
    lines query.sql 'SELECT * FROM rebuilt'
    expect 2 explain kept.csv "$DATABASE_URL" rebuilt --repair repair.sql
    mentions err "needs a table to repair" "a file"
    expect 2 explain "$DATABASE_URL" seen rebuilt --repair repair.sql
    mentions err "a view"
    expect 2 explain "$DATABASE_URL" query.sql kept --repair repair.sql
    mentions err "a query"
    [[ ! -e repair.sql ]] || fail "a refused repair left a file"
    expect 2 explain "$DATABASE_URL" kept query.sql --repair query.sql
    expect 2 explain --repair lockstep.yml
    expect 2 explain --repair live.db
    expect 2 explain -o query.sql
    mentions query.sql rebuilt
    expect 1 explain
}

main "$@"
