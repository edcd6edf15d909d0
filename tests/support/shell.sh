# shellcheck shell=bash
# What the shell tests share. A test is a function named test_*; it runs with `set -e` in an empty folder.
# It may declare what it needs and how slow it is: see declarations.sh. A file ends by calling `main "$@"`.
set -Eeuo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$root/${LOCKSTEP_BUILD:-build}
examples=$root/scenarios/examples
public_data=${LOCKSTEP_DATA:-$root/../shared/data}
PATH=$build:$build/bench:$PATH
export examples public_data
# shellcheck source=tests/support/declarations.sh
source "$root/tests/support/declarations.sh"

# The least of `lockstep test` that counts at the gate, on SQLite: all but the guided search, which is most of the cost.
# shellcheck disable=SC2034  # for the tests
unguided=(--histories 60)

fail() {
    echo "$*"
    [[ ! -s out ]] || head -n 25 out
    [[ ! -s err ]] || head -n 12 err
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

# expect STATUS ARGUMENT...: runs lockstep, leaving what it printed in `out` and `err`.
expect() {
    local wanted=$1 status=0
    shift
    lockstep "$@" >out 2>err || status=$?
    ((status == wanted)) || fail "lockstep $* exited $status, not $wanted"
}

# disguised VARIABLE=VALUE...: from here on, lockstep runs under tests/support/disguise.c with these.
disguised() {
    [[ -f $build/tests/libdisguise.so ]] || skip "this build lacks ODBC or libpg_query"
    disguise=("$@")
    # shellcheck disable=SC2317  # `expect` calls it
    lockstep() {
        env "${disguise[@]}" "LD_PRELOAD=$build/tests/libdisguise.so" "ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0" lockstep "$@"
    }
}

# mentions FILE TEXT...
mentions() {
    local file=$1 text
    shift
    for text in "$@"; do
        grep -qF -- "$text" "$file" || fail "$file does not mention: $text"
    done
}

# lacks FILE TEXT: the file is there, and does not mention it.
lacks() {
    [[ -f $1 && -r $1 ]] || fail "there is no file $1 to look in"
    ! grep -qF -- "$2" "$1" || fail "$1 mentions: $2"
}

# holds FILTER: there is JSON in `out`, and the filter gives results, none of them false or null.
holds() {
    jq -en "[inputs | ($1
        )] | length > 0 and all" out >/dev/null || fail "this does not hold: $1"
}

# counts MISSING EXTRA DUPLICATED CHANGED TOLERATED
counts() {
    holds ".keys == {missing: $1, extra: $2, duplicated: $3, changed: $4, tolerated: $5}"
}

# lines FILE LINE...
lines() {
    local file=$1
    shift
    printf '%s\n' "$@" >"$file"
}

# eventually COMMAND...: waits until it succeeds.
eventually() {
    local tries
    for ((tries = 0; tries < 1200; tries++)); do
        "$@" && return
        sleep 0.05
    done
    fail "this never came true: $*"
}

# await STATUS PID
await() {
    local status=0
    wait "$2" || status=$?
    ((status == $1)) || fail "the process exited $status, not $1"
}

# Sets `pg` and `pg_odbc` to a new, empty database.
new_postgres() {
    need_postgres
    pg_name=test_$$_$RANDOM
    psql -Xq "postgresql://postgres@/postgres?host=$TEST_PG_SOCKET&port=5432" -c "CREATE DATABASE $pg_name"
    export pg="postgresql://postgres@/$pg_name?host=$TEST_PG_SOCKET&port=5432"
    export pg_odbc="odbc:Driver=PostgreSQL Unicode;Servername=$TEST_PG_SOCKET;Port=5432;Database=$pg_name;Uid=postgres;CommLog=0"
}

on_postgres() {
    PGCLIENTENCODING=UTF8 psql -XqAt -v ON_ERROR_STOP=1 "$pg" "$@"
}

# on_socket SOCKET ARGUMENT...: the client of a MariaDB or a MySQL.
on_socket() {
    mariadb --no-defaults -S "$1" -u root --default-character-set=utf8mb4 -NB "${@:2}"
}

# Sets `mariadb_odbc` to a new, empty database.
new_mariadb() {
    need_mariadb
    mariadb_name=test_$$_$RANDOM
    on_socket "$TEST_MARIADB_SOCKET" -e "CREATE DATABASE $mariadb_name"
    export mariadb_odbc="odbc:Driver=MariaDB Unicode;Socket=$TEST_MARIADB_SOCKET;User=root;Database=$mariadb_name"
}

on_mariadb() {
    on_socket "$TEST_MARIADB_SOCKET" "$mariadb_name" "$@"
}

# Sets `mysql_odbc` to a new, empty database. MariaDB's driver and client reach it.
new_mysql() {
    must_declare mysql
    mysql_name=test_$$_$RANDOM
    on_socket "$TEST_MYSQL_SOCKET" -e "CREATE DATABASE $mysql_name"
    export mysql_odbc="odbc:Driver=MariaDB Unicode;Socket=$TEST_MYSQL_SOCKET;User=root;Database=$mysql_name"
}

on_mysql() {
    on_socket "$TEST_MYSQL_SOCKET" "$mysql_name" "$@"
}

# Sets `trino` to a new, empty schema in the memory catalog.
new_trino() {
    must_declare trino
    trino_name=test_$$_$RANDOM
    "$root/scripts/trino-sql" <<<"CREATE SCHEMA $trino_name"
    export trino=$TEST_TRINO_URL/memory/$trino_name no_proxy=127.0.0.1
}

# on_trino [SQL]: runs it, or standard input. The memory catalog has no UPDATE or DELETE.
# shellcheck disable=SC2120
on_trino() {
    if (($#)); then
        "$root/scripts/trino-sql" "$trino_name" <<<"$*"
    else
        "$root/scripts/trino-sql" "$trino_name"
    fi
}

# Copies an example pipeline here.
use_example() {
    cp -R "$examples/$1/." .
    rm -rf .lockstep
}

# nothing_left: lockstep has left nothing in its temporary folder.
nothing_left() {
    [[ -z $(ls -A "$TMPDIR") ]] || fail "left behind: $(ls -A "$TMPDIR")"
}

list_tests() {
    compgen -A function test_
}

main() {
    if [[ $1 == --list ]]; then
        # shellcheck disable=SC2046  # no name has a space
        print_declared $(list_tests)
        return
    fi
    work=$(mktemp -d /tmp/lockstep-test-XXXXXX)
    trap 'rm -rf "$work"' EXIT
    trap 'echo "${BASH_SOURCE[0]##*/}, line $LINENO: failed: $BASH_COMMAND"' ERR
    chmod 711 "$work" # a private cluster's user must be able to reach TMPDIR
    mkdir -m 1777 "$work/tmp"
    mkdir "$work/here"
    cd "$work/here"
    export TMPDIR=$work/tmp
    unset JOB DATABASE_URL NO_COLOR TRINO_PASSWORD TRINO_TOKEN
    meet_needs "$1"
    # A name may carry an argument after a colon.
    "${1%%:*}" "${1#*:}"
}
