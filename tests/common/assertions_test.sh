#!/usr/bin/env bash
# The assertions that the shell tests share can fail.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests once

# refuses ASSERTION...
refuses() {
    ! ("$@") >/dev/null 2>&1 || fail "this passed: $*"
}

test_holds_needs_json_that_satisfies_it() {
    refuses holds true
    : >out
    refuses holds true
    lines out ' '
    refuses holds true
    lines out 'not JSON'
    refuses holds true
    lines out '{"a": 1, "none": [], "mixed": [false, true]}'
    holds '.a == 1'
    refuses holds '.a == 2'
    refuses holds '.b'
    refuses holds '.none[] == 1'
    refuses holds '.mixed[]'
}

test_lacks_needs_a_file_without_the_text() {
    refuses lacks missing word
    mkdir folder
    refuses lacks folder word
    lines file 'a word'
    refuses lacks file word
    lacks file other
}

main "$@"
