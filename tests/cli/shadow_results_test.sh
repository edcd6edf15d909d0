#!/usr/bin/env bash
# Several results in `shadow`, `gate`, `history`, `check` and `diff`; and the hint at a renumbering.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

list_tests() {
    compgen -A function test_ | grep -v _on$
    printf '%s\n' test_a_star_is_compared_through_its_dimension_on:{sqlite,duckdb,postgres,mariadb}
    printf '%s\n' test_all_results_are_read_in_one_snapshot_on:{sqlite,postgres}
}

json=(--format json)

# A dimension from one source, a fact from both, and a mart. They are listed backwards.
star() {
    use_engine "${1:-sqlite}"
    live 'CREATE TABLE stores (shop varchar(9), town varchar(9), seq int);
        CREATE TABLE sales (id int, shop varchar(9), day date, cents int, seq int);
        CREATE TABLE shops (sk int PRIMARY KEY, shop varchar(9), town varchar(9));
        CREATE TABLE facts (id int, sk int, day date, cents int);
        CREATE TABLE totals (day date, cents int);'
    lines shops.sql 'SELECT 100 + row_number() OVER (ORDER BY shop DESC) AS sk, shop, max(town) AS town FROM stores GROUP BY shop'
    lines facts.sql "SELECT id, sk, day, max(cents) AS cents FROM sales LEFT JOIN ($(<shops.sql)) s USING (shop) GROUP BY id, sk, day"
    lines totals.sql 'SELECT day, sum(cents) AS cents FROM (SELECT day, max(cents) AS cents FROM sales GROUP BY id, day) s GROUP BY day'
    # shellcheck disable=SC2016
    lines lockstep.yml 'name: star' 'database: ${DATABASE_URL}' 'gate: {runs: 2, days: 1}' 'sources:' \
        '  stores: {delivery: versions, key: [shop], change_id: seq}' '  sales: {delivery: versions, key: [id], change_id: seq}' \
        'results:' '  totals: {key: [day], rebuild: totals.sql, after: [facts], partition: day}' \
        '  facts: {key: [id], through: {sk: shops}, rebuild: facts.sql}' '  shops: {key: [shop], surrogate: sk, rebuild: shops.sql}'
    sequence=0
    store east a
    store west a
    sell 1 east 10
    sell 2 west 20
    sell 3 none 30
    run_job
}

store() {
    live "INSERT INTO stores VALUES ('$1', '$2', $((++sequence)));"
}

sell() {
    live "INSERT INTO sales VALUES ($1, '$2', '2025-05-0$1', $3, $((++sequence)));"
}

run_job() {
    live "DELETE FROM facts; DELETE FROM shops; DELETE FROM totals;
        INSERT INTO shops SELECT row_number() OVER (ORDER BY shop), shop, max(town) FROM stores GROUP BY shop;
        INSERT INTO facts SELECT id, sk, day, max(cents) FROM sales LEFT JOIN shops USING (shop) GROUP BY id, sk, day;
        INSERT INTO totals SELECT day, sum(cents) FROM facts GROUP BY day;"
}

verdicts() {
    holds "[.results[].verdict] | join(\" \") == \"$*\""
}

finding() {
    holds ".checklist[] | select(.name == \"$1\").finding | test(\"$2\")"
}

test_a_star_is_compared_through_its_dimension_on() {
    star "$1"
    expect 0 shadow "${json[@]}" --strategy pushdown
    holds '[.results[].name] == ["shops", "facts", "totals"] and .first_wrong == null and .rows.incremental == 8'
    holds '.results[0].fed_by == ["stores"] and (.sources | keys) == ["sales", "stores"]'
    live 'UPDATE facts SET sk = 2 WHERE id = 1; UPDATE facts SET sk = 9 WHERE id = 3; UPDATE totals SET cents = 0;'
    expect 1 shadow "${json[@]}" --recheck 1 --wait 1ms
    verdicts equal different different
    holds '.first_wrong == "facts" and .keys.changed == 5 and .results[1].hints == []'
    holds '[.results[1].differences[] | .incremental[0].sk, .rebuild[0].sk] == ["shop = west", "shop = east", "9, which names no row", null]'
    expect 0 history "${json[@]}"
    holds '.shadow_runs == 2 and .first_wrong == "facts" and .difference.ongoing'
    expect 0 history --result shops "${json[@]}"
    holds '.shadow_runs == 2 and .difference == null'
    expect 0 history --result totals
    mentions out 'totals of star has differed'
    expect 2 history --result sums
    mentions err 'Name one of'
}

