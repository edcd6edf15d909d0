#!/usr/bin/env bash
# `lockstep explain` on a project: which batch, since when, and the scenario that reproduces it.
# shellcheck source=tests/support/incident.sh
source "$(dirname "$0")/../support/incident.sh"

named='[.causes[] | select(.batch) | {(.batch): .cause}] | add // {}'
twice='CASE WHEN batch_id = 12 THEN 2 ELSE 1 END'

list_tests() {
    compgen -A function test_ | grep -v '_on$'
    printf '%s\n' test_{planted_faults_are_traced,corruption_is_unexplained}_on:{sqlite,postgres} \
        test_{one_batch_takes_few_queries,hidden_references_name_no_batch}_on:{sqlite,duckdb,postgres,mariadb}
}

# SEEDS sets other seeds.
test_planted_faults_are_traced_on() {
    local seed faults=0 traced=0
    use_batches "$1" 12 60
    for seed in ${SEEDS:-$(seq 12)}; do
        plant "$seed" 12
        expect 1 explain --format json
        holds "$named | keys - ($planted | keys) == []"
        faults=$((faults + $(jq length <<<"$planted")))
        traced=$((traced + $(jq "($named | to_entries) as \$all | \$all - (\$all - ($planted | to_entries)) | length" out)))
    done
    echo "traced $traced of $faults"
    ((traced * 100 >= faults * 95)) || fail "too few were traced"
}

test_corruption_is_unexplained_on() {
    local seed
    use_batches "$1" 12 60
    for seed in ${SEEDS:-1 2 3 4 5 6}; do
        apply 1
        live "UPDATE revenue SET cents = cents + 1 + (cents * cents + $seed) % 9973, sales = sales + cents % 2 * ($seed % 2)
            WHERE (cents + $seed) % (7 * (1 + $seed % 6)) = 0;"
        expect 1 explain --format json
        holds '.causes == [] and .unexplained == .keys.changed'
    done
}

this_test on duckdb slow
this_test on mariadb slow
test_one_batch_takes_few_queries_on() {
    use_batches "$1" 12 60
    apply 'CASE WHEN batch_id = 812 THEN 2 ELSE 1 END'
    expect 1 explain --format json
    holds '.causes | length == 1 and (.[0] | .cause == "applied-twice" and .source == "sales" and .batch == "812" and .hazard == "replay")'
    holds '.causes[0].keys == .keys.changed and .unexplained == 0 and .stats.rebuild_queries <= 35'
    expect 1 explain
    mentions out "batch 812 of sales was applied twice"
}

test_hidden_references_name_no_batch_on() {
    use_batches "$1" 12 20 40
    apply "$twice"
    cp rebuild.sql plain.sql
    live 'CREATE VIEW early AS SELECT * FROM sales WHERE change_id % 2 = 0;'
    sed 's/FROM sales/FROM (SELECT * FROM early UNION ALL SELECT * FROM sales WHERE change_id % 2 = 1) every_one/' plain.sql >rebuild.sql
    expect 1 explain --format json
    holds "($named) == {} and any(.limits[]; contains(\"cannot tell\"))"

    local schema=main batches='{"12": "applied-twice"}'
    [[ $1 != postgres ]] || schema=public
    [[ $1 != mariadb ]] || schema=$mariadb_name
    sed "s/FROM sales/FROM $schema.sales/" plain.sql >rebuild.sql
    expect 1 explain --format json
    holds "($named) == $batches"
}

test_a_key_that_the_rebuild_drops_without_the_batch_is_still_put_down_to_it() {
    use_batches sqlite 12 20 40
    live "INSERT INTO sales VALUES (9001, 3, 1, 'lone', '2025-01', 700), (9002, 4, -1, 'lone', '2025-01', 250), (9003, 12, 1, 'lone', '2025-01', 31);"
    apply "$twice"
    expect 1 explain --format json
    holds "($named) == {\"12\": \"applied-twice\"} and .causes[0].examples[0].region == \"lone\""
}

test_a_function_that_reads_the_source_names_no_batch() {
    use_batches postgres 12 20 40
    apply "$twice"
    live "CREATE FUNCTION all_sales() RETURNS SETOF sales LANGUAGE sql AS 'SELECT * FROM sales';"
    sed -i 's/FROM sales/FROM all_sales()/' rebuild.sql
    expect 1 explain --format json
    holds "($named) == {} and any(.limits[]; contains(\"cannot tell\"))"
}

test_a_maximum_or_a_median_cannot_tell() {
    local measure
    use_batches postgres 12 5 40
    for measure in 'max(cents)' 'percentile_disc(0.5) WITHIN GROUP (ORDER BY cents)'; do
        lines rebuild.sql "SELECT region, month, $measure AS cents, 1 AS sales FROM sales GROUP BY 1, 2"
        live "DELETE FROM revenue; INSERT INTO revenue SELECT region, month, $measure, 1 FROM sales WHERE batch_id % 4 > 0 GROUP BY 1, 2;"
        expect 1 explain --format json
        holds "($named) == {} and any(.limits[]; contains(\"cannot tell\") and contains(\"cents does not add up\"))"
    done
}

test_a_run_of_batches_that_were_skipped() {
    use_batches sqlite 12 60
    apply 'CASE WHEN batch_id BETWEEN 400 AND 405 THEN 0 ELSE 1 END'
    expect 1 explain --format json
    holds "($named) == ([range(400; 406) | {\"\(.)\": \"never-applied\"}] | add)"
}

