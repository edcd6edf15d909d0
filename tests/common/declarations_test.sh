#!/usr/bin/env bash
# What tests declare, and what tests/run makes of it, on a tree of its own.
# shellcheck disable=SC2016
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests once

# tree LINE...: one unit test, and one file of shell tests with these lines.
tree() {
    mkdir -p tests/a
    cp -R "$root"/tests/{run,support} tests
    lines tests/a/unit_test.c 'ALL_TESTS("threaded");'
    lines tests/a/b_test.sh 'source "$(dirname "$0")/../support/shell.sh"' "$@" 'main "$@"'
}

# chooses PATTERN BUILD NAMES: in that order. The unit test is a dash.
chooses() {
    local names
    names=$(SANITIZE='' tests/run --list "$1" "$2" | cut -d ' ' -f 3 | xargs)
    [[ $names == "$3" ]] || fail "$2 runs \"$names\", not \"$3\""
}

# refused MESSAGE LINE...
refused() {
    tree "${@:2}"
    ! tests/run --list . build >out 2>err || fail "it took: ${*:2}"
    mentions err b_test.sh:2 "$1"
}

test_words_choose_the_builds_and_the_order() {
    tree 'list_tests() { echo test_a test_b:{sqlite,postgres,trino} test_c test_d; }' \
        'this_test unsanitized threaded' 'test_a() { :; }' \
        'this_test slow' 'this_test on sqlite sanitized' 'this_test on trino sanitized' 'test_b() { :; }' \
        'this_test very_slow once threaded' 'test_c() { :; }' 'test_d() { :; }'
    chooses '' build 'test_c test_b:sqlite test_b:postgres test_b:trino - test_a test_d'
    chooses '' build-sanitized 'test_b:sqlite - test_d'
    chooses '' build-threads-sanitized '- test_a'
    chooses '^build tests/a/b_test.sh test_b:.*s$' build test_b:postgres
}

test_more_tests_make_no_larger_sample() {
    tree 'list_tests() { echo test_a:{1..30}; }'
    tests/run --list b_test build-sanitized >out
    [[ $(wc -l <out) == 2 ]] || fail "it did not draw two"
}

test_a_wrong_declaration_is_an_error() {
    refused 'unknown word: slwo' 'all_tests slwo' 'test_a() { :; }'
    refused 'unknown need: oracle' 'this_test needs:oracle' 'test_a() { :; }'
    refused 'declares nothing' 'this_test on trino' 'test_a() { :; }'
    refused 'just above a test' 'this_test slow' '' 'test_a() { :; }'
    refused 'applies to no test' 'this_test slow' 'helper() { :; }' 'test_a() { :; }'
    refused 'applies to no test' 'this_test on trino slow' 'test_a() { :; }'
    tree 'test_a() { :; }'
    lines tests/a/unit_test.c 'ALL_TESTS("thraeded");'
    ! tests/run --list . build >out 2>err || fail "it took a unit test's unknown word"
    mentions err 'unknown word: thraeded'
}

test_a_test_skips_without_what_it_needs_and_must_ask_for_a_costly_server() {
    tree 'this_test needs:trino' 'test_a() { false; }' 'test_b() { new_trino; }' 'test_c() { :; }'
    ! TEST_TRINO_URL='' tests/run b_test build >out || fail "the run passed"
    mentions out 'test_a: no Trino server' 'must declare needs:trino' '1 passed, 1 failed, 1 skipped'
}

main "$@"
