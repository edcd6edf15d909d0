#!/usr/bin/env bash
# `cost breakeven`, from numbers and from timings. The arithmetic of fitting is in tests/verifier/fit_test.c.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

given() {
    expect 0 cost breakeven --rows 500e6 --scan 2us --merge 40us --format json "$@"
}

test_the_formula() {
    given --fixed 0
    holds '.breakeven == 0.05 and .rebuild_s == 1000 and .incremental_s == null'
    given --fixed 0 --changed 0.001
    holds '.incremental_s == 20 and .winner == "incremental"'
    given --changed 50%
    holds '.incremental_s == 10000 and .winner == "rebuild"'
    given --fixed 8m20s --changed 0 --rows 500,000,000
    holds '.breakeven == 0.025 and .incremental_s == 500'
    given --fixed 1000s
    holds '.breakeven == 0'
    given --rows 2B --scan 500ns --merge 0.25µs
    holds '.breakeven == 2 and .rebuild_s == 1000'
    expect 0 cost breakeven --rows 1000 --scan 1ms --merge 1ms --fixed 1h
    mentions out 'never wins'
}

test_numbers_that_make_no_sense_are_refused() {
    local wrong
    for wrong in --rows=0 --rows=1e99 --rows=nan --rows=1,5 --scan=-2us --scan=0 --merge=2parsecs --fixed= --changed=5; do
        expect 2 cost breakeven --rows 10 --scan 1 --merge 1 "$wrong"
        mentions err "${wrong%=*} cannot be"
    done
    expect 2 cost breakeven --rows 10 --scan 1us
    mentions err 'needs --merge'
    expect 2 cost breakeven
}

test_the_page_plots_both_lines_and_their_crossing() {
    given --format html
    mentions out '<line class="first" x1="0.00%" y1="50.00%" x2="100.00%" y2="50.00%"/>' \
        '<line class="second" x1="0.00%" y1="100.00%" x2="100.00%" y2="0.00%"/>' 'cx="50.00%" cy="50.00%"' 'break-even: 5%'
    given --fixed 1h --format html
    mentions out 'do not cross'
    lacks out '<circle'
}

# Whether such short times fit a line is up to the machine, so only what was timed is asserted.
timed() {
    lockstep cost breakeven --sizes 200,400,800 --format json "$@" >out 2>err || (($? == 3)) || fail "it failed"
    holds '[.fit.incremental.timings[].changes] == [10, 14, 30, 10, 18, 50, 10, 26, 90]'
    holds '[.fit.rebuild.timings[].rows] | length == 3 and .[0] > 200 and .[2] > 800'
    holds 'all(.fit.rebuild, .fit.incremental; .r_squared >= 0 and .r_squared <= 1 and all(.timings[]; .measured_s > 0))'
    nothing_left
}

list_tests() {
    compgen -A function test_
    printf 'times_the_example:%s\n' revenue daily-backfill segments stock-triggers orders
}

times_the_example() {
    use_example "$1"
    timed --rows 1e6 --changed 0.01
    lacks err "left the job's result"
    holds '.rows == 1000000 and (.rebuild_s - .rows * .scan_s | fabs) <= 1e-9 * .rebuild_s'
}

test_the_real_job_is_run_on_real_changes_and_never_on_the_live_database() {
    use_example revenue
    # shellcheck disable=SC2016
    lines job.sh 'sqlite3 -bail "$LOCKSTEP_DB" <jobs/sound.sql' \
        'sqlite3 "$LOCKSTEP_DB" "SELECT sum(sales), (SELECT count(DISTINCT sale_id) FROM sale_changes), (SELECT min(weight) FROM sale_changes) FROM monthly_revenue" >>"$signals/seen"'
    export signals=$work
    sed -i 's|  run: .*|  command: sh job.sh|' lockstep.yml
    echo 'database: sqlite:absent.db' >>lockstep.yml
    timed
    [[ $(head -n 2 "$signals/seen" | xargs) == '200|200|1 205|205|-1' ]] || fail "the job saw $(head -n 2 "$signals/seen")"
}

test_several_results_are_timed_and_the_fit_is_kept_for_the_gate() {
    local slow='WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50) SELECT id, sum(cents) AS cents FROM sales, n GROUP BY 1'
    lines schema.sql 'CREATE TABLE sales (id int PRIMARY KEY, cents int NOT NULL); CREATE TABLE a (id, cents); CREATE TABLE b (id, cents);'
    lines job.sql 'DELETE FROM a; INSERT INTO a SELECT * FROM sales;'
    lines lockstep.yml 'version: 1' 'sandbox: sqlite' 'setup: schema.sql' 'incremental: {run: job.sql}' 'sources: {sales: {delivery: in_place}}' \
        'results:' '  a: {key: [id], rebuild: "SELECT * FROM sales"}' "  b: {key: [id], rebuild: \"$slow\"}"
    expect 0 cost breakeven --sizes 100,400,3200 --rows 1M
    expect 0 cost rank --format json
    holds '.jobs == []'
    expect 3 gate --format html
    mentions out 'an estimate for 1,000,000 rows'
    echo 'DELETE FROM b;' >>job.sql
    expect 3 gate --format html
    lacks out 'an estimate for'
    sqlite3 live.db <schema.sql
    expect 0 cost measure sqlite:live.db b --job full -- true
    expect 3 gate --format html
    mentions out 'measured on the live database'
}

test_a_job_that_does_nothing_is_pointed_out() {
    use_example revenue
    lines idle.sql 'SELECT 1;'
    JOB=idle.sql timed
    mentions err "left the job's result as it was"
}

test_a_job_that_fails_is_an_error() {
    use_example revenue
    lines broken.sql 'SELECT * FROM nowhere;'
    JOB=broken.sql expect 2 cost breakeven
    mentions err 'the incremental job failed' nowhere
    expect 2 cost breakeven --sizes 1000,2000
    nothing_left
}

main "$@"
