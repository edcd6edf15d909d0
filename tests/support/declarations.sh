# shellcheck shell=bash
# What a test declares about itself. tests/run reads it through `--list`, to choose the test's builds and its turn.
#
#     all_tests WORD...                anywhere in a file
#     this_test WORD...                just above a test
#     this_test on VARIANT WORD...     only for test_name:VARIANT, which may be a glob; all_tests takes it too
#
# A unit test has ALL_TESTS("WORD...") from unit.h. The words:
#
#     needs:THING   it skips without it; see needs.sh. A variant that is named for an engine needs that engine.
#     slow          it takes 5 seconds or more, so it starts early and is not drawn for AddressSanitizer
#     very_slow     20 seconds or more; it also has a longer time limit
#     threaded      it runs under ThreadSanitizer too
#     sanitized     it always runs under AddressSanitizer
#     unsanitized   it never does
#     once          it does not try the build that it is given, so one run is enough

# shellcheck source=tests/support/needs.sh
source "$(dirname "${BASH_SOURCE[0]}")/needs.sh"

declared_globs=()
declared_words=()
declared_places=()

# bad_declaration PLACE MESSAGE
bad_declaration() {
    echo "$1: $2; see tests/support/declarations.sh" >&2
    exit 2
}

is_need() {
    declare -F "need_$1" >/dev/null
}

# check_words PLACE WORD...
check_words() {
    local word
    (($# > 1)) || bad_declaration "$1" "it declares nothing"
    for word in "${@:2}"; do
        case $word in
        slow | very_slow | threaded | sanitized | unsanitized | once) ;;
        needs:*) is_need "${word#needs:}" || bad_declaration "$1" "unknown need: ${word#needs:}" ;;
        *) bad_declaration "$1" "unknown word: $word" ;;
        esac
    done
}

# add_declaration PLACE FUNCTION_GLOB [on VARIANT] WORD...
add_declaration() {
    local place=$1 glob="$2?(:*)"
    if [[ ${3:-} == on ]]; then
        glob=$2:${4:-}
        shift 2
    fi
    check_words "$place" "${@:3}"
    declared_places+=("$place")
    declared_globs+=("$glob")
    declared_words+=("${*:3}")
}

all_tests() {
    add_declaration "${BASH_SOURCE[1]}:${BASH_LINENO[0]}" '*' "$@"
}

this_test() {
    local place=${BASH_SOURCE[1]}:${BASH_LINENO[0]} below line
    mapfile -t -s "${BASH_LINENO[0]}" below <"${BASH_SOURCE[1]}"
    for line in "${below[@]}"; do
        [[ $line == 'this_test '* || $line == '#'* ]] || break
    done
    [[ ${line:-} =~ ^([a-z0-9_]+)\(\) ]] || bad_declaration "$place" "this_test must stand just above a test"
    add_declaration "$place" "${BASH_REMATCH[1]}" "$@"
}

# find_words TEST: sets `test_words`, with a space on each side of every word.
find_words() {
    local i engine=${1#*:}
    engine=${engine#odbc_}
    engine=${engine%_odbc}
    test_words=' '
    ! is_need "$engine" || test_words+="needs:$engine "
    for i in "${!declared_globs[@]}"; do
        # shellcheck disable=SC2053  # it is a glob
        [[ $1 != ${declared_globs[i]} ]] || test_words+="${declared_words[i]} "
    done
}

# print_declared TEST...: a line for each, with its words.
print_declared() {
    local i name
    for i in "${!declared_globs[@]}"; do
        for name in "$@"; do
            # shellcheck disable=SC2053
            [[ $name != ${declared_globs[i]} ]] || continue 2
        done
        bad_declaration "${declared_places[i]}" "it applies to no test"
    done
    for name in "$@"; do
        find_words "$name"
        echo "$name${test_words% }"
    done
}

# meet_needs TEST: skips it unless all that it needs is there.
meet_needs() {
    local word
    find_words "$1"
    for word in $test_words; do
        [[ $word != needs:* ]] || "need_${word#needs:}"
    done
}

# must_declare THING: for a helper that uses what scripts/test provides only on request.
must_declare() {
    [[ $test_words == *" needs:$1 "* ]] || fail "this test must declare needs:$1"
}