test_all_results_are_read_in_one_snapshot_on() {
    use_engine "$1"
    [[ $1 != sqlite ]] || live 'PRAGMA journal_mode = wal;' >/dev/null
    live 'CREATE TABLE a (id int); CREATE TABLE b (id int); CREATE TABLE b2 (id int);'
    # The first result is a pipe, and the job commits half of its work while that is being read.
    mkfifo a.csv
    # shellcheck disable=SC2016
    lines lockstep.yml 'database: ${DATABASE_URL}' 'results: {a: {rebuild: a.csv}, b: {rebuild: b2}}'
    {
        live 'INSERT INTO a VALUES (1); INSERT INTO b VALUES (1);' >&2
        echo id
    } >a.csv &
    expect 0 shadow
    wait $!
    rm a.csv
    lines a.csv id 1
    expect 1 shadow "${json[@]}"
    verdicts equal different
}

test_a_dimension_may_be_a_file_with_its_key_spelled_otherwise() {
    use_engine postgres
    live "CREATE TABLE lands (sk int PRIMARY KEY, since timestamp, rate numeric(5, 2));
        CREATE TABLE towns (sk int PRIMARY KEY, land int REFERENCES lands, name text);
        CREATE TABLE visits (id int, town int REFERENCES towns);
        INSERT INTO lands VALUES (1, '2025-03-04', 1.5), (2, '2025-03-05', 1.5);
        INSERT INTO towns VALUES (1, 1, 'a,\"b'), (2, 2, 'a,\"b'); INSERT INTO visits VALUES (1, 1), (2, 2), (3, NULL);"
    lines lands.csv 'sk;from;rate' '8;2025-03-04T00:00;1,5' '7;2025-03-05T00:00;1,50'
    lines towns.csv sk,land,name '5,8,"a,""b"' '6,7.0,"a,""b"'
    printf 'id,town\r\n1,5\r\n2,6\r\n3,\r\n' >visits.csv
    # shellcheck disable=SC2016
    lines lockstep.yml 'database: ${DATABASE_URL}' 'results:' '  visits: {key: [id], rebuild: visits.csv}' \
        '  towns: {key: [land, name], surrogate: sk, rebuild: towns.csv}' \
        '  lands: {key: [since, rate], map: {since: from}, surrogate: sk, rebuild: lands.csv}'
    expect 0 shadow "${json[@]}"
    holds '[.results[].name] == ["lands", "towns", "visits"]'
    lines visits.csv id,town 1,6 2,6 3,
    expect 1 shadow "${json[@]}"
    holds '.first_wrong == "visits" and .keys.changed == 1'
}

test_a_fact_may_name_a_row_outside_the_where_of_its_dimension() {
    star
    sed -i "s/surrogate: sk,/surrogate: sk, where: shop = 'east',/" lockstep.yml
    expect 0 shadow
    mentions out 'Narrowed by where'
    on_day 1 3 gate "${json[@]}"
    holds 'any(.exceptions[]; .kind == "narrowed" and .subject == "shops: where")'
}

test_a_rebuild_may_not_read_another_result() {
    star
    live 'CREATE VIEW sums AS SELECT day, sum(cents) AS cents FROM facts GROUP BY day;'
    lines totals.sql 'SELECT * FROM sums'
    expect 2 shadow
    mentions err 'totals: the rebuild reads facts'
    expect 2 diff
    live 'CREATE TABLE copied AS SELECT * FROM totals;'
    lines totals.sql 'SELECT * FROM copied'
    lines rebuild.sql 'DELETE FROM copied; INSERT INTO copied SELECT * FROM sums;'
    echo 'rebuild: {run: rebuild.sql}' >>lockstep.yml
    expect 2 shadow
    mentions err 'rebuild.run reads facts'
    sed -i 's/run: rebuild.sql/&, trusts: [facts]/' lockstep.yml
    expect 0 shadow
}

