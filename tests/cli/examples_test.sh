#!/usr/bin/env bash
# Every job of every example gives the verdict in its name. SEEDS="1 2 3" plays whole tests, on those seeds.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests slow unsanitized
all_tests on 'concurrent-loads/jobs/bug*' threaded

list_tests() {
    (cd "$examples" && printf 'test_example:%s\n' */jobs/*.sql) | grep -v iceberg- # those take minutes: see `scripts/bench warehouse`
}

test_example() {
    local job=${1#*/} seed scenario status workers=()
    use_example "${1%%/*}"
    unset TMPDIR # so that the sandbox is in memory
    # Workers change no history. On PostgreSQL each needs a server, and other tests want the cores; one example keeps them.
    if grep -q '^sandbox: postgres' lockstep.yml && [[ $1 != events/* ]]; then
        workers=(--jobs 1)
    fi
    # Every list is played, and the start of the guided search.
    local length=(--histories 90)
    grep -q '^sandbox: sqlite' lockstep.yml || length=(--histories 30)
    ! grep -q '^ *command:' lockstep.yml || length=(--histories 0)
    [[ -z ${SEEDS:-} ]] || length=()
    for seed in ${SEEDS:-1}; do
        if [[ $job == jobs/sound* ]]; then
            JOB=$job expect 0 test --seed "$seed" "${workers[@]}" "${length[@]}" --format json
            holds 'all(.findings[]; .accepted) and .hazards.insert.status == "pass"'
            continue
        fi
        # A whole test plays the quick one's scripts too, so it is needed only for a fault that those miss.
        status=0
        [[ -n ${SEEDS:-} ]] || JOB=$job lockstep test --depth quick "${workers[@]}" --format json >out 2>err || status=$?
        ((status == 1)) || JOB=$job expect 1 test --seed "$seed" "${workers[@]}" --format json
        holds 'all(.findings[]; .steps <= 10)'
        for scenario in $(jq -r '.findings[] | select(.accepted | not).scenario' out); do
            JOB=$job expect 1 test "$scenario"
            [[ ! -f jobs/sound.sql ]] || JOB=jobs/sound.sql expect 0 test "$scenario"
        done
    done
}

main "$@"