test_a_retry_is_told_from_its_original_by_the_time_of_loading() {
    use_batches sqlite 12 20 40
    live "ALTER TABLE sales ADD at timestamp; UPDATE sales SET at = datetime('2025-06-01', batch_id || ' hours');
        INSERT INTO sales SELECT change_id, batch_id, weight, region, month, cents, '2025-06-09 00:00:00' FROM sales WHERE batch_id = 12;"
    sed -i 's/batch: batch_id/loaded_at: at/' lockstep.yml
    apply 1
    expect 1 explain --format json
    holds '.causes | length == 1 and (.[0] | .cause == "applied-twice" and (.batch | startswith("2025-06-09")) and (.repeats | startswith("2025-06-01")))'
}

test_the_fault_is_found_in_the_second_source() {
    use_batches sqlite 12 20 40
    live 'CREATE TABLE refunds AS SELECT change_id, batch_id, region, month, cents / 3 + 1 AS cents FROM sales WHERE change_id % 2 = 0;'
    local totals='SELECT region, month, sum(cents) AS cents, count(*) AS sales FROM (SELECT region, month, cents FROM sales
        UNION ALL SELECT region, month, -cents FROM refunds @) s GROUP BY 1, 2'
    lines rebuild.sql "${totals/@/}"
    echo '  refunds: {delivery: append, key: [change_id], batch: batch_id}' >>lockstep.yml
    live "INSERT INTO revenue ${totals/@/WHERE batch_id <> 7};"
    expect 1 explain --format json
    holds '[.causes[] | [.cause, .source, .batch]] == [["never-applied", "refunds", "7"]] and .unexplained == 0'
}

test_a_row_of_an_earlier_batch_is_stale() {
    use_engine sqlite
    live "CREATE TABLE log AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 299)
            SELECT i AS seq, i % 100 AS id, i / 100 AS batch, 'state ' || (i * 7 % 53) AS state FROM n;
        CREATE TABLE kept AS SELECT id, state FROM log WHERE batch = CASE WHEN id < 5 THEN 1 ELSE 2 END;"
    lines rebuild.sql 'SELECT id, state FROM log l WHERE batch = (SELECT max(batch) FROM log WHERE id = l.id)'
    lines lockstep.yml 'database: sqlite:live.db' 'key: id' 'incremental: {result: kept}' 'rebuild: {result: rebuild.sql}' \
        'sources: {log: {delivery: versions, key: [id], change_id: seq, batch: batch}}'
    expect 1 explain --format json
    holds '[.causes[] | [.cause, .keys]] == [["stale", 5]]'
}

test_since_when_and_the_scenario_that_reproduces_it() {
    local sales="(1, 1, 1, 1, 'north', '2025-03-04', 1250), (2, 1, 1, 2, 'south', '2025-04-04', 2375)"
    use_ledger_of_sales sqlite
    send "$sales, (3, 2, 1, 3, 'north', '2025-03-05', 411)"
    live <job.sql
    live 'UPDATE revenue SET cents = cents + 1;'
    expect 1 explain
    mentions out "The ledger has no shadow run to tell by."
    live 'UPDATE revenue SET cents = cents - 1;'
    on_day 1 0 shadow
    on_day 2 0 shadow
    cp job.sql sound.sql
    cp careless.sql job.sql
    send "$sales"
    live <job.sql
    on_day 3 1 explain
    mentions out "No shadow run has seen it yet"
    on_day 3 1 shadow
    on_day 4 1 shadow
    on_day 4 1 explain --format json
    holds '.since | (.last_clean | tostring | contains("2025-06-02")) and (.first_seen | tostring | contains("2025-06-03")) and (.changed | tostring | contains("job"))'
    holds "($named) == {\"1\": \"applied-twice\"}"
    jq -r '.causes[0].scenario' out >incident.yml
    expect 1 test incident.yml
    cp sound.sql job.sql
    expect 0 test incident.yml
}

# reproduces INCREMENTAL_CSV REBUILD_CSV KEY CAUSE EXAMPLE JOB: the scenario for that cause fails that job, and no sound one.
reproduces() {
    mkdir "$4" && cd "$4"
    use_example "$5"
    tr ' ' '\n' <<<"$1" >kept.csv
    tr ' ' '\n' <<<"$2" >rebuilt.csv
    expect 1 explain kept.csv rebuilt.csv -k "$3" --format json
    holds ".causes[0].cause == \"$4\""
    jq -r '.causes[0].scenario' out >incident.yml
    JOB=jobs/$6.sql expect 1 test incident.yml
    expect 0 test incident.yml
    cd ..
}

this_test slow
test_the_scenario_of_each_shape_finds_such_a_job() {
    reproduces 'k,n a,1 a,1' 'k,n a,1' k duplicated-rows revenue bug-replay
    reproduces 'k,n a,2468' 'k,n a,1234' k doubled revenue bug-half-applied
    reproduces 'k,n a,1334 b,900' 'k,n a,1234 b,1000' k moved revenue bug-no-removal
    reproduces 'k,n a,1 b,0' 'k,n a,1' k leftover revenue bug-empty-group
    reproduces 'k,s,version a,x,1' 'k,s,version a,y,2' k stale latest-status bug-reason-never-cleared
    reproduces 'k,n 2025-01-01,1' 'k,n 2025-01-01,1 2025-01-02,5' k tail events bug-event-time-watermark
    reproduces 'k,n a,1 b,1 ,1 ,1' 'k,n a,1 b,1 ,1' k null-key events bug-left-join-null
}

main "$@"
