#!/usr/bin/env bash
# The ledger loses nothing, and every release opens the ones that earlier releases wrote.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

count_runs() {
    sqlite3 .lockstep/ledger.db 'SELECT count(*) FROM runs'
}

test_a_ledger_of_version_1_opens_whole_and_its_evidence_still_counts() {
    cp -R "$root/tests/fixtures/ledger-1/." .
    on_day 5 0 gate --state state
    expect 0 history --state state --format json
    holds '[.runs[] | .kind + " " + .verdict] == ["shadow equal", "shadow equal", "shadow error", "shadow different", "test pass"]'
    holds '.last_different_run | .columns.cents.net == "100" and .differences[0].key == {region: "north", month: "2025-05"}'
    expect 0 history import record.json --state state --format json
    holds '.added == 0 and .known == 1'
    DATABASE_URL=sqlite:absent.db on_day 6 2 shadow --state state
    expect 0 history --state state --format json
    holds '.runs | length == 6'
}

# Its only test was quick, a scenario failed, a key lags for a week, and retries that it rules out arrive.
test_a_gate_that_the_first_release_opened_stays_open() {
    cp -R "$root/tests/fixtures/open-gate-1/." .
    on_day 8 0 gate --state state --format json
    holds '.fingerprint == "52662d229c10512e" and .code_fingerprint == "de67f6f046bd022c"'
    holds '[.exceptions[] | select(.kind == "not_recorded").subject] ==
        ["the last test\u0027s effort", "a scenario that failed", "what is deployed", "lag and stillness"]'
    holds '.warnings[0] | test("7 replays")'
    cmp state/ledger.db "$root/tests/fixtures/open-gate-1/state/ledger.db"
    # One new run ties the old ones to the code, so that a comment no longer costs them.
    sqlite3 live.db '.read schema.sql' "INSERT INTO visits VALUES (1, '2025-04', 1, 1)" '.read job.sql'
    on_day 9 0 shadow --state state
    echo '-- keeps the latest' >>job.sql
    on_day 9 0 gate --state state --format json
    holds '.clean_runs == 9'
}

test_a_newer_or_foreign_ledger_is_refused_untouched() {
    use_engine sqlite
    pair 'id int' 'sandbox: sqlite'
    expect 0 shadow --record record.json
    sqlite3 .lockstep/ledger.db 'PRAGMA user_version = 2'
    cp .lockstep/ledger.db before
    local command
    for command in shadow gate history test 'history import record.json'; do
        # shellcheck disable=SC2086
        expect 2 $command
        mentions err "version 2" "newer lockstep"
    done
    cmp before .lockstep/ledger.db
    for command in live.db lockstep.yml; do
        cp $command .lockstep/ledger.db
        expect 2 shadow
        cmp $command .lockstep/ledger.db
    done
}

test_runs_at_once_are_all_recorded() {
    use_engine sqlite
    pair 'id int'
    local runs=() run
    for run in {1..12}; do
        lockstep shadow >"out.$run" 2>&1 &
        runs+=($!)
    done
    for run in "${runs[@]}"; do
        await 0 "$run"
    done
    [[ $(count_runs) == 12 ]] || fail "$(count_runs) runs were recorded"
}

# strace kills it on entering the Nth call that writes, syncs or removes, for each N in turn.
this_test needs:strace unsanitized slow
test_a_kill_at_any_write_loses_no_earlier_record() {
    use_engine sqlite
    pair 'id int'
    local first call n before kills=0
    for first in true false; do
        for call in pwrite64 fdatasync unlink; do
            for ((n = 1; ; n++)); do
                ! $first || rm -rf .lockstep
                before=$(lockstep history --limit 999 --format json | jq -c '.runs | reverse')
                ASAN_OPTIONS=detect_leaks=0 strace -o /dev/null -e "inject=$call:signal=KILL:when=$n" lockstep shadow >out 2>err && break
                kills=$((kills + 1))
                expect 0 history --limit 999 --format json
                jq -e --argjson before "$before" '.runs | reverse | .[:($before | length)] == $before' out >/dev/null || fail "a record was lost"
                [[ $(sqlite3 .lockstep/ledger.db 'PRAGMA integrity_check') == ok ]] || fail "the ledger is damaged"
            done
        done
    done 2>/dev/null
    ((kills > 20)) || fail "it was killed only $kills times"
}

