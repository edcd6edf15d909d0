#!/usr/bin/env bash
# Lockstep as it is installed: from the package, from a fresh clone, and by the GitHub action.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests once

# works_from PREFIX: outside the checkout, with only what is installed there.
works_from() {
    local file
    PATH=$1/bin:$PATH
    [[ $(command -v lockstep) == "$1/bin/lockstep" ]] || fail "there is no program in $1/bin"
    expect 0 demo
    mentions out "double counting"
    lines i.csv id,n 1,1 1,1
    lines r.csv id,n 1,1
    expect 1 diff i.csv r.csv -k id --format json
    counts 0 0 1 0 0
    for file in man/man1/lockstep.1* bash-completion/completions/lockstep 'zsh/*/_lockstep' fish/vendor_completions.d/lockstep.fish \
        doc/lockstep/docs/test.md; do
        compgen -G "$1/share/$file" >/dev/null || fail "$file is not installed"
    done
}

# It goes into a folder of its own, but dpkg holds its dependencies against what this machine has.
this_test very_slow
test_the_debian_package() {
    local package
    command -v dpkg-deb >/dev/null || skip "this is not Debian"
    package=$(DEB_BUILD_OPTIONS=noopt "$root/scripts/package")
    dpkg-deb --field "$package" Depends >out
    mentions out libpq5 libsqlite3-0 libcsv3 libodbc2 libcurl4 tzdata
    mkdir -p root state/{info,updates}
    cp /var/lib/dpkg/status state
    cp /var/lib/dpkg/info/format state/info
    PATH=$PATH:/usr/sbin:/sbin dpkg --admindir=state --instdir=root --log=log --force-not-root --path-include='*' --install "$package" >out 2>err ||
        fail "dpkg refused it: $(tail -n 5 err)"
    works_from "$PWD/root/usr"
    expect 0 --version
    mentions out "connectors: csv, sqlite, postgres, duckdb, odbc, trino"
    lines r.jsonl '{"id": 1, "n": 1}'
    HOME=$PWD expect 0 diff r.jsonl r.csv
    [[ -f root/usr/lib/lockstep/libduckdb.so && -x root/usr/bin/lockstep-install-duckdb ]] || fail "DuckDB is not in the package"
}

this_test very_slow
test_a_fresh_clone_with_clang_and_every_feature_off() {
    local off
    [[ -e $root/.git ]] || skip "this is not a git checkout"
    git clone -q "$root" clone
    CC=clang meson setup built clone --prefix "$PWD/prefix" -Dwerror=true -Dbuildtype=plain -Dauto_features=disabled >out
    lines job.sql 'SELECT 1;'
    meson install -C built >out
    rm -rf clone built
    works_from "$PWD/prefix"
    expect 0 --version
    for off in odbc trino lint; do
        lacks out $off
    done
    expect 2 diff odbc:DSN=none t r.csv
    mentions err unixodbc-dev
    expect 2 diff trino://me@none.invalid/c/s t r.csv
    mentions err libcurl4-openssl-dev
    expect 2 lint job.sql
    mentions err libpg-query-dev
}

test_the_manual_page_has_every_option() {
    local command option
    lockstep generate manual >lockstep.1
    MANWIDTH=200 man --warnings -l lockstep.1 >page 2>err
    [[ ! -s err ]] || fail "man has warnings"
    for command in $(lockstep --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
        for option in $(lockstep "$command" --help | sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p'); do
            mentions page "$option"
        done
    done
    mentions page --recheck "EXIT STATUS"
}

# completes SHELL LINE WORD
completes() {
    # shellcheck disable=SC2016
    case $1 in
    bash) bash -c 'source <(lockstep generate bash); read -ra COMP_WORDS <<<"$0"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _lockstep; echo "${COMPREPLY[@]}"' "$2" ;;
    fish) HOME=$PWD fish -c 'lockstep generate fish | source; complete -C $argv[1]' "$2" ;;
    zsh) timeout 100 zsh -f "$root/tests/support/complete.zsh" "$2" ;;
    esac >out
    mentions out "$3"
}

test_each_shell_completes() {
    local shell
    for shell in bash zsh fish; do
        completes $shell 'lockstep sha' shadow
        completes $shell 'lockstep sta' status
        completes $shell 'lockstep shadow --rech' --recheck
        completes $shell 'lockstep diff --format mark' markdown
        completes $shell 'lockstep cost brea' breakeven
    done
}

test_the_action_reports_and_passes_on_the_status() {
    local status=0
    use_example revenue
    export GITHUB_STEP_SUMMARY=$PWD/summary.md GITHUB_OUTPUT=$PWD/outputs
    JOB=jobs/bug-replay.sql ARGUMENTS='test --depth quick' "$root/packaging/github-action" >out || status=$?
    ((status == 1)) || fail "it exited $status"
    mentions summary.md "double counting"
    mentions outputs status=1
    lines 'a b.csv' n 1
    # shellcheck disable=SC2016
    ARGUMENTS='diff "a b.csv" "a b.csv"
        --null $(touch)' "$root/packaging/github-action" >out
    mentions outputs status=0
}

main "$@"
