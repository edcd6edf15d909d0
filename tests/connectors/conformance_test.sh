#!/usr/bin/env bash
# One awkward table, written to each engine and read through each connector.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

connectors=(csv parquet sqlite duckdb postgres odbc_sqlite odbc_postgres odbc_mariadb odbc_mysql trino)
big=12345678901234567890123456789012345678

list_tests() {
    printf 'test_equals_every_other:%s\n' "${connectors[@]}"
    printf 'test_tells_near_values_apart:%s\n' "${connectors[@]}"
    printf 'test_reads_keys_and_fails_clearly:%s\n' "${connectors[@]:2}"
}

# shellcheck disable=SC2028  # the backslashes are data
write_csv() {
    {
        echo 'Id,Mixed Case,amount,ratio,day,moment,flag,doc,data'
        echo '1,,,,,,,,'
        echo '2,"",0,-0.0,0001-01-01,0001-01-01 00:00:00,false,{},\x'
        printf '3,"tab\there\nline\r\nback\\slash ""q"" \\N",%s,0.30000000000000004,9999-12-31,9999-12-31 23:59:59.999999,true,"{""a"": [1.5, null], ""b"": ""é""}",\\x00ff5c\n' "$big"
        echo "4,😀 é 'x'; --,-$big,1.7976931348623157e+308,2024-02-29,2025-03-04T10:30:00.25Z,true,9007199254740993,\\x2c0a"
        echo '5,NULL,9007199254740993,5e-324,1970-01-01,1969-12-31 23:59:59,false,"""text""",\x22'
        printf '6,%s,-1,0.1,2025-03-04,2025-03-04,true,[],\\x41\n' "$(head -c 524288 /dev/zero | sed 's/\x0/é/g')"
        echo '7, padded ,100,1e+23,2025-03-04,2025-03-04 00:00:01,false,null,\x41'
    } >awkward.csv
}

# rows AWKWARD_TEXT LONG_TEXT BYTES_PREFIX: the same rows in SQL.
rows() {
    cat <<SQL
INSERT INTO awkward VALUES (1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
 (2, '', '0', -0e0, '0001-01-01', '0001-01-01 00:00:00', FALSE, '{}', $3'),
 (3, $1, '$big', 0.30000000000000004e0, '9999-12-31', '9999-12-31 23:59:59.999999', TRUE, '{"a": [1.5, null], "b": "é"}', ${3}00ff5c'),
 (4, '😀 é ''x''; --', '-$big', 1.7976931348623157e308, '2024-02-29', '2025-03-04 10:30:00.25', TRUE, '9007199254740993', ${3}2c0a'),
 (5, 'NULL', '9007199254740993', 5e-324, '1970-01-01', '1969-12-31 23:59:59', FALSE, '"text"', ${3}22'),
 (6, $2, '-1', 0.1, '2025-03-04', '2025-03-04', TRUE, '[]', ${3}41'),
 (7, ' padded ', '100', 1e23, '2025-03-04', '2025-03-04 00:00:01', FALSE, 'null', ${3}41');
SQL
}

# shellcheck disable=SC2016
mariadb_table() {
    echo 'CREATE TABLE awkward (`Id` int PRIMARY KEY, `Mixed Case` longtext, amount decimal(38), ratio double, day date, moment datetime(6), flag boolean, doc json, data blob);'
    rows "'tab\\there\\nline\\r\\nback\\\\slash \"q\" \\\\N'" "repeat('é', 524288)" "x'"
}

# Sets `side` to the operands that read the table through that connector, loading it first.
# shellcheck disable=SC2154,SC2016,SC2119
open_side() {
    case $1 in
    csv)
        write_csv
        side=(awkward.csv)
        ;;
    *sqlite)
        [[ -f awkward.db ]] || {
            echo 'CREATE TABLE awkward ("Id" INTEGER PRIMARY KEY, "Mixed Case" TEXT, amount TEXT, ratio REAL, day DATE, moment TIMESTAMP, flag BOOLEAN, doc JSON, data BLOB);'
            rows "'tab' || char(9) || 'here' || char(10) || 'line' || char(13, 10) || 'back\\slash \"q\" \\N'" "replace(hex(zeroblob(524288)), '00', 'é')" "x'"
            echo 'UPDATE awkward SET ratio = ieee754(2980232238769531, 25) WHERE Id = 7;' # SQLite reads 1e23 as its neighbour
        } | sqlite3 awkward.db
        side=(sqlite:awkward.db awkward)
        [[ $1 == sqlite ]] || side=("odbc:Driver=SQLite3;Database=$PWD/awkward.db" awkward)
        ;;
    duckdb | parquet)
        need_duckdb
        [[ -f awkward.duckdb ]] || {
            echo 'CREATE TABLE awkward ("Id" int PRIMARY KEY, "Mixed Case" text, amount decimal(38), ratio double, day date, moment timestamptz, flag boolean, doc json, data blob);'
            rows "'tab' || chr(9) || 'here' || chr(10) || 'line' || chr(13) || chr(10) || 'back\\slash \"q\" \\N'" "repeat('é', 524288)" "@'" |
                sed -E "s/@('[0-9a-f]*')/from_hex(\\1)/"
            echo "COPY awkward TO 'awkward.parquet';"
        } | TZ=UTC duckdb -bail awkward.duckdb
        side=(duckdb:awkward.duckdb awkward)
        [[ $1 == duckdb ]] || side=(awkward.parquet)
        ;;
    *postgres)
        [[ -n ${pg:-} ]] || {
            new_postgres
            {
                echo 'CREATE TABLE awkward ("Id" int PRIMARY KEY, "Mixed Case" text, amount numeric(38), ratio float8, day date, moment timestamptz, flag boolean, doc jsonb, data bytea);'
                rows "E'tab\\there\\nline\\r\\nback\\\\slash \"q\" \\\\N'" "repeat('é', 524288)" "'\\x"
                # None of these may change what is read.
                printf "ALTER DATABASE $pg_name SET %s;\n" "TimeZone = 'America/New_York'" "DateStyle = German" "extra_float_digits = -3" "bytea_output = escape"
            } | on_postgres
        }
        side=("$pg" awkward)
        [[ $1 == postgres ]] || side=("$pg_odbc" awkward)
        ;;
    odbc_mariadb)
        [[ -n ${mariadb_odbc:-} ]] || {
            new_mariadb
            mariadb_table | on_mariadb
        }
        side=("$mariadb_odbc" awkward)
        ;;
    odbc_mysql)
        [[ -n ${mysql_odbc:-} ]] || {
            new_mysql
            mariadb_table | on_mysql
        }
        side=("$mysql_odbc" awkward)
        ;;
    trino)
        [[ -n ${trino:-} ]] || {
            new_trino
            rows "U&'tab\\0009here\\000Aline\\000D\\000Aback\\005Cslash \"q\" \\005CN'" "rpad('é', 524288, 'é')" "x'" |
                sed "1s/INSERT INTO awkward/CREATE TABLE awkward AS SELECT id, t AS \"Mixed Case\", CAST(a AS decimal(38)) AS amount, ratio, \\
                    CAST(d AS date) AS day, CAST(m AS timestamp(6)) AS moment, flag, json_parse(j) AS doc, data FROM (/
                    \$s/;\$/) given (id, t, a, ratio, d, m, flag, j, data);/" | on_trino
        }
        side=("$trino" awkward)
        ;;
    esac
}

