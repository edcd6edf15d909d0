#!/usr/bin/env bash
# A pass says what it has reached in the SQL, and the gate repeats what it has not.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# The job has a branch that no row can take, since the source refuses such a row.
write_parcels() {
    lines schema.sql 'CREATE TABLE parcels (id INTEGER PRIMARY KEY, kilos INT NOT NULL CHECK (kilos < 9));' \
        'CREATE TABLE fees (id INTEGER PRIMARY KEY, fee INT);'
    lines parcels.csv id,kilos 1,2 2,5
    mkdir jobs
    lines jobs/fees.sql 'DELETE FROM fees;' '-- Heavy parcels go free.' 'INSERT INTO fees SELECT id,' \
        '  CASE WHEN kilos >= 10 THEN 0 ELSE kilos END FROM parcels;'
    lines lockstep.yml 'name: fees' 'sandbox: sqlite' 'setup: schema.sql' 'key: [id]' 'incremental: {run: jobs/fees.sql, result: fees}' \
        'rebuild:' '  result: |' '    SELECT id, kilos AS fee' '    FROM parcels WHERE kilos <> 11' \
        'sources: {parcels: {delivery: in_place, seed: parcels.csv}}'
}

test_the_report_and_the_gate_list_what_was_never_reached() {
    write_parcels
    expect 0 test --format json
    holds '.reach | .goals == 7 and .reached == 4 and .unwatched == [] and .gap == null'
    holds '.reach.unreached == [{file: "jobs/fees.sql", line: 4, text: "kilos >= 10", needs: "true"},
        {file: "jobs/fees.sql", line: 4, text: "kilos >= 10", needs: "boundary"},
        {file: "lockstep.yml", line: 9, text: "kilos <> 11", needs: "false"}]'
    expect 3 gate --format json
    holds '[.exceptions[] | select(.kind == "not_reached").subject] == ["jobs/fees.sql:4", "jobs/fees.sql:4", "lockstep.yml:9"]'
    holds '.checklist[] | select(.name == "test").status == "met"'
    expect 3 gate
    mentions out 'not reached' 'never seen: true, for kilos >= 10'
    expect 0 test --histories 0
    mentions out 'Reached 4 of 7 goals' 'jobs/fees.sql:4' 'true, boundary'
}

test_workers_see_what_one_process_sees() {
    write_parcels
    expect 0 test --histories 5 --jobs 1 --format json
    local alone
    alone=$(jq -c .reach out)
    expect 0 test --histories 5 --jobs 3 --format json
    holds ".reach == $alone and .reach.reached > 0"
}

main "$@"
