# shellcheck shell=bash
# Provides the servers and programs that tests need; see tests/support/needs.sh. Sourced after setup.sh and servers.sh.

# The tests start these thousands of times. Debian's psql is a Perl script in front of the program, and jq 1.6 is slow
# to start.
use_quick_clients() {
    mkdir -p .cache/bin
    ln -sf "$(postgres_program psql)" .cache/bin/psql
    if [[ $(jq --version) == jq-1.6 ]] && from_conda_forge jq=1.7 jq; then
        ln -sf ../jq/bin/jq .cache/bin/jq
    fi
    PATH=$PWD/.cache/bin:$PATH
}

# provide_needs LIST: the list is what `tests/run --list` printed. What takes long to install or start comes only if it is named there.
provide_needs() {
    # The tests leave hundreds of databases, and autovacuum would visit each once a minute.
    start_postgres /tmp --autovacuum=off
    start_mariadb
    use_quick_clients
    from_conda_forge duckdb-cli=1.5 duckdb || say "No duckdb program: that needs micromamba"
    if [[ $1 == *needs:mysql* ]]; then
        start_mysql
    fi
    if [[ $1 == *needs:trino* ]]; then
        # Short queries never repay the optimizing compiler, nor a collector that works in the background.
        TRINO_JAVA_OPTIONS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' start_trino 0
    fi
    if [[ $1 == *needs:polars* ]]; then
        (from_conda_forge polars python3 pyarrow-core libparquet libarrow-dataset) || say "No Polars: that needs micromamba"
    fi
    if [[ $1 == *needs:chromium* ]]; then
        install_packages chromium
    fi
}
