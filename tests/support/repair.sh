# shellcheck shell=bash
# For the tests that write a repair and run it.
# shellcheck source=tests/support/live.sh
source "$(dirname "${BASH_SOURCE[0]}")/live.sh"

# The end of a test's name says where it runs.
list_tests() {
    local name
    for name in $(compgen -A function test_); do
        case $name in
        *_changed_on | *_deleted_on | *_keep_their_notes_on | *_change_places_on | *_every_size_on)
            printf '%s\n' "$name":{sqlite,duckdb,postgres,mariadb}
            ;;
        *_on) printf '%s\n' "$name":{sqlite,postgres,mariadb} ;;
        *_everywhere) printf '%s\n' "$name":{sqlite,sqlite_odbc,postgres,postgres_odbc,mariadb,mysql} ;;
        *_in_postgres) printf '%s\n' "$name":{postgres,postgres_odbc} ;;
        *_in_mariadb_and_mysql) printf '%s\n' "$name":{mariadb,mysql} ;;
        *) echo "$name" ;;
        esac
    done
}

# serial: the type of a key that the engine numbers.
serial() {
    case $engine in
    sqlite) echo 'integer PRIMARY KEY AUTOINCREMENT' ;;
    postgres) echo 'serial PRIMARY KEY' ;;
    *) echo 'int AUTO_INCREMENT PRIMARY KEY' ;;
    esac
}

# writes TABLE REBUILD [OPTION...]: explain finds a difference, and writes repair.sql.
writes() {
    rm -f repair.sql
    expect 1 explain "$DATABASE_URL" "$@" --repair repair.sql
}

# applies TABLE REBUILD [OPTION...]: the same, and the script runs.
applies() {
    writes "$@"
    live <repair.sql >ran 2>&1 || fail "the repair failed: $(cat ran)"
}

# refuses REASON TABLE REBUILD [OPTION...]
refuses() {
    rm -f repair.sql
    expect 2 explain "$DATABASE_URL" "${@:2}" --repair repair.sql
    mentions err "$1"
    [[ ! -e repair.sql ]] || fail "a refused repair left a file"
}

# stops REASON: repair.sql fails so, in a client that goes on after an error.
stops() {
    case $engine in
    sqlite) sqlite3 live.db ;;
    postgres) on_postgres -v ON_ERROR_STOP=0 ;;
    *) "on_$engine" --force ;;
    esac <repair.sql >ran 2>&1 || true
    grep -qF -- "$1" ran || fail "it did not stop for $1: $(cat ran)"
}

# rows_are QUERY ROWS: cells have a colon between them, and rows a space. NULL is nothing.
rows_are() {
    local rows
    rows=$(live "$1;" | tr '|\t' :: | sed 's/NULL//g' | paste -sd ' ')
    [[ $rows == "$2" ]] || fail "$1 gives \"$rows\", not \"$2\""
}
