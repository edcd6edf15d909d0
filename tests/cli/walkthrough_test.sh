#!/usr/bin/env bash
# The manual's walk-through: the example warehouse, from `init` to an open gate and through four incidents.
# shellcheck source=tests/support/warehouse.sh
source "$(dirname "$0")/../support/warehouse.sh"
all_tests unsanitized

# Each shadow run comes a day after the one before.
next_day() {
    day=$((${day:-0} + 1))
    LOCKSTEP_NOW=$(date -u -d "+$day days" +%FT%TZ)
    export LOCKSTEP_NOW
}

gate_is() {
    expect "$1" status --format json
    holds ".projects | length == 1 and .[0].verdict == \"$2\""
}

# survives INCIDENT FIRST_WRONG CAUSE
survives() {
    "$1"
    next_day
    expect 1 shadow --format json
    holds ".first_wrong == \"$2\""
    gate_is 1 fail
    expect 1 explain --repair repair.sql --format json
    holds ".first_wrong == \"$2\" and (.results[] | select(.name == \"$2\") | .unexplained == 0 and .causes[0].cause == \"$3\")"
    live <repair.sql >ran
    next_night
    next_day
    expect 0 shadow
}

this_test very_slow
test_the_warehouse_goes_from_init_to_an_open_gate_and_through_four_incidents() {
    use_warehouse
    rm ./*.sql lockstep.yml
    unset TMPDIR # so that the sandbox is in memory
    expect 0 init "$DATABASE_URL" --job nightly
    sed -i 's/# never: \[delete\]/never: [delete]/' lockstep.yml
    expect 0 test --histories 8 --jobs 1 --format json
    holds '(.results | length) == 5 and .partial == null and all(.reach.unreached[]; .text | test("DELETE") | not)'
    gate_is 3 inconclusive

    local night
    for night in 1 2 3 4 5 6 7 8; do
        ((night != 4)) || live "UPDATE customers SET region = 'east', updated_at = now() WHERE customer_id = 4;"
        next_night
        next_day
        expect 0 shadow
    done
    expect 0 gate
    gate_is 0 pass

    survives incident_batch_twice stg_sales applied-twice
    survives incident_batch_lost stg_sales never-applied
    survives incident_scaled_amounts fact_sales scaled
    survives incident_region_not_in_dimension dim_customer stale
    gate_is 3 inconclusive
}

# Its tests are the quick ones here.
this_test slow
test_the_commands_on_the_page_run_as_shown() {
    local command status statuses=()
    use_warehouse
    rm ./*.sql lockstep.yml
    while read -r command; do
        command=${command/postgresql:\/\/\/shop/\"\$pg\"}
        command=${command/#psql -q shop/psql -Xq -v ON_ERROR_STOP=1 \"\$pg\"}
        status=0
        bash -c "${command/#lockstep test/lockstep test --depth quick --jobs 1}" >>shown 2>&1 </dev/null || status=$?
        statuses+=("$status")
        [[ $command != 'lockstep test' ]] || sed -i 's/# never: \[delete\]/never: [delete]/' lockstep.yml
    done < <(grep -E '^(lockstep|psql) ' "$root/docs/walkthrough.md")
    [[ ${statuses[*]} == '0 1 0 3 3 0 1 1 0 0' ]] || fail "the commands exited ${statuses[*]}"
    while read -r command; do
        mentions shown "$command"
    done < <(grep -E '^(Finding|EQUAL|DIFFERENT|  [a-z_]+  )' "$root/docs/walkthrough.md")
}

main "$@"
