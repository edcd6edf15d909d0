#!/usr/bin/env bash
# `lockstep explain` on what warehouses have: joined totals, stored staging tables, factors, and slow rebuilds.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"

causes() {
    holds "[.causes[] | [.cause, .source, .batch] | map(values) | join(\" \")] == $1 and .unexplained == ${2:-0}"
}

use_sales_and_refunds() {
    use_engine sqlite
    live "CREATE TABLE n AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1200) SELECT i FROM n;
        CREATE TABLE sales AS SELECT i AS id, i % 130 AS customer, 100 + i * i * 7 % 997 AS amount, (i - 1) / 60 AS batch FROM n;
        CREATE TABLE refunds AS SELECT i AS id, i * 37 % 130 AS customer, 1 + i * i * 13 % 89 AS amount, i / 30 AS batch FROM n WHERE i < 600;"
    lines lockstep.yml 'database: sqlite:live.db' 'key: customer' 'incremental: {result: kept}' 'rebuild: {result: rebuild.sql}' \
        'sources:' '  sales: {delivery: append, key: [id], batch: batch}' '  refunds: {delivery: append, key: [id], batch: batch}'
}

# joined COLUMNS JOIN SALES REFUNDS: the job read those in place of the sources.
joined() {
    local query="SELECT customer, $1 FROM (SELECT customer, sum(amount) AS sold FROM @1 GROUP BY 1) s
        $2 (SELECT customer, sum(amount) AS back FROM @2 GROUP BY 1) r USING (customer)" job
    job=${query/@1/$3}
    live "DROP TABLE IF EXISTS kept; CREATE TABLE kept AS ${job/@2/$4};"
    query=${query/@1/sales}
    lines rebuild.sql "${query/@2/refunds}"
    expect 1 explain --format json
}

test_the_batch_is_named_where_two_totals_are_joined() {
    local join columns twice='(SELECT * FROM refunds UNION ALL SELECT * FROM refunds WHERE batch = 7)' lost='(SELECT * FROM sales WHERE batch <> 4)'
    use_sales_and_refunds
    for join in 'LEFT JOIN' JOIN; do
        for columns in 'sold, back' 'sold - coalesce(back, 0) AS net'; do
            joined "$columns" "$join" sales "$twice"
            causes '["applied-twice refunds 7"]'
            joined "$columns" "$join" "$lost" refunds
            causes '["never-applied sales 4"]'
        done
        joined 'sold, back' "$join" "$lost" "$twice"
        causes '["never-applied sales 4", "applied-twice refunds 7"]'
    done
    local query='SELECT customer, (SELECT sum(amount) FROM sales s WHERE s.customer = c.customer) AS sold,
        (SELECT sum(amount) FROM refunds r WHERE r.customer = c.customer) AS back FROM (SELECT i - 1 AS customer FROM n WHERE i <= 130) c'
    lines rebuild.sql "$query"
    query=${query/sales/$lost}
    live "DROP TABLE kept; CREATE TABLE kept AS ${query/refunds/$twice};"
    expect 1 explain --format json
    causes '["never-applied sales 4", "applied-twice refunds 7"]'
    joined 'sold - back AS net' JOIN '(SELECT customer, amount + (id % 97 = 0) * (id * id % 311) AS amount FROM sales)' refunds
    holds '.causes == []'
}

# staged CONDITION [MORE]: the job took the rebuild's rows that meet the first, and again those that meet the second.
staged() {
    live "DROP TABLE IF EXISTS kept; CREATE TABLE kept AS SELECT * FROM stored WHERE $1 UNION ALL SELECT * FROM stored WHERE ${2:-0};"
    expect 1 explain --format json
}

test_the_batch_is_named_in_a_stored_staging_table() {
    use_sales_and_refunds
    sed -i '/refunds/d; s/key: customer/key: sale/; s/rebuild.sql/stored/' lockstep.yml
    live 'CREATE TABLE stored AS SELECT id AS sale, customer, amount / 100.0 AS amount FROM sales WHERE id % 7 > 0;'
    staged 'sale NOT BETWEEN 241 AND 300' 'sale BETWEEN 601 AND 660'
    holds '[.causes[] | [.cause, .batch]] | sort == [["applied-twice", "10"], ["never-applied", "4"]]'
    holds '.limits == [] and .unexplained == 0'
    staged 'sale NOT BETWEEN 271 AND 300'
    causes '["partly-applied sales 4"]'
    staged 'sale % 50 > 0' 'sale % 50 = 1'
    holds 'all(.causes[]; .batch == null)'
    live 'INSERT INTO sales SELECT id, customer, amount, 25 FROM sales WHERE batch = 4;'
    staged 1 'sale BETWEEN 241 AND 300'
    causes '["applied-twice sales 25"]'
    holds '.causes[0].repeats == "4"'
}

