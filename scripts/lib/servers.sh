# shellcheck shell=bash
# Throwaway servers that listen only on sockets in a folder of their own, or on loopback. They stop when the shell exits.
# shellcheck source=scripts/lib/trino.sh
source "$(dirname "${BASH_SOURCE[0]}")/trino.sh"

server_folders=()
mariadb_pid=
mysql_pid=

# Neither server will run as root.
as_user() {
    local user=$1
    shift
    if ((EUID == 0)); then
        (cd / && exec setpriv --reuid "$user" --regid "$user" --clear-groups "$@")
    else
        "$@"
    fi
}

# Sets `folder`.
make_server_folder() {
    folder=$(mktemp -d "$2/lockstep-$1-XXXXXX")
    server_folders+=("$folder")
    ((EUID != 0)) || chown "$1" "$folder"
}

postgres_program() {
    find /usr/lib/postgresql/*/bin -name "$1" 2>/dev/null | sort -V | tail -n 1 | grep . || command -v "$1"
}

# start_postgres PARENT_FOLDER [SERVER OPTION...]: exports TEST_PG_SOCKET.
start_postgres() {
    local folder
    make_server_folder postgres "$1"
    say "Starting PostgreSQL in $folder"
    as_user postgres "$(postgres_program initdb)" -D "$folder/data" -U postgres -A trust -E UTF8 --no-locale --no-sync >/dev/null
    printf 'local all guarded scram-sha-256\nlocal all all trust\n' >"$folder/data/pg_hba.conf"
    as_user postgres "$(postgres_program pg_ctl)" -D "$folder/data" -l "$folder/log" -w -s start \
        -o "-k $folder -p 5432 -c listen_addresses= -c fsync=off -c full_page_writes=off -c timezone=UTC ${*:2}"
    export TEST_PG_SOCKET=$folder
}

# await_socket NAME FOLDER: waits for a MariaDB or a MySQL.
await_socket() {
    local tries
    for ((tries = 0; tries < 600; tries++)); do
        mariadb --no-defaults -S "$2/socket" -u root -e '' 2>/dev/null && return
        sleep 0.1
    done
    die "$1 did not start: $(tail "$2/log")"
}

# Exports TEST_MARIADB_SOCKET.
start_mariadb() {
    local folder user=()
    make_server_folder mysql /tmp
    say "Starting MariaDB in $folder"
    ((EUID != 0)) || user=(--user=mysql)
    local options=(--no-defaults "--datadir=$folder/data" "--tmpdir=$folder" --innodb-log-file-size=8M --innodb-buffer-pool-size=32M "${user[@]}")
    mariadb-install-db "${options[@]}" --auth-root-authentication-method=normal --skip-test-db >"$folder/log" 2>&1
    PATH=$PATH:/usr/sbin mariadbd "${options[@]}" "--socket=$folder/socket" "--pid-file=$folder/pid" --skip-networking --character-set-server=utf8mb4 \
        --innodb-flush-log-at-trx-commit=0 --innodb-file-per-table=0 --debug-no-sync >>"$folder/log" 2>&1 &
    mariadb_pid=$!
    export TEST_MARIADB_SOCKET=$folder/socket
    await_socket MariaDB "$folder"
}

# Exports TEST_MYSQL_SOCKET. Debian has no MySQL; with no micromamba either, it says so and exports nothing.
start_mysql() {
    local folder user=() program=$PWD/.cache/mysql-server/bin/mysqld
    # In a subshell, since MariaDB has programs of the same names.
    if ! (from_conda_forge mysql-server=8.4 mysqld); then
        say "No MySQL server: that needs micromamba"
        return
    fi
    make_server_folder mysql /tmp
    say "Starting MySQL in $folder"
    ((EUID != 0)) || user=(--user=mysql)
    local options=(--no-defaults "--datadir=$folder/data" "--tmpdir=$folder" --innodb-redo-log-capacity=8M --innodb-buffer-pool-size=32M
        --innodb-flush-method=nosync --innodb-doublewrite=OFF --skip-log-bin --performance-schema=OFF --secure-file-priv=NULL
        --character-set-server=utf8mb4 --collation-server=utf8mb4_0900_ai_ci "${user[@]}")
    "$program" "${options[@]}" --initialize-insecure >"$folder/log" 2>&1 || die "MySQL could not be set up: $(tail "$folder/log")"
    "$program" "${options[@]}" "--socket=$folder/socket" "--pid-file=$folder/pid" --skip-networking --mysqlx=OFF \
        --innodb-flush-log-at-trx-commit=0 >>"$folder/log" 2>&1 &
    mysql_pid=$!
    export TEST_MYSQL_SOCKET=$folder/socket
    await_socket MySQL "$folder"
}

stop_servers() {
    if [[ -n ${TEST_PG_SOCKET:-} && " ${server_folders[*]} " == *" $TEST_PG_SOCKET "* ]]; then
        as_user postgres "$(postgres_program pg_ctl)" -D "$TEST_PG_SOCKET/data" -m immediate -s stop || true
    fi
    local pid
    for pid in $mariadb_pid $mysql_pid; do
        kill "$pid" || true
        wait "$pid" || true
    done
    stop_trino
    rm -rf "${server_folders[@]}"
}

trap stop_servers EXIT
trap 'exit 130' INT TERM
