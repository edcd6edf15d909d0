#!/usr/bin/env bash
# `status`, and `gate` and `test` on several projects.
# shellcheck disable=SC2016  # the backticks are the reports' own
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

# day N [STATUS]: a sale arrives, the job runs, and a shadow run follows.
day() {
    send "($1, $1, 1, $1, 'north', '2025-05-04', 100)"
    live <job.sql
    on_day "$1" "${2:-0}" shadow
}

# new_project FOLDER: it is named after the folder, and has no evidence.
new_project() {
    mkdir -p "$1"
    lines "$1/lockstep.yml" 'database: sqlite:live.db' 'key: id' 'incremental: {result: kept}' 'rebuild: {result: rebuilt}'
}

# On day 3, the gate of team/open is open, team/wrong has a difference, and team/young has one clean run.
use_team() {
    mkdir -p team/open
    cd team/open
    use_ledger_of_sales sqlite
    lines extra.yml 'owner: finance' 'gate: {runs: 2, days: 1, require_correction: false}'
    echo 'include: extra.yml' >>lockstep.yml
    on_day 1 0 test "${unguided[@]}"
    day 2
    cp -R . ../young
    day 3
    cp -R . ../wrong
    cd ../wrong
    live 'UPDATE revenue SET cents = 1'
    on_day 3 1 shadow
    cd ../..
}

# found PATH...: exactly these are the projects of the JSON in `out`.
found() {
    holds "[.projects[].path] | join(\" \") == \"$*\""
}

listing() {
    find . -path ./out -prune -o -path ./err -prune -o ! -name . -printf '%p %s %T@\n' | sort
}

test_status_gives_each_gate_and_exits_with_the_gravest() {
    use_team
    new_project team/new
    on_day 3 1 status --format json
    found team/{new,open,wrong,young}/lockstep.yml
    holds '.verdict == "fail" and [.projects[].verdict] == ["inconclusive", "pass", "fail", "inconclusive"]'
    holds '.projects[0] | .project == "new" and .owner == null and .last_test == null and .last_shadow == null and .next == "Run `lockstep test`."'
    holds '.projects[1] | .owner == "finance" and .days == 1 and .clean_runs == 2 and .unmet == [] and (.next | contains("switched off"))'
    holds '.projects[1].last_test == {verdict: "pass", at: "2025-06-01T03:00:00Z", current: true, partial: false}'
    holds '.projects[2] | .last_shadow.verdict == "different" and .last_shadow.wrong_keys == 1 and (.next | contains("lockstep explain"))'
    holds '.projects[3] | .days == 0 and .next == "Run `lockstep shadow` 1 more time."'
    on_day 3 1 status team
    [[ $(grep -o 'team/[a-z]*' out | xargs) == "team/wrong team/new team/young team/open" ]] || fail "the worst is not first"
    mentions out "4 projects: 1 failing, 2 short of evidence, 1 open" "pass 2d ago" "different just now" "0 of 1"
    on_day 3 1 status --format junit
    mentions out 'tests="4" failures="1" errors="2"'
    on_day 3 1 status --format html
    [[ $(grep -c '<article' out) == 4 && $(grep -c '<figure' out) == 3 ]] || fail "a project lacks its card or its timeline"
    on_day 3 3 status team/open team/young
    on_day 3 0 status team/open team/open/lockstep.yml --format json
    found team/open/lockstep.yml

    # Evidence that is old, or is for another job, opens nothing.
    on_day 9 3 status team/open --format json
    holds '.projects[0] | .unmet == ["recent"] and .next == "Run `lockstep shadow` again."'
    echo 'SELECT 1;' >>team/open/job.sql
    on_day 3 3 status team/open
    mentions out "pass 2d ago (outdated)" "equal just now (outdated)" "Run \`lockstep test\`."

    # Running it again is no remedy for an error.
    (cd team/young && live 'DROP TABLE revenue' && on_day 3 2 shadow)
    on_day 3 3 status team/young
    mentions out "from a verdict" "no table named revenue"
}

