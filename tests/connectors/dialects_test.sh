#!/usr/bin/env bash
# What is sent to each ODBC engine. Only MySQL is real: for the others, MariaDB or PostgreSQL goes under their name,
# which shows the SQL but not how they take it.
# shellcheck disable=SC2016,SC2154
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

# A difference in the key `C:\it's`, a line break, `${x}\`. A recheck must find it again.
odd_key_differs() {
    use_engine mariadb
    pair 'k varchar(50), v int' 'key: [k]'
    live <<'SQL'
INSERT INTO kept VALUES ('C:\\it''s\\\n${x}\\', 1), ('b', 1);
INSERT INTO rebuilt SELECT k, v + (k <> 'b') FROM kept;
SQL
}

# looked_up_as NAME LITERAL
looked_up_as() {
    rm -f sent
    disguised "ENGINE_NAME=$1"
    expect 1 shadow --recheck 1 --wait 0.01s --format json
    counts 0 0 0 1 0
    [[ $(<sent) == *" IN ($2)"* ]] || fail "$1 was sent: $(<sent)"
}

test_a_key_stays_inside_its_quotes() {
    odd_key_differs
    looked_up_as Snowflake $'\'C:\\\\it\'\'s\\\\\n${x}\\\\\''
    looked_up_as BigQuery $'\'C:\\\\it\\\'s\\\\\\n${x}\\\\\''
    looked_up_as 'Spark SQL' $'\'C:\\\\it\\\'s\\\\\n$\\{x}\\\\\''
    looked_up_as 'Never heard of' $'\'C:\\\\it\\\'s\\\\\n${x}\\\\\''
    DATABASE_URL+=";INITSTMT=SET sql_mode = 'NO_BACKSLASH_ESCAPES'"
    looked_up_as MariaDB $'\'C:\\it\'\'s\\\n${x}\\\''
    looked_up_as Oracle $'\'C:\\it\'\'s\\\n${x}\\\''
    looked_up_as 'Never heard of' $'\'C:\\it\'\'s\\\n${x}\\\''
    disguised 'ENGINE_NAME=Microsoft SQL Server'
    lockstep shadow --recheck 1 --wait 0.01s >out 2>err || true # MariaDB adds strings up as numbers
    [[ $(<sent) == *$' IN (N\'C:\\it\'\'s\\\' + N\'\n${x}\\\')'* ]] || fail "SQL Server was sent: $(<sent)"
}

test_a_decimal_that_is_called_a_float_keeps_its_digits() {
    local name total='SELECT CAST(1065545810435002370 AS decimal(38, 2)) AS v'
    new_mariadb
    for name in Oracle Snowflake 'Never heard of'; do
        disguised "ENGINE_NAME=$name" WIDE_FLOATS=1
        expect 0 diff "$mariadb_odbc" "$total" "${total/38, 2/30}"
        expect 1 diff "$mariadb_odbc" "$total" "${total/2370/2400}"
    done
}

test_snowflake_is_sent_no_query_that_goes_on_to_another_statement() {
    local query
    new_mariadb
    disguised ENGINE_NAME=Snowflake
    for query in 'SELECT 1 AS n ->> DROP TABLE t' 'WITH p AS PROCEDURE () RETURNS int AS 1 CALL p()'; do
        expect 2 diff "$mariadb_odbc" "$query" "SELECT '->>' AS n"
        mentions err "could run a statement that writes"
    done
    expect 0 diff "$mariadb_odbc" "SELECT '->>' AS n" "SELECT concat('->', '>') AS n"
}

test_a_zone_that_the_driver_drops_is_named() {
    new_postgres
    disguised ENGINE_NAME=Oracle
    expect 0 diff "$pg_odbc" "SELECT timestamptz '2025-01-01 10:00+00' AS paid" "SELECT timestamp '2025-01-01 10:00' AS paid" --format json
    holds '.warnings | length == 1 and (.[0] | test("column paid without its time zone"))'
}

# A source of versions in three batches, of which the second was counted twice.
use_versions() {
    use_engine "$1"
    live "CREATE TABLE sales (id int, town varchar(9), cents int, day date, loaded timestamp NULL, batch int, PRIMARY KEY (id, batch));
        CREATE TABLE totals (town varchar(9) PRIMARY KEY, cents int);
        INSERT INTO sales VALUES (1, 'Bath', 100, '2025-01-01', '2025-01-01 10:00:00', 1), (2, 'Hull', 230, '2025-01-02', '2025-01-02 10:00:00', 2),
            (3, 'Bath', 417, '2025-01-02', '2025-01-02 10:00:00', 2), (4, 'York', 950, '2025-01-03', '2025-01-03 10:00:00', 3);
        INSERT INTO totals VALUES ('Bath', 934), ('Hull', 460), ('York', 950);"
    lines rebuild.sql 'WITH s AS (SELECT town, cents FROM sales) SELECT town, sum(cents) AS cents FROM s GROUP BY town ORDER BY town'
    lines lockstep.yml 'name: totals' 'database: ${DATABASE_URL}' 'key: [town]' 'incremental: {result: totals}' \
        "rebuild: {result: rebuild.sql, as_of: \"SELECT max(loaded) AS loaded FROM sales\"}" \
        'sources: {sales: {delivery: versions, key: [id, town], loaded_at: loaded, event_time: day, batch: batch}}'
}

