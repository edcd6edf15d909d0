#!/usr/bin/env bash
# The commands in docs/scheduling.md and the systemd unit, run as their schedulers would.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"
all_tests unsanitized

use_live_pipeline() {
    use_ledger_of_sales sqlite
    export DATABASE_URL=sqlite:$PWD/live.db
    send "(1, 1, 1, 1, 'north', '2025-03-04', 100)"
    live <job.sql
}

# recipe HEADING: the code under that heading.
recipe() {
    awk -v heading="## $1" '/^## / { here = $0 == heading } here && /^```/ { code = !code; next } here && code' "$root/docs/scheduling.md"
}

recorded() {
    expect 0 history --format json "${@:2}"
    holds ".shadow_runs == $1 and .runs[0].verdict == \"equal\""
}

test_cron_and_airflow() {
    use_live_pipeline
    recipe cron | cut -d ' ' -f 6- | sed "s|/srv/revenue|$PWD|" | sh >mail 2>&1
    [[ ! -s mail ]] || fail "cron would send mail: $(cat mail)"
    mentions lockstep.prom 'verdict="equal"} 1'
    recipe Airflow | sed -n 's/.*bash_command="\(.*\)",/\1/p' | bash >out
    recorded 2
}

test_the_systemd_service() {
    use_live_pipeline
    sed -n "s|^ExecStart=||p" "$root/packaging/systemd/lockstep-shadow@.service" |
        sed "s|/etc/lockstep/%i|$PWD|; s|%S|$PWD/lib|g; s|%i|revenue|g" | LOCKSTEP_OPTIONS='--settle 15m' sh >out
    mentions lib/lockstep/revenue/lockstep.prom 'verdict="equal"} 1'
    recorded 1 --state lib/lockstep/revenue
}

test_throwaway_runners_keep_the_record() {
    local service
    use_live_pipeline
    for service in "GitHub Actions" "GitLab CI"; do
        rm -rf .lockstep
        recipe "$service" | sed -nE 's/^ +(- )?((mkdir|lockstep) .*)/\2/p' | sed "s/^lockstep test/& ${unguided[*]}/" |
            GITHUB_STEP_SUMMARY=summary.md bash -e >out
    done
    mentions summary.md "not enough evidence"
    mentions gate.html "not enough evidence"
    xmllint --noout test.xml shadow.xml
    recorded 2
}

main "$@"