test_status_and_the_page_follow_several_results_through_rotation() {
    use_ledger_of_sales sqlite
    echo 'CREATE TABLE months (month text, cents bigint);' | tee -a schema.sql | live
    sed -i 's/^COMMIT;/DELETE FROM months; INSERT INTO months SELECT month, sum(cents) FROM revenue GROUP BY 1; &/' job.sql
    echo "SELECT month, sum(cents) AS cents FROM ($(<rebuild.sql)) GROUP BY 1" >months.sql
    sed -i -E '/^(key|partition|incremental|rebuild):/d' lockstep.yml
    printf '%s\n' 'incremental: {run: job.sql}' 'gate: {runs: 2, days: 1, require_correction: false}' results: \
        '  revenue: {key: [region, month], partition: month, rebuild: rebuild.sql}' \
        '  months: {key: month, partition: month, rebuild: months.sql, tolerance: {cents: 1}}' >>lockstep.yml
    on_day 1 0 test "${unguided[@]}"
    # What ends a list of partitions, inside one.
    send "(91, 91, 1, 91, 'north', '2025-01-04', 100), (92, 92, 1, 92, 'north', '2025-02-04', 100), (93, 93, 1, 93, 'north', '\"]}[\\', 1)"
    day 2
    day 3
    on_day 3 0 gate --format html
    mentions out "take the rebuild off its schedule" "A batch is sent twice" "agreed for 1 day: in 2 comparisons in a row" \
        "cents may be off by 1 (in months)" "That has not been measured" "shadow --rotate 7"
    [[ $(grep -cE '>(revenue|months)</td>.*>equal</td>.*>4</td>' out) == 2 ]] || fail "the page does not list both tables"
    on_day 3 0 status
    lacks out "oldest comparison"

    on_day 4 0 shadow --rotate 4
    on_day 5 0 status --format json
    holds '.projects[0] | .rotates and .oldest_comparison == "2025-06-03T03:00:00Z" and .days == 1 and (.next | contains("--rotate"))'
    on_day 5 0 status
    mentions out "oldest comparison" "2d ago"
    on_day 5 0 gate --format html
    mentions out "are still met" "waited longest was compared on 2025-06-03"
    lacks out "off its schedule"

    live 'UPDATE months SET cents = 500'
    on_day 5 1 shadow --rotate 4
    on_day 5 1 status --format json
    holds '.projects[0] | .last_shadow.first_wrong == "months" and (.next | contains("months is the first wrong table"))'
    on_day 5 1 gate --format html
    mentions out "Do not rely on the job alone" "The first wrong table is months"
}

test_the_ledgers_indexes_change_no_answer() {
    use_ledger_of_sales sqlite
    sed -i 's/batch_id}/batch_id, never: [replay]}/' lockstep.yml
    day 1
    send "(1, 1, 1, 1, 'north', '2025-05-04', 100)"
    day 2
    live 'CREATE TRIGGER noted AFTER INSERT ON revenue BEGIN SELECT 1; END'
    day 3
    day 4
    on_day 4 3 gate --format json
    holds '.clean_runs == 2 and any(.checklist[]; .name == "never" and .status == "missing")'
    mv out indexed
    sqlite3 -bail .lockstep/ledger.db 'DROP INDEX runs_by_deployment; DROP INDEX runs_contradicting'
    on_day 4 3 gate --format json
    cmp out indexed
}