test_an_error_names_its_result() {
    star postgres
    lines facts.sql 'SELECT nothing FROM sales'
    expect 2 shadow
    mentions err 'facts: rebuild side (facts.sql)' nothing
}

test_each_result_must_earn_the_gate() {
    star
    on_day 1 0 shadow
    for day in 2 3 4 5; do
        sell 1 east $((day * 100))
        run_job
        on_day $day 0 shadow
    done
    # The dimension has not stalled, since its own source has not moved.
    unmet_live 5 changed correction
    finding changed '^shops: not once$'
    cp lockstep.yml strict.yml
    sed -i 's/surrogate:/at_rest: no shop opens this year, &/' lockstep.yml
    unmet_live 5
    holds 'any(.exceptions[]; .kind == "waived" and .reason == "no shop opens this year")'
    mv strict.yml lockstep.yml
    store east b
    run_job
    on_day 6 0 shadow
    unmet_live 6
    live 'DELETE FROM totals;'
    on_day 7 1 shadow
    on_day 7 1 gate "${json[@]}"
    finding runs 'first in totals'
}

test_an_empty_or_stalled_result_does_not_ride_on_the_others() {
    star
    live 'CREATE TABLE spare (id int); CREATE TABLE spare_rebuilt (id int);'
    echo '  spare: {rebuild: spare_rebuilt}' >>lockstep.yml
    for day in 1 2 3 4 5 6 7; do
        ((day != 3)) || live 'INSERT INTO spare VALUES (1); INSERT INTO spare_rebuilt VALUES (1);'
        sell 1 east $((day * 100))
        store east "b$day"
        run_job
        on_day $day 0 shadow
        ((day != 2)) || { unmet_live 2 not_empty changed correction && finding not_empty '^spare: 0 rows'; }
        ((day != 3)) || unmet_live 3 runs days changed correction
    done
    unmet_live 7 changed correction stillness
    finding stillness '^spare: '
}

test_lag_is_told_for_each_result() {
    star
    live 'CREATE TABLE built (seq int); INSERT INTO built VALUES (5);
        CREATE TABLE old_shops AS SELECT * FROM shops; CREATE TABLE old_facts AS SELECT * FROM facts;
        CREATE TABLE old_totals AS SELECT * FROM totals;'
    sed -i -E 's/rebuild: ([a-z]+).sql/rebuild: old_\1/; s/key: \[id\], change_id: seq/&, affects: "SELECT day, id FROM changed"/' lockstep.yml
    echo 'rebuild: {as_of: SELECT seq FROM built}' >>lockstep.yml
    sell 1 east 11
    run_job
    for day in 1 2 3 4; do
        on_day $day 0 shadow "${json[@]}"
    done
    holds '[.results[].left_out.changed_since_rebuild] == [0, 1, 1] and .results[2].owed.since == "2025-06-01T03:00:00Z"'
    on_day 4 3 gate "${json[@]}"
    finding lag '^facts: id = 1 .*; totals: day = 2025-05-01 '
    live 'UPDATE facts SET cents = 0 WHERE id = 2;'
    on_day 5 1 shadow --settle 15m "${json[@]}"
    verdicts equal different equal
}

test_alerts_and_metrics_tell_of_each_result() {
    star
    # shellcheck disable=SC2016
    echo 'on_difference: echo "$LOCKSTEP_VERDICT $LOCKSTEP_RESULT" >>alerts' >>lockstep.yml
    live 'DELETE FROM totals;'
    expect 1 shadow
    expect 1 shadow
    live "UPDATE shops SET town = 'z';"
    expect 1 shadow --metrics metrics.prom
    mentions metrics.prom 'keys{project="star",result="shops",kind="changed"} 2' \
        'result_verdict{project="star",result="facts",verdict="equal"} 1' 'shadow_verdict{project="star",verdict="different"} 1'
    [[ $(<alerts) == $'different totals\ndifferent shops' ]] || fail "alerts: $(<alerts)"
}

