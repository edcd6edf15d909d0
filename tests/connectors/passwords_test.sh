#!/usr/bin/env bash
# No password reaches the output, the ledger or a child's arguments.
# shellcheck disable=SC2154,SC2016
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

list_tests() {
    printf 'test_a_live_database_keeps_its_password:%s\n' postgres odbc_postgres odbc_mariadb
    printf 'test_a_sandbox_keeps_its_password:%s\n' postgres odbc_mariadb
}

# Sets `url` to an empty database that asks for a password.
guard() {
    if [[ $1 == *postgres ]]; then
        new_postgres
        on_postgres -c "CREATE ROLE guarded LOGIN CREATEDB PASSWORD 'hunter2'" 2>/dev/null || true
        url=${pg/postgres@/guarded:hunter2@}
        [[ $1 == postgres ]] || url=${pg_odbc/Uid=postgres/Uid=guarded;Pwd=hunter2}
    else
        new_mariadb
        on_mariadb -e "CREATE USER $mariadb_name@localhost IDENTIFIED BY 'hunter2'; GRANT ALL ON $mariadb_name.* TO $mariadb_name@localhost"
        url=${mariadb_odbc/User=root/User=$mariadb_name;Password=hunter2}
    fi
}

# keeps_secret STATUS ARGUMENT...
keeps_secret() {
    local format
    for format in text json markdown junit html; do
        expect "$@" --format $format
        ! grep -ra hunter2 . || fail "the password got out"
    done
}

test_a_live_database_keeps_its_password() {
    guard "$1"
    lines lockstep.yml 'database: ${DATABASE_URL}' 'key: [id]' 'incremental: {result: "SELECT 1 AS id"}' 'rebuild: {result: "${REBUILD}"}'
    export DATABASE_URL=$url
    REBUILD='SELECT 2 - 1 AS id' keeps_secret 0 shadow --record record.json
    REBUILD='SELECT 2 AS id' keeps_secret 1 shadow --record record.json
    REBUILD='SELECT absent' keeps_secret 2 shadow --record record.json
    REBUILD='SELECT 2 - 1 AS id' DATABASE_URL=${url/hunter2/hunter22} keeps_secret 2 shadow --record record.json
    keeps_secret 1 diff "$url" 'SELECT 1 AS id' 'SELECT 2 AS id'
}

# The job prints its environment, and the arguments of each process between it and lockstep.
test_a_sandbox_keeps_its_password() {
    guard "$1"
    lines schema.sql 'CREATE TABLE t (id int PRIMARY KEY, n int);'
    lines job.sh 'for ((id = $$; id > 1; id = $(ps -o ppid= $id))); do' \
        '    [[ $(ps -o comm= $id) != lockstep ]] || break' '    ps -ww -o args= $id >>arguments' 'done' \
        'echo "cannot use $LOCKSTEP_URL with $PGPASSWORD"; exit 1'
    lines lockstep.yml 'setup: schema.sql' 'sandbox: ${SCRATCH}' 'incremental: {command: bash job.sh, result: t}' \
        'rebuild: {result: "SELECT * FROM t"}' 'sources: {t: {delivery: append, key: [id]}}'
    SCRATCH=$url keeps_secret 2 test
    mentions err "cannot use" '***'
    mentions arguments "bash job.sh"
}

main "$@"
