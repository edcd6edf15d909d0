#!/usr/bin/env bash
# Weeks of seeded traffic, with a fault or none, and the gate asked every day. PIPELINES=N tries more of them.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"
all_tests slow

days=18
first_day=1750215600 # 2025-06-18 03:00 UTC, so that a month ends on the way
faults=(none dead_job dead_rebuild both_dead double_count redeploy none)

# A rebuild is a query, a table that is built with the job, or a table with an as_of.
list_tests() {
    printf 'test_simulation:%s\n' query table as_of
}

chance() {
    ((RANDOM % 100 < $1))
}

# add_change WEIGHT SALE REGION DAY CENTS
add_change() {
    change=$((change + 1))
    sql+="INSERT INTO sales VALUES (NULL, $change, $change, $1, $2, 'r$3', '$4', $5);"
}

# traffic REGION: a sale, and perhaps its correction.
traffic() {
    local sale=$change cents=$((RANDOM + 1))
    add_change 1 "$sale" "$1" "$today" $cents
    if ((day % 3 == 0)) || chance 20; then
        add_change -1 "$sale" "$1" "$today" $cents
        add_change 1 "$sale" "$1" "$today" $((cents + 1))
    fi
}

has_struck() {
    [[ " $* " == *" $fault "* ]] && ((day >= fault_day))
}

run_job() {
    has_struck dead_job both_dead || sql+="$job DROP TABLE fresh;"
}

run_rebuild() {
    [[ $kind == query ]] || has_struck dead_rebuild both_dead ||
        sql+="DELETE FROM nightly; INSERT INTO nightly $rebuild; UPDATE built SET change_id = $change;"
}

# What arrives late goes to a region whose turn it is, so a key lags for no more than two runs on end.
play_day() {
    local sql='' late=$((day / 2 % 3))
    traffic $((RANDOM % 3))
    chance 30 && sql+="INSERT INTO sales SELECT NULL, change_id, batch_id, weight, sale_id, region, sold_on, cents FROM sales WHERE change_id = $change;"
    run_job
    run_rebuild
    if ((day == fault_day)); then
        [[ $fault != double_count ]] || sql+="UPDATE revenue SET cents = cents * 2 WHERE (region, month) = (SELECT region, '${today%-*}' FROM sales WHERE change_id = $change);"
        [[ $fault != redeploy ]] || sql+="CREATE TRIGGER added AFTER DELETE ON revenue BEGIN SELECT 1; END;"
    fi
    if chance 70 && [[ $kind == as_of || ${options[*]} == *settle* ]]; then
        traffic $late
        [[ $kind == as_of ]] && chance 70 && run_job
    fi
    live "$sql"
}

shadow_today() {
    local status=0
    if ((apart)); then
        lockstep shadow "${options[@]}" --state "apart/$day" --record today.json >out 2>err || status=$?
        expect 0 history import today.json
    else
        lockstep shadow "${options[@]}" >out 2>err || status=$?
    fi
    ((status != 2)) || fail "$story: shadow ended in an error on day $day"
}

# A stall or a wrong key cannot be told from lag until it has outlasted max_lag.
check_gate() {
    local status=0 is_wrong=0 is_proved=$((day >= 9))
    lockstep gate >out 2>err || status=$?
    case $fault in
    none) ;;
    redeploy) is_wrong=$((day >= fault_day && day < fault_day + 7)) is_proved=$((is_proved && !is_wrong)) ;;
    *) is_wrong=$((day > fault_day + max_lag)) is_proved=$((is_proved && day < fault_day)) ;;
    esac
    ((!is_wrong || status == 1 || status == 3)) || fail "$story: the gate exits $status on day $day"
    ((!is_proved || status == 0)) || fail "$story: the gate is shut on day $day"
}

play_pipeline() {
    RANDOM=$1
    local fault=${faults[$1 % ${#faults[@]}]} fault_day=$((3 + RANDOM % 11)) max_lag=$((1 + RANDOM % 3)) apart=$((RANDOM % 4 == 0))
    local options=() change=0 day today story
    [[ $kind$fault != querydead_rebuild ]] || fault=dead_job
    [[ $kind$fault != queryboth_dead ]] || fault=double_count
    chance 60 && options+=(--settle 15m)
    chance 30 && options+=(--recheck 1 --wait 0)
    story="pipeline $1 ($fault on day $fault_day; max_lag ${max_lag}d; ${options[*]}; apart: $apart)"
    echo "gate: {max_lag: ${max_lag}d}" >>lockstep.yml
    for ((day = 1; day <= days; day++)); do
        TZ=UTC printf -v today '%(%F)T' $((first_day + day * 86400))
        export LOCKSTEP_NOW=${today}T03:00:00Z
        play_day
        shadow_today
        check_gate
    done
}

test_simulation() {
    local kind=$1 job rebuild seed
    mkdir start
    cd start
    use_ledger_of_sales sqlite
    job=$(<job.sql) rebuild=$(<rebuild.sql)
    sed -i 's/batch_id}/batch_id, affects: "SELECT region, substr(sold_on, 1, 7) AS month FROM changed"}/' lockstep.yml
    [[ $kind != table ]] || sed -i 's/rebuild.sql}/rebuild.sql, live: nightly}/' lockstep.yml
    [[ $kind != as_of ]] || sed -i 's/rebuild.sql}/rebuild.sql, live: nightly, as_of: SELECT change_id FROM built}/' lockstep.yml
    send "(-1, -1, 1, -1, 'r0', '2025-01-01', 5)"
    live "$job CREATE TABLE nightly AS $rebuild; CREATE TABLE built AS SELECT 0 AS change_id;"
    on_day 18 0 test "${unguided[@]}"
    for ((seed = 0; seed < ${PIPELINES:-7}; seed++)); do
        cp -R ../start "../$seed"
        (cd "../$seed" && play_pipeline $((seed + 7 * ${#kind} * 1000)))
        rm -rf "../$seed"
    done
}

main "$@"
