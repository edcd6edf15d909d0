#!/usr/bin/env bash
# What the libraries and system calls under a file do at its edges.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests threaded sanitized

test_the_last_character_is_read_in_an_encoding_that_holds_it_back() {
    printf 'id,a long enough name\n1,xa' >a.csv
    printf 'id,a long enough name\n1,xe' >b.csv
    expect 1 diff a.csv b.csv --encoding windows-1258
}

test_a_long_zstd_window_is_not_called_damage() {
    lines a.csv id 1
    zstd -q --long=28 <a.csv >a.csv.zst
    expect 2 diff a.csv.zst a.csv
    mentions err "limit of 128 MiB" "--long=31"
    expect 0 diff <(zstd -dc --long=31 a.csv.zst) a.csv
}

test_a_named_pipe_is_awaited_until_the_deadline() {
    lines a.csv id 1
    mkfifo pipe.csv
    timeout 20 lockstep diff pipe.csv a.csv --timeout 0.3s >out 2>err &
    await 2 $!
    mentions err "timed out"
    lockstep diff pipe.csv a.csv >out 2>err &
    sleep 0.3
    cat a.csv >pipe.csv
    await 0 $!
}

main "$@"
