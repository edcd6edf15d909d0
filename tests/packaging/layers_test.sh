#!/usr/bin/env bash
# The table of what each folder may include.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests once

# check FILE HEADER: checks a tree whose one file includes that header.
check() {
    rm -rf tree
    mkdir -p tree/{common,connectors,verifier} "tree/${1%/*}"
    lines "tree/$1" "#include $2"
    "$root/scripts/check-layers" tree 2>err
}

refused() {
    ! check "$@" || fail "$1 may include $2"
    mentions err "$1:1:"
}

test_the_source_keeps_to_the_layers() {
    "$root/scripts/check-layers" "$root" stamp
    [[ -f stamp ]] || fail "it left no stamp"
}

test_an_include_against_the_layers_is_refused() {
    check verifier/project/a.c '"verifier/diff/diff.h"'
    refused verifier/diff/a.c '"verifier/project/project.h"'
    refused verifier/diff/a.c '<verifier/project/project.h>'
    refused verifier/explain/a.c '"verifier/shadow/shadow.h"'
    refused common/base/a.c '"common/os/clock.h"'
    refused common/os/a.c '"common/os/../values/value.h"'
    refused verifier/report/document/a.c '"verifier/report/formats/formats.h"'
    refused verifier/new/a.c '<stdio.h>'
}

test_a_folder_does_not_bring_those_within_it() {
    check verifier/diff/a.c '"connectors/connector.h"'
    refused verifier/diff/a.c '"connectors/postgres/postgres.h"'
    check connectors/registry.c '"connectors/postgres/postgres.h"'
    refused connectors/cursor.c '"connectors/postgres/postgres.h"'
    check verifier/ledger/a.c '"verifier/test/model/hazard.h"'
    refused verifier/ledger/a.c '"verifier/test/model/model.h"'
    refused verifier/test/model/hazard.h '"verifier/project/project.h"'
}

test_a_driver_stays_in_its_folder() {
    check connectors/postgres/a.c '<libpq-fe.h>'
    check verifier/diff/a.c '<stdio.h>'
    refused verifier/diff/a.c '<libpq-fe.h>'
}

main "$@"