# scaled AWK_EXPRESSION: of x, the rebuild's amount, and i.
scaled() {
    awk "BEGIN { print \"id,order_id,amount\" >\"kept.csv\"; print \"id,order_id,amount\" >\"rebuilt.csv\"
        for (i = 1; i <= 60; i++) { x = (500 + i * i * 7919 % 90000) / 100
            printf \"%d,%d,%.2f\n\", i, 7 * i, x >\"rebuilt.csv\"; printf \"%d,%d,%.2f\n\", i, 7 * i, $1 >\"kept.csv\" } }"
    expect 1 explain kept.csv rebuilt.csv -k id --format json
}

test_a_factor_is_found_through_rounding() {
    local factors='[.causes[] | select(.cause == "scaled") | [.factor, .keys]]'
    scaled '(i > 50 ? x * 1.19 : x)'
    holds "$factors == [[1.19, 10]] and .unexplained == 0"
    scaled '(i > 40 ? int(x * 107) / 100 : i > 20 ? -x : 2 * x)'
    holds "($factors | sort) == [[-1, 20], [1.07, 20]] and any(.causes[]; .cause == \"doubled\" and .keys == 20)"
    scaled 'x * 1.19 + (i % 5 - 2) / 100'
    holds "$factors == [[1.19, 60]]"
    scaled 'x / 1.19'
    holds '.causes[0].evidence | contains("divided by 1.19")'
    lines kept.csv day,amount 1,5950.14 2,110000
    lines rebuilt.csv day,amount 1,5000.12 2,100000
    expect 1 explain kept.csv rebuilt.csv -k day --format json
    holds "$factors == [[1.19, 1]]"
    scaled 'x + 5'
    holds '.causes == []'
    scaled 'x * (1.1 + i * i * i % 101 / 500)'
    holds "all(${factors}[]; .[1] <= 3)"
}

test_an_error_is_shown_as_a_share_unless_it_is_an_identifier() {
    lines kept.csv k,customer_id,paid a,7,110 b,9001,300
    lines rebuilt.csv k,customer_id,paid a,7,100 b,1,300
    expect 1 explain kept.csv rebuilt.csv -k k --format json
    holds '.columns | .paid.total == "400" and .paid.share == 0.025 and .customer_id.share == null'
    expect 1 explain kept.csv rebuilt.csv -k k
    mentions out "Error in paid: +10, against the rebuild's total of 400 (+2.5%)"
    lacks out +9000
    expect 1 explain kept.csv rebuilt.csv -k k --no-values --format json
    lacks out '"400"'
}

# The rebuild never ends once its second source is hidden.
test_a_timeout_keeps_the_comparison_and_the_causes_so_far() {
    use_sales_and_refunds
    lines rebuild.sql 'WITH RECURSIVE spin(i) AS (SELECT 1 UNION ALL SELECT i FROM spin' \
        'WHERE (SELECT min(batch) < max(batch) FROM sales) AND NOT EXISTS (SELECT 1 FROM refunds))' \
        'SELECT customer, sum(amount) AS sold FROM sales GROUP BY 1 UNION ALL SELECT -1, count(*) FROM spin'
    live "CREATE TABLE kept AS $(cat rebuild.sql); UPDATE kept SET sold = 2 * sold WHERE customer > 100;
        UPDATE kept SET sold = sold - (SELECT sum(amount) FROM sales s WHERE batch = 0 AND s.customer = kept.customer) WHERE customer BETWEEN 1 AND 60;"
    expect 1 explain --timeout 3s --format json
    holds '.timed_out and .keys.changed == 89 and any(.limits[]; contains("Time ran out"))'
    causes '["never-applied sales 0", "doubled"]'
    holds '.causes[0] | .scenario != null and .scenario_tried == false'
}

main "$@"
