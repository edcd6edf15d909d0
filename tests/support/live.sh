# shellcheck shell=bash
# Live pipelines for the tests of shadow, gate, history and explain.
# shellcheck source=tests/support/shell.sh
source "$(dirname "${BASH_SOURCE[0]}")/shell.sh"

# use_engine sqlite[_odbc]|postgres[_odbc]|duckdb|mariadb|mysql|trino: makes an empty live database, and sets DATABASE_URL.
use_engine() {
    engine=${1%_odbc}
    case $1 in
    sqlite) export DATABASE_URL=sqlite:live.db ;;
    sqlite_odbc) export DATABASE_URL="odbc:Driver=SQLite3;Database=$PWD/live.db" ;;
    duckdb) need_duckdb && export DATABASE_URL=duckdb:live.duckdb ;;
    postgres) new_postgres && export DATABASE_URL=$pg ;;
    postgres_odbc) new_postgres && export DATABASE_URL=$pg_odbc ;;
    mariadb) new_mariadb && export DATABASE_URL=$mariadb_odbc ;;
    mysql) new_mysql && export DATABASE_URL=$mysql_odbc ;;
    trino) new_trino && export DATABASE_URL=$trino ;;
    esac
}

# live [SQL]: runs it, or standard input, on the live database.
live() {
    if (($#)); then
        live <<<"$*"
    elif [[ $engine == sqlite ]]; then
        sqlite3 -bail -cmd '.timeout 10000' live.db
    elif [[ $engine == duckdb ]]; then
        duckdb -bail -list -noheader -nullvalue '' live.duckdb
    else
        "on_$engine"
    fi
}

# numbers N: a table of i from 1 to N, a multiple of 100, in either engine.
numbers() {
    [[ $engine == trino ]] && echo "(SELECT a * 100 + b AS i FROM UNNEST(sequence(0, $1 / 100 - 1)) x (a), UNNEST(sequence(1, 100)) y (b)) n" ||
        echo "generate_series(1, $1) i"
}

# pair COLUMNS [PROJECT LINE...]: two live tables, `kept` and `rebuilt`, and a project that compares them.
pair() {
    live "CREATE TABLE kept ($1);
        CREATE TABLE rebuilt ($1);"
    shift
    # shellcheck disable=SC2016
    lines lockstep.yml 'name: pair' 'database: ${DATABASE_URL}' 'incremental: {result: kept}' 'rebuild: {result: rebuilt}' "$@"
}

both() {
    live "INSERT INTO kept VALUES $1;
        INSERT INTO rebuilt VALUES $1;"
}

# A pipeline that sums signed sales by region and month, with a sound job and one that counts a retry twice.
use_ledger_of_sales() {
    use_engine "$1"
    local arrival='arrival bigint GENERATED ALWAYS AS IDENTITY'
    [[ $engine == postgres ]] || arrival='arrival INTEGER PRIMARY KEY'
    local numbers=
    [[ $engine != duckdb ]] || numbers='CREATE SEQUENCE arrivals;' arrival="arrival bigint DEFAULT nextval('arrivals')"
    lines schema.sql "$numbers" "CREATE TABLE sales ($arrival, change_id int NOT NULL, batch_id int NOT NULL, weight int NOT NULL," \
        '  sale_id int NOT NULL, region text NOT NULL, sold_on date NOT NULL, cents int NOT NULL);' \
        'CREATE TABLE revenue (region text, month text, cents bigint, sales bigint, PRIMARY KEY (region, month));' \
        'CREATE TABLE progress (arrival bigint); INSERT INTO progress VALUES (0);'
    local totals='SELECT region, substr(CAST(sold_on AS text), 1, 7) AS month, sum(weight * cents) AS cents, sum(weight) AS sales'
    lines rebuild.sql "$totals" 'FROM (SELECT DISTINCT change_id, weight, region, sold_on, cents FROM sales) s' \
        'GROUP BY 1, 2 HAVING sum(weight) <> 0'
    lines job.sql 'BEGIN;' 'CREATE TEMP TABLE fresh AS SELECT * FROM sales WHERE arrival > (SELECT arrival FROM progress);' \
        "INSERT INTO revenue $totals FROM fresh s" \
        'WHERE NOT EXISTS (SELECT 1 FROM sales o WHERE o.change_id = s.change_id AND o.arrival < s.arrival)' \
        'GROUP BY 1, 2 ON CONFLICT (region, month) DO UPDATE' \
        'SET cents = revenue.cents + excluded.cents, sales = revenue.sales + excluded.sales;' \
        'DELETE FROM revenue WHERE sales = 0;' \
        'UPDATE progress SET arrival = coalesce((SELECT max(arrival) FROM fresh), arrival);' 'COMMIT;'
    sed 's/^WHERE NOT EXISTS.*/WHERE 1 = 1/' job.sql >careless.sql
    # shellcheck disable=SC2016
    lines lockstep.yml 'name: revenue' 'database: ${DATABASE_URL}' "sandbox: $engine" 'setup: schema.sql' 'key: [region, month]' \
        'partition: month' 'incremental: {run: job.sql, result: revenue}' 'rebuild: {result: rebuild.sql}' 'sources:' \
        '  sales: {delivery: signed, key: [sale_id], event_time: sold_on, weight: weight, change_id: change_id, batch: batch_id}'
    live <schema.sql
}

# send '(CHANGE, BATCH, WEIGHT, SALE, REGION, DAY, CENTS), ...'
send() {
    live "INSERT INTO sales (change_id, batch_id, weight, sale_id, region, sold_on, cents) VALUES $1;"
}

# on_day N STATUS ARGUMENT...: as `expect`, on that day of June 2025.
on_day() {
    LOCKSTEP_NOW=$(printf '2025-06-%02dT03:00:00Z' "$1") expect "${@:2}"
}

# unmet NAME...: exactly these conditions do not hold, in the gate's JSON in `out`.
unmet() {
    holds "[.checklist[] | select(.status != \"met\").name] | join(\" \") == \"$*\""
}

# unmet_live DAY NAME...: on that day, exactly these conditions do not hold, besides that of a test.
unmet_live() {
    on_day "$1" 3 gate --format json
    unmet test "${@:2}"
}