test_status_writes_nothing_and_needs_no_database() {
    use_team
    new_project team/new
    rm team/*/live.db
    unset DATABASE_URL
    local before
    before=$(listing)
    on_day 3 1 status --format json
    holds '[.projects[].verdict] == ["inconclusive", "pass", "fail", "inconclusive"]'
    [[ $(listing) == "$before" ]] || fail "status changed a file"
}

test_the_search_finds_projects_and_nothing_else() {
    expect 2 status
    mentions err "there is no project in or below this folder"
    new_project beside
    local folder
    for folder in a a/nested b/deep/down vendor .hidden node_modules/x b/vendor/x b/dbt_packages/x env/lib ../elsewhere; do
        new_project "team/$folder"
    done
    mv elsewhere linked-to
    touch team/env/pyvenv.cfg
    mv team/b/deep/down/lockstep.y{,a}ml
    { echo 'name: other' && cat team/a/lockstep.yml; } >team/a/other.yml
    lines team/a/compose.yml 'include: [more.yml]' 'services: {}'
    lines team/a/schema.yml 'models: [{name: x, config: {materialized: incremental}}]'
    lines team/a/template.yml 'results: {{ not yaml'
    lines team/a/scenario.yml 'steps: [run]'
    mkfifo team/a/pipe.yml
    ln -s .. team/a/up
    ln -s ../.. team/a/far-up
    ln -s a team/0-alias
    ln -s ../linked-to team/link
    ln -s self team/self
    expect 3 status team team/a --format json
    found team/{a/lockstep.yml,a/nested/lockstep.yml,a/other.yml,b/deep/down/lockstep.yaml,link/lockstep.yml,vendor/lockstep.yml}
    expect 3 status team/.hidden --format json
    found team/.hidden/lockstep.yml
    mkdir empty
    expect 2 status team empty
    mentions err "there is no project in or below empty"
}

test_an_included_file_is_no_project_unless_it_stands_alone() {
    mkdir -p a b
    lines lockstep.yml 'owner: team' 'database: sqlite:live.db'
    lines sides.yml 'include: lockstep.yml' 'key: id' 'incremental: {result: kept}' 'rebuild: {result: rebuilt}'
    lines a/lockstep.yml 'include: ../sides.yml'
    lines a/staging.yml 'include: lockstep.yml' 'name: staging'
    lines b/orders.yml 'include: ../sides.yml'
    expect 3 status --format json
    found a/lockstep.yml a/staging.yml b/orders.yml
    holds '.included == ["lockstep.yml", "sides.yml"] and all(.projects[]; .owner == "team")'
    expect 3 status
    mentions out "others include them: lockstep.yml, sides.yml"
    expect 3 gate . --format json
    found a/lockstep.yml a/staging.yml b/orders.yml
}

this_test threaded
test_a_project_that_cannot_be_read_is_a_line() {
    local folder
    for folder in sound typo damaged twin; do
        new_project $folder
    done
    echo 'kye: id' >>typo/lockstep.yml
    mkdir damaged/.lockstep dangling circle named pipe
    echo 'not a database, but long enough for SQLite to look at it' >damaged/.lockstep/ledger.db
    ln -s gone dangling/lockstep.yml
    mkfifo pipe/lockstep.yml
    lines circle/lockstep.yml 'include: other.yml'
    lines circle/other.yml 'include: lockstep.yml' 'rebuild: {result: x}'
    lines named/orders.yml 'incremental: {result: [' 'rebuild: {result: x}'
    cp twin/lockstep.yml twin/twin.yml
    expect 2 status sound missing . --format json
    holds '.verdict == "error" and (.error.message | contains("missing"))'
    holds '[.projects[] | select(.verdict != "error").path] == ["sound/lockstep.yml", "twin/lockstep.yml"]'
    holds '[.projects[] | select(.verdict == "error" and .error.message).path] == ["missing", "./circle/lockstep.yml", "./circle/other.yml",
        "./damaged/lockstep.yml", "./dangling/lockstep.yml", "./named/orders.yml", "./pipe/lockstep.yml", "./twin/twin.yml", "./typo/lockstep.yml"
        | ltrimstr("./")]'
    expect 2 status
    mentions out "8 unreadable" "kye" "share a ledger"
}

test_a_folder_that_cannot_be_read_is_a_line() {
    local unprivileged=() status=0
    # Root reads any folder, unless it gives that up.
    ((EUID != 0)) || unprivileged=(setpriv --bounding-set '-dac_override,-dac_read_search')
    "${unprivileged[@]}" true || skip "root cannot give up its privileges here"
    new_project open
    new_project closed/inside
    new_project shut-ledger
    mkdir shut-ledger/.lockstep
    chmod 0 closed shut-ledger/.lockstep
    "${unprivileged[@]}" lockstep status --format json >out 2>err || status=$?
    chmod 700 closed shut-ledger/.lockstep
    ((status == 2)) || fail "status exited $status"
    holds '[.projects[] | [.path, .verdict]] == [["closed", "error"], ["open/lockstep.yml", "inconclusive"], ["shut-ledger/lockstep.yml", "error"]]'
}

test_the_gate_takes_several_projects() {
    use_team
    on_day 3 1 gate team --format json
    found team/{open,wrong,young}/lockstep.yml
    holds '.verdict == "fail" and [.projects[].verdict] == ["pass", "fail", "inconclusive"] and all(.projects[]; .checklist | length > 5)'
    on_day 3 3 gate -f team/open -f team/young/lockstep.yml
    mentions out "INCONCLUSIVE: 1 of 2 projects" "OPEN: the rebuild of revenue may be switched off (team/open/lockstep.yml)"
    on_day 3 2 gate team/open missing --format junit
    mentions out 'name="revenue: The last test passed"' "there is no project file missing"
    on_day 3 1 gate team --format html
    [[ $(grep -c '<section>' out) == 3 && $(grep -c 'What risk remains' out) == 3 ]] || fail "a project lacks its page"
    on_day 3 2 gate team/open team/young --state team/open/.lockstep
    mentions out "share a ledger"
    # One that is named is one, whatever lies below it.
    mv team/wrong team/open
    on_day 3 0 gate team/open --format json
    holds '.projects == null'
}

test_a_test_takes_several_projects() {
    mkdir -p team/sound
    (cd team/sound && use_ledger_of_sales sqlite)
    cp -R team/sound team/careless
    cp team/careless/{careless,job}.sql
    sed -i '/^name:/d' team/*/lockstep.yml
    expect 1 test team --depth quick --format json --record records/
    holds '.verdict == "fail" and [.projects[] | [.project, .verdict]] == [["careless", "fail"], ["sound", "pass"]]'
    [[ $(find records -name '*.json' | wc -l) == 2 ]] || fail "a run has no record"
    cp "$(jq -r '.projects[0].findings[0].scenario' out)" finding.yml
    expect 3 status team/sound
    mentions out "pass just now (partial)"
    expect 1 test finding.yml -f team/sound -f team/careless
    mentions out "FAIL: 1 of 2 projects" "lockstep test -f team/careless/lockstep.yml"
    mv team/sound/{lockstep,sound}.yml
    expect 0 test team/sound/sound.yml finding.yml --format json
    holds '.kind == "scenario" and .project == "sound"'
    echo 'SELEC' >team/careless/schema.sql
    expect 2 test team finding.yml --format json
    holds '[.projects[].verdict] == ["error", "pass"]'
    expect 2 test team --record one.json
    mentions err "holds one run"
}

main "$@"