test_check_and_diff_take_all_results_or_one() {
    star
    sed -i 's/rebuild: facts.sql/&, checks: [{not_null: sk}]/; s/rebuild: totals.sql/&, checks: [{not_null: day}]/' lockstep.yml
    expect 1 check "${json[@]}"
    holds '.first_wrong == "facts" and .unchecked == ["shops"] and [.results[].verdict] == ["fail", "pass"]'
    expect 0 check --result totals
    expect 2 check --result shops
    expect 1 shadow "${json[@]}"
    holds '.verdict == "fail" and .first_wrong == "facts"'
    expect 0 diff
    live 'UPDATE totals SET cents = cents + 1;'
    expect 1 diff . "${json[@]}"
    verdicts equal equal different
    expect 0 diff --result facts
    expect 0 diff --result totals --abs cents=1
    expect 2 diff --abs cents=1
}

# hinted yes|no KEY HEADER 'INCREMENTAL ROWS' 'REBUILD ROWS'
hinted() {
    tr ' ' '\n' <<<"$3 $4" >a.csv
    tr ' ' '\n' <<<"$3 $5" >b.csv
    expect 1 diff a.csv b.csv ${2:+-k "$2"} "${json[@]}"
    holds "any(.hints[]; test(\"through\")) == (\"$1\" == \"yes\")"
}

test_a_renumbering_is_hinted_at() {
    hinted yes o o,customer_sk '1,1 2,1 3,2 4,' '1,2 2,2 3,1 4,'
    hinted yes o o,customerId,item_key '1,1,5 2,1,6 3,2,6' '1,8,6 2,8,5 3,9,5'
    mentions out 'number customerId, item_key:'
    hinted yes customer_id,day customer_id,day,n '1,a,5 1,b,6 2,a,7' '11,a,5 11,b,6 12,a,7'
    hinted yes id id,name '1,a 2,b 3,c' '2,a 3,b 1,c'
    hinted yes '' id,name '1,a 2,b' '3,a 4,b'
    hinted yes o o,buyer '1,1 2,1 3,2 4,2 5,3 6,3' '1,3 2,3 3,1 4,1 5,2 6,2'
}

test_no_other_difference_is_taken_for_a_renumbering() {
    hinted no o o,customer_sk '1,1 2,1 3,2' '1,1 2,3 3,2' # a row that agrees has the same number
    hinted no o o,customer_sk '1,1 2,2' '1,3 2,3'
    hinted no o o,customer_sk '1,1 2,2' '1, 2,3'
    hinted no o o,customer_sk,cents '1,1,5 2,2,6' '1,2,5 2,1,7'
    hinted no o o,customer_id '1,1 2,2 3,3' '1,1 2,2 3,9'
    hinted no o o,cents '1,100 2,200 3,200' '1,119 2,238 3,238'
    hinted no o o,items '1,1 2,1 3,2 4,2 5,3 6,3' '1,2 2,2 3,3 4,3 5,4 6,4'
    hinted no id id,cents '1,5 2,6 3,7 4,8 5,9' '1,6 2,5 3,7 4,8 5,9'
    hinted no id id '1 2' '3 4'
}

test_shadow_and_test_hint_at_a_renumbering() {
    star
    # shellcheck disable=SC2016
    lines lockstep.yml 'database: ${DATABASE_URL}' 'key: [id]' 'incremental: {result: facts}' 'rebuild: {result: facts.sql}'
    expect 1 shadow --recheck 1 --wait 1ms
    mentions out 'through: {sk:'
    lines schema.sql 'CREATE TABLE sales (id INTEGER PRIMARY KEY, shop INT NOT NULL); CREATE TABLE facts (id INT, sk INT);'
    lines job.sql 'DELETE FROM facts; INSERT INTO facts SELECT id, dense_rank() OVER (ORDER BY shop) FROM sales;'
    lines lockstep.yml 'sandbox: sqlite' 'setup: schema.sql' 'key: [id]' 'incremental: {run: job.sql, result: facts}' \
        'rebuild: {result: "SELECT id, -dense_rank() OVER (ORDER BY shop) AS sk FROM sales"}' 'sources: {sales: {delivery: in_place}}'
    expect 1 test --depth quick
    mentions out 'through: {sk:'
}

main "$@"
