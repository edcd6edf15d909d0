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

test_reports_read_well_in_light_and_dark_and_on_a_phone() {
    command -v chromium >/dev/null || skip "Chromium is not installed"
    [[ $build != *sanitized ]] || skip "the pages are the same in every build"
    local scheme pages=(diff test gate history explain)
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
        holds 'all(.overflow == false and .verdictTop < 100 and .foreign == 0)'
    done
    holds "all(.[] | select(.name == \"diff\" or .name == \"history\"); .bars >= 3 and (.text | contains(\"$markup\")))"
    holds 'all(.[] | select(.name == "diff"); .marks >= 4)'
    holds 'all(.[] | select(.name == "test"); .steps >= 3)'
    holds 'all(.[] | select(.name == "explain"); .bars >= 2 and (.text | contains("applied twice")))'
    holds 'all(.[] | select(.name == "gate"); .bars == 2)'
}

main "$@"