# The commands that put the rebuild in parentheses, or trace a source's rows.
compares_and_explains() {
    expect 1 diff "$DATABASE_URL" totals rebuild.sql -k town --where 'cents > 0' --format json
    counts 0 0 0 2 0
    expect 1 shadow --recheck 1 --wait 0.01s --settle 15m --format json
    counts 0 0 0 2 0
    expect 1 explain --format json
    holds '.causes[0] | .cause == "applied-twice" and .batch == "2"'
}

test_sql_server_is_sent_only_what_it_has() {
    use_versions mariadb
    disguised 'ENGINE_NAME=Microsoft SQL Server'
    compares_and_explains
    echo 'checks: [{not_null: town}, {unique: [town, cents]}, {range: cents, max: 999}]' >>lockstep.yml
    expect 0 check --on rebuild
    mentions sent "'2025-01-03T10:00:00'" 'ORDER BY town' 'OFFSET 0 ROWS' EXISTS
    # MariaDB has no TOP.
    expect 2 check --profile
    expect 2 init "$DATABASE_URL" totals --source sales --seed-rows 2 -f new/lockstep.yml
    mentions sent 'SELECT TOP (2) ' '(SELECT TOP ('
    ! grep -E '\( *WITH|LIMIT|FETCH|, .*\) IN \(SELECT' sent || fail "that is not Transact-SQL"
}

test_oracle_is_sent_only_what_it_has() {
    use_versions postgres
    DATABASE_URL=$pg_odbc
    disguised ENGINE_NAME=Oracle
    compares_and_explains
    echo 'checks: [{one_of: town, values: [Bath, York, ""]}]' >>lockstep.yml
    expect 1 check --profile
    expect 0 init "$DATABASE_URL" totals --source sales --seed-rows 2 -f new/lockstep.yml
    mentions sent "TIMESTAMP '2025-01-03 10:00:00'" "NOT IN ('Bath', 'York')" 'FETCH FIRST 2 ROWS ONLY'
    lacks sent LIMIT
    lacks sent 'AS side'
}

test_bigquery_is_sent_no_row_values() {
    use_versions mariadb
    disguised ENGINE_NAME=BigQuery
    lockstep shadow --settle 15m >out 2>err || true # MariaDB has no DATETIME literal
    mentions sent "\`day\` >= DATETIME '" EXISTS
    lacks sent ') IN (SELECT'
}

# send_range NAME COLUMN MINIMUM MAXIMUM: leaves in `sent` what a range check asks of that engine.
send_range() {
    rm -f sent
    disguised "ENGINE_NAME=$1"
    sed -i '/^checks:/d' lockstep.yml
    echo "checks: [{range: $2, min: '$3', max: '$4'}]" >>lockstep.yml
    lockstep check >out 2>err || true # MariaDB lacks some of the types
}

test_a_literal_has_the_form_that_its_column_takes() {
    use_engine mariadb
    pair 'k int, day date, at datetime(6), v double' 'key: [k]'
    send_range BigQuery day 2025-01-01 '2025-02-01 00:00:00'
    mentions sent "\`day\` < '2025-01-01' OR \`day\` > '2025-02-01'"
    send_range BigQuery v -Infinity 1234567890123456.5
    mentions sent "< CAST('-Infinity' AS FLOAT64)" "> BIGNUMERIC '1234567890123456.5'"
    send_range BigQuery v 1e-39 2.5
    mentions sent "01' AS FLOAT64)" '> 2.5'
    send_range 'Microsoft SQL Server' at '2025-01-01 10:00:00.123' '2025-01-01 10:00:00.1234'
    mentions sent "< '2025-01-01T10:00:00.123'" "> CAST('2025-01-01T10:00:00.1234' AS datetime2)"
    send_range Snowflake at 2025-01-01 '2025-01-02 10:00:00+02:00'
    mentions sent "< '2025-01-01' " "> '2025-01-02 08:00:00 +00:00'"
}

test_snowflake_is_told_that_a_time_which_it_gave_is_in_utc() {
    use_versions postgres
    DATABASE_URL=$pg_odbc
    disguised ENGINE_NAME=Snowflake
    compares_and_explains
    mentions sent "\"loaded\" > '2025-01-03 10:00:00 +00:00'"
}