test_an_import_is_all_or_nothing() {
    use_engine sqlite
    pair 'id int'
    on_day 1 0 shadow --state other --record good.json
    on_day 2 0 shadow --state other --record next.json
    head -c 100 next.json >cut.json
    jq '.format = 2' next.json >newer.json
    jq 'del(.at)' next.json >undated.json
    jq '.verdict = "different"' good.json >edited.json
    local bad
    for bad in 'cut.json:not whole JSON' 'newer.json:newer lockstep' 'undated.json:no valid at' 'edited.json:not the same' absent.json:absent; do
        expect 2 history import good.json "${bad%%:*}"
        mentions err "${bad#*:}" "Nothing was imported"
        [[ $(count_runs) == 0 ]] || fail "some of it was imported"
    done
    mkdir folder
    cat next.json good.json >folder/both.json
    echo '{"name": "package"}' >folder/other.json
    expect 0 history import folder
    mentions err "other.json is not a record"
    rm lockstep.yml
    expect 0 history --state .lockstep --format json
    holds '[.runs[].at] == ["2025-06-02T03:00:00Z", "2025-06-01T03:00:00Z"]'
}

test_a_record_is_bounded() {
    use_engine sqlite
    pair 'id text, day int' 'key: [id]' 'partition: day'
    live "INSERT INTO kept SELECT value || hex(zeroblob(500)), value FROM generate_series(1, 3000);
          INSERT INTO rebuilt SELECT * FROM kept WHERE day > 50;"
    expect 1 shadow --limit 2 --record record.json --format json
    holds '(.differences | length) == 2 and (.partitions | length) == 3000'
    cp record.json out
    holds '(.differences | length == 20 and all(.key.id | length == 201) and all(has("incremental") | not)) and .keys.extra == 50'
    holds '.partitions | length == 1000 and (map(.keys) | add) == 50 and last.value == "3000"'
}

test_history_tells_when_a_difference_began_and_what_changed_then() {
    use_engine sqlite
    pair 'id int, n int' 'key: [id]'
    both '(1, 1), (2, 2)'
    on_day 1 0 shadow
    echo 'tolerance: {n: 0.5}' >>lockstep.yml
    live 'UPDATE kept SET n = 9'
    on_day 2 1 shadow
    DATABASE_URL=sqlite:absent.db on_day 3 2 shadow
    on_day 4 1 shadow
    expect 0 history
    mentions out "since 2025-06-02 03:00:00 UTC, and that is steady" "The comparison changed between them" .X?X "id = 2"
    live 'UPDATE kept SET n = 1 WHERE id = 1'
    on_day 5 1 shadow
    live 'UPDATE kept SET n = id'
    on_day 6 0 shadow
    expect 0 history --limit 2 --format json
    holds '.more and (.runs | length) == 2 and (.difference | (.ongoing | not) and .trend == "shrinking" and .runs == 3)'
}

test_a_folder_that_cannot_be_read_fails_the_import() {
    local unprivileged=() status=0
    # Root reads any folder, unless it gives that up.
    ((EUID != 0)) || unprivileged=(setpriv --bounding-set '-dac_override,-dac_read_search')
    "${unprivileged[@]}" true || skip "root cannot give up its privileges here"
    mkdir -p records/shut
    chmod 0 records/shut
    "${unprivileged[@]}" lockstep history import records --state state >out 2>err || status=$?
    chmod 700 records/shut
    ((status == 2)) || fail "the import exited $status"
    mentions err "cannot read the folder records/shut"
}

main "$@"
