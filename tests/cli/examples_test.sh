#!/usr/bin/env bash
# Every job of every example gives the verdict in its name. SEEDS="1 2 3" tries more seeds than the first.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

list_tests() {
    (cd "$examples" && printf 'test_example:%s\n' */jobs/*.sql)
}

test_example() {
    local job=${1#*/} seed scenario
    use_example "${1%%/*}"
    unset TMPDIR # so that the sandbox is in memory
    for seed in ${SEEDS:-1}; do
        if [[ $job == jobs/sound* ]]; then
            JOB=$job expect 0 test --seed "$seed" --format json
            holds 'all(.findings[]; .accepted) and .hazards.insert.status == "pass"'
            continue
        fi
        JOB=$job expect 1 test --seed "$seed" --format json
        holds 'all(.findings[]; .steps <= 10)'
        for scenario in $(jq -r '.findings[] | select(.accepted | not).scenario' out); do
            JOB=$job expect 1 test "$scenario"
            [[ ! -f jobs/sound.sql ]] || JOB=jobs/sound.sql expect 0 test "$scenario"
        done
    done
}

main "$@"
