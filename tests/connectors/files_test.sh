#!/usr/bin/env bash
# What the libraries and system calls under a file do at its edges.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

test_the_last_character_is_read_in_an_encoding_that_holds_it_back() {
    printf 'id,a long enough name\n1,xa' >a.csv
    printf 'id,a long enough name\n1,xe' >b.csv
    expect 1 diff a.csv b.csv --encoding windows-1258
}

main "$@"
