# shellcheck shell=bash
# What a test can declare that it needs: `needs:THING` calls need_THING before the test, which skips if that is not there.
# scripts/test always provides PostgreSQL, MariaDB and the duckdb program, so a helper may ask for those on a test's behalf.
# It provides MySQL, Trino, Polars and Chromium only if a test that it will run declares them.
# shellcheck disable=SC2154  # shell.sh sets root and public_data

need_postgres() {
    [[ -n ${TEST_PG_SOCKET:-} ]] || skip "no PostgreSQL server; scripts/test starts one"
}

need_mariadb() {
    [[ -n ${TEST_MARIADB_SOCKET:-} ]] || skip "no MariaDB server; scripts/test starts one"
}

need_mysql() {
    [[ -n ${TEST_MYSQL_SOCKET:-} ]] || skip "no MySQL server; scripts/test starts one where there is micromamba"
}

need_trino() {
    [[ -n ${TEST_TRINO_URL:-} ]] || skip "no Trino server; scripts/test starts one where there is micromamba"
}

need_duckdb() {
    command -v duckdb >/dev/null || skip "the duckdb program is not on the PATH; scripts/test installs it where there is micromamba"
}

# Puts a python3 that has Polars and pyarrow first on the PATH.
need_polars() {
    [[ -x $root/.cache/polars/bin/python3 ]] || skip "no Polars; scripts/test installs it where there is micromamba"
    PATH=$root/.cache/polars/bin:$PATH
}

need_chromium() {
    command -v chromium >/dev/null || skip "Chromium is not installed"
}

need_pgbouncer() {
    PATH=$PATH:/usr/sbin
    command -v pgbouncer >/dev/null || skip "no PgBouncer; scripts/test installs it"
}

need_dbt() {
    command -v dbt >/dev/null || skip "dbt is not installed"
}

need_strace() {
    strace -o /dev/null true 2>/dev/null || skip "strace cannot trace here"
}

need_public_data() {
    [[ -d $public_data ]] || skip "the public data sets are not at \$LOCKSTEP_DATA"
}