test_bigquery_finds_the_key_of_a_table_whose_path_is_in_one_pair_of_quotes() {
    use_engine mariadb
    live "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1);
        CREATE VIEW \`$mariadb_name.t\` AS SELECT * FROM t;"
    disguised ENGINE_NAME=BigQuery
    expect 1 diff "$DATABASE_URL" "\`$mariadb_name.t\`" 'SELECT 1 AS id, 2 AS v' --format json
    counts 0 0 0 1 0
}

test_a_driver_gets_each_attribute_that_the_user_did_not_give() {
    new_mariadb
    disguised 'ENGINE_NAME=Spark SQL'
    expect 0 diff "$mariadb_odbc;usenativequery=0" 'SELECT 1 AS v' 'SELECT 1 AS v'
    mentions connected ';usenativequery=0;DefaultStringColumnLength=65535'
    lacks connected UseNativeQuery
    expect 0 diff "$mariadb_odbc" 'SELECT 1 AS v' 'SELECT 1 AS v'
    mentions connected ';UseNativeQuery=1;DefaultStringColumnLength=65535'
    disguised ENGINE_NAME=Oracle
    expect 0 diff "$mariadb_odbc;PortNum=1" 'SELECT 1 AS v' 'SELECT 1 AS v'
    mentions connected ';PortNum=1;NUM=US'
}

test_text_through_a_narrow_oracle_client_gets_a_warning() {
    new_mariadb
    disguised ENGINE_NAME=Oracle NLS_LANG=AMERICAN_AMERICA.US7ASCII
    expect 0 diff "$mariadb_odbc" "SELECT 'a' AS v" "SELECT lower('A') AS v" --format json
    holds '.warnings[0] | test("set NLS_LANG=.AL32UTF8")'
    disguised ENGINE_NAME=Oracle NLS_LANG=.AL32UTF8
    expect 0 diff "$mariadb_odbc" "SELECT 'a' AS v" "SELECT lower('A') AS v" --format json
    holds '.warnings == []'
}

this_test needs:mysql
test_mysql_goes_through_every_command() {
    use_versions mysql
    compares_and_explains
    live "INSERT INTO totals VALUES ('hull ', 0);"
    cat >>lockstep.yml <<'YAML'
checks:
  - {one_of: town, values: [Bath, Hull, York, hull]}
  - {matches: town, pattern: '^[A-Z]\w+$'}
  - {unique: [town]}
  - {drift: town}
  - {drift: cents}
YAML
    expect 1 check --profile --format json
    holds '[.checks[] | .violations] == [1, 1, 0, 0, 0]'
    expect 1 explain --repair repair.sql
    live <repair.sql >out 2>err || fail "the repair failed"
    expect 0 diff "$DATABASE_URL" totals rebuild.sql
}

this_test needs:mysql
test_mysql_values_arrive_exactly() {
    use_engine mysql
    live "SET time_zone = '+02:00';
        CREATE TABLE t (id int PRIMARY KEY, at timestamp(3) NULL, f float, n bit(3), doc json, big bigint unsigned, old text CHARSET latin1, e enum('é', 'b'));
        INSERT INTO t VALUES (1, '2025-03-04 12:00:00.25', 0.1, 7, '{\"b\": 1.0, \"a\": \"😀\"}', 18446744073709551615, 'é?', 'é');"
    lines t.csv id,at,f,n,doc,big,old,e '1,2025-03-04T10:00:00.25Z,0.1,7,"{""a"":""😀"",""b"":1}",18446744073709551615,é?,é'
    expect 0 diff "$DATABASE_URL;INITSTMT=SET time_zone = '-05:00'" t t.csv
    expect 1 diff "$DATABASE_URL" 'SELECT -1.2345678901234567e-300 AS v' 'SELECT -1.2345678901234569e-300 AS v'
    expect 1 diff "$DATABASE_URL" 'SELECT CAST(16777216 AS FLOAT) AS v' 'SELECT CAST(16777218 AS FLOAT) AS v'
}

this_test needs:mysql slow
test_mysql_serves_as_a_sandbox() {
    use_engine mysql
    lines schema.sql 'CREATE TABLE t (id int PRIMARY KEY, v varchar(9) NOT NULL);' 'CREATE TABLE kept (id int PRIMARY KEY, v varchar(9));'
    lines job.sql 'REPLACE INTO kept SELECT * FROM t;'
    lines lockstep.yml 'setup: schema.sql' 'incremental: {run: job.sql, result: kept}' 'rebuild: {result: t}' 'sources: {t: {delivery: in_place}}'
    lines sound.yml 'steps: [insert, run, correct, run]'
    lines faulty.yml 'steps: [insert, run, delete, run]'
    expect 0 test sound.yml --sandbox "$DATABASE_URL"
    expect 1 test faulty.yml --sandbox "$DATABASE_URL"
}

main "$@"
