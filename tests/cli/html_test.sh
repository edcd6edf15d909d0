#!/usr/bin/env bash
# The HTML reports, as Chromium lays them out.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

markup='<img src=x onerror=alert(1)><b>'

# measure light|dark PAGE...: leaves in `out` what measure_page.html finds.
measure() {
    local page flags=()
    ((EUID != 0)) || flags+=(--no-sandbox)
    [[ $1 == light ]] || flags+=(--blink-settings=preferredColorScheme=0)
    for page in "${@:2}"; do
        jq -Rs --arg name "$page" '{($name): .}' "$page.html"
    done | jq -rs '"const pages = \(add);"' >pages.js
    cp "$root/tests/support/measure_page.html" .
    HOME=$PWD chromium --headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$PWD/profile" "${flags[@]}" --dump-dom "file://$PWD/measure_page.html" 2>err |
        sed -n 's|.*<pre id="measures">\([^<]*\)</pre>.*|\1|p' | base64 -d >out
    holds "length == 2 * ($# - 1)"
}

this_test needs:chromium unsanitized slow
test_reports_read_well_in_light_and_dark_and_on_a_phone() {
    local scheme pages=(diff test gate status history explain)
    use_ledger_of_sales sqlite
    cp careless.sql job.sql
    expect 1 test --format html -o test.html
    send "(1, 1, 1, 1, '$markup', '2025-03-04', 100), (2, 1, 1, 2, '$(printf 'long%.0s' {1..60})', '2025-04-04', 200)"
    live <job.sql
    on_day 1 0 shadow
    send "(1, 1, 1, 1, '$markup', '2025-03-04', 100), (2, 1, 1, 2, '$(printf 'long%.0s' {1..60})', '2025-04-04', 200)"
    live <job.sql
    on_day 2 1 shadow
    on_day 2 1 gate --format html -o gate.html
    on_day 2 1 status --format html -o status.html
    expect 0 history --format html -o history.html
    expect 1 diff "$DATABASE_URL" revenue rebuild.sql --partition month --format html -o diff.html
    expect 1 explain --format html -o explain.html
    expect 0 cost breakeven --rows 500e6 --scan 2us --merge 40us --format html -o breakeven.html
    pages+=(breakeven)
    ! grep -qE 'https?:|url\(' ./*.html || fail "a page names an outside address"

    for scheme in light dark; do
        measure $scheme "${pages[@]}"
        holds "all(.dark == (\"$scheme\" == \"dark\"))"
        holds 'all(.contrast >= 4.5)'
        holds 'all(.overflow == false and .verdictTop < 130 and .foreign == 0)'
    done
    holds "all(.[] | select(.name == \"diff\" or .name == \"history\"); .bars >= 3 and (.text | contains(\"$markup\")))"
    holds 'all(.[] | select(.name == "diff"); .marks >= 4)'
    holds 'all(.[] | select(.name == "test"); .steps >= 3)'
    holds 'all(.[] | select(.name == "explain"); .bars >= 2 and (.text | contains("applied twice")))'
    holds 'all(.[] | select(.name == "gate" or .name == "status"); .bars == 2)'
}

# names DATABASE STATUS ARGUMENT...: the head of that command's page.
names() {
    on_day 2 "${@:2}" --format html
    sed -n '/<header>/,/<\/header>/p' out >head.html
    mentions head.html "$1" "version $(lockstep --version | sed -n 's/^lockstep //p')" "2025-06-02 03:00:00 UTC"
    lacks out hunter2
}

test_every_page_names_its_database_the_version_and_the_time() {
    local command
    use_ledger_of_sales sqlite
    echo 'checks: [{not_null: region}]' >>lockstep.yml
    for command in '0 shadow' '3 gate' '3 status' '0 history' '0 check' '0 explain' '0 diff sqlite:live.db revenue rebuild.sql' \
        '2 diff sqlite:live.db revenue missing'; do
        # shellcheck disable=SC2086
        names "Database: sqlite:live.db" $command
    done
    names "Database: a sandbox in sqlite" 0 test --depth quick
    lines a.csv id 1
    lines b.csv id 1
    names "No database" 0 diff a.csv b.csv
    # The runs were made elsewhere than the variable now says.
    export DATABASE_URL="postgresql://reader:hunter2@/shop?host=$PWD"
    names "postgresql://reader:***@/shop" 3 status
    names "postgresql://reader:***@/shop" 3 gate
    mentions out "The last comparison was made in sqlite:live.db."
    names "postgresql://reader:***@/shop" 2 shadow
    lacks .lockstep/ledger.db hunter2
}

main "$@"