this_test on trino slow
test_equals_every_other() {
    local own other
    open_side "$1"
    own=("${side[@]}")
    for other in "${connectors[@]}"; do
        # The other pairs do not wait for a Trino or a MySQL. With one, its own case pairs it with the rest.
        [[ $other != trino && $other != odbc_mysql || $1 == "$other" ]] || continue
        [[ $other != duckdb && $other != parquet ]] || command -v duckdb >/dev/null || continue
        open_side "$other"
        # MariaDB has no boolean of its own, and a file declares nothing.
        expect 0 diff "${own[@]}" "${side[@]}" -k Id --type flag=boolean --format json
        holds '.rows == {incremental: 7, rebuild: 7}'
    done
}

this_test on trino slow
test_tells_near_values_apart() {
    local edit
    open_side "$1"
    write_csv
    for edit in 's/^1,,/1,"",/' 's/^5,NULL/5,/' 's/😀/😁/' 's/éé,-1/ée,-1/' 's/^7, padded ,/7, padded,/' 's/678,0.3/679,0.3/' \
        's/0.30000000000000004/0.3/' 's/59.999999/59.999998/' 's/,true,9007199254740993/,true,9007199254740992/' 's/x00ff5c/x01ff5c/' \
        's/,false,{}/,true,{}/' 's/false,null/false,/' 's/^2,"",0,-0.0,0001/2,"",0,-0.0,0002/'; do
        sed "$edit" awkward.csv >near.csv
        expect 1 diff "${side[@]}" near.csv -k Id --type flag=boolean --format json
        counts 0 0 0 1 0
    done
}

this_test on trino slow
test_reads_keys_and_fails_clearly() {
    open_side "$1"
    expect 1 diff "${side[@]}" 'SELECT * FROM awkward WHERE 1 = 0' --format json
    holds '.keys.extra == 7'
    [[ $1 == trino ]] || holds '.key == ["Id"]' # Trino has no primary keys
    expect 0 diff "${side[0]}" 'SELECT day FROM awkward WHERE 1 = 0' 'SELECT day FROM awkward;' --where 'day IS NULL AND day IS NOT NULL'
    mentions err "both sides are empty"
    expect 2 diff "${side[@]}" awkwrd
    mentions err "rebuild side" "no table named awkwrd" "Did you mean awkward?"
    expect 2 diff "${side[0]}" 'SELECT absent FROM awkward' awkward
    mentions err "incremental side" absent
    expect 2 diff "${side[@]}" 'SELECT 1; DELETE FROM awkward'
    expect 2 diff "${side[@]}" 'WITH gone AS (DELETE FROM awkward RETURNING *) SELECT * FROM gone'
    expect 2 diff "${side[@]}" 'WITH one AS (SELECT 1) DELETE FROM awkward RETURNING *'
    expect 0 diff "${side[@]}" awkward --format json
    holds '.rows.rebuild == 7'
    mentions err "compared with itself"
}

main "$@"
