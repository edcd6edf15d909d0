#!/usr/bin/env bash
# `lockstep explain` on a project with several results: the first wrong one, what follows from it, and one repair.
# shellcheck source=tests/support/warehouse.sh
source "$(dirname "$0")/../support/warehouse.sh"
# shellcheck source=tests/support/repair.sh
source "$(dirname "$0")/../support/repair.sh"

# story TEXT: each wrong result with its causes, as in "fact:scaled mart:fact".
story() {
    local told
    told=$(jq -r '[.results[] | select(.verdict != "equal") | .name + ":" +
        ([(.causes[] | .result // .cause), (select(.unexplained > 0) | "unexplained")] | join(","))] | join(" ")' out)
    [[ $told == "$1" ]] || fail "the story is \"$told\", not \"$1\""
}

repairs() {
    expect 1 explain --repair repair.sql --format json
    live <repair.sql >ran 2>&1 || fail "the repair failed: $(cat ran)"
}

holds_next_night() {
    next_night
    expect 0 explain --format json
    holds '.first_wrong == null and (.results | length) == 5'
}

test_a_batch_twice_and_a_batch_lost() {
    use_warehouse
    incident_batch_twice
    repairs
    story 'stg_sales:applied-twice fact_sales:stg_sales daily_revenue:fact_sales region_revenue:fact_sales'
    holds ".first_wrong == \"stg_sales\" and (.results[0].causes[0] | .batch == \"$(last_batch)\" and .keys == 50)"
    holds_next_night

    incident_batch_lost
    repairs
    story 'stg_sales:never-applied fact_sales:stg_sales daily_revenue:fact_sales region_revenue:fact_sales'
    holds ".results[0].causes[0].batch == \"$(last_batch)\""
    holds_next_night
}

test_a_redeploy_that_scales_amounts() {
    use_warehouse
    incident_scaled_amounts
    expect 1 explain
    mentions out 'first fact_sales: amounts are off by a factor of 1.19' 'customer_sk = (customer_id = '
    expect 1 explain --result daily_revenue --repair mart.sql
    mentions err 'The fault upstream, in fact_sales, will bring it back'
    mentions mart.sql 'will bring it back'
    lacks mart.sql '"fact_sales"'
    repairs
    story 'fact_sales:scaled daily_revenue:fact_sales region_revenue:fact_sales'
    holds '.first_wrong == "fact_sales" and .results[2].causes[0].factor == 1.19'
    holds_next_night
}

test_a_change_of_region_that_the_dimension_missed() {
    use_warehouse
    incident_region_not_in_dimension
    repairs
    story 'dim_customer:stale region_revenue:dim_customer'
    holds_next_night
}

test_a_change_of_region_that_the_mart_missed() {
    use_warehouse
    incident_region_not_in_mart
    expect 1 explain --format json
    story 'region_revenue:moved'
    # It cancels within each month, and so must not pass for a part of the later fault.
    incident_batch_twice
    live "UPDATE region_revenue SET amount = amount + CASE region WHEN 'east' THEN 7.31 WHEN 'west' THEN -7.31 ELSE 0 END;"
    repairs
    holds '.results[4] | .name == "region_revenue" and ([.causes[] | select(.result).examples[].region] - ["north", "south"]) == []'
    holds_next_night
}

# use_star ENGINE [CONSTRAINT]: a dimension, a fact and a mart that agree with a rebuild whose numbers run the other way.
use_star() {
    use_engine "$1"
    live "CREATE TABLE dim (sk $(serial), code varchar(9) NOT NULL, tier varchar(9));
        CREATE TABLE fact (id int PRIMARY KEY, sk int, day int, cents int ${2-, FOREIGN KEY (sk) REFERENCES dim (sk) ON DELETE CASCADE});
        CREATE TABLE mart (day int PRIMARY KEY, revenue int);
        CREATE TABLE rb_dim (sk int, code varchar(9), tier varchar(9));
        CREATE TABLE rb_fact (id int, sk int, day int, cents int);
        INSERT INTO dim (code, tier) VALUES ('a', 'gold'), ('o''b', 'gold'), ('c', 'tin');
        INSERT INTO fact VALUES (1, 1, 1, 1201), (2, 2, 1, 3407), (3, 3, 2, 5611), (4, 1, 3, 7823), (5, NULL, 4, 977);
        INSERT INTO mart SELECT day, sum(cents) FROM fact GROUP BY day;
        INSERT INTO rb_dim SELECT 4 - sk, code, tier FROM dim;
        INSERT INTO rb_fact SELECT id, 4 - sk, day, cents FROM fact;"
    # shellcheck disable=SC2016
    lines lockstep.yml 'database: ${DATABASE_URL}' 'results:' '  dim: {key: [code], surrogate: sk, rebuild: rb_dim}' \
        '  fact: {key: [id], through: {sk: dim}, rebuild: rb_fact}' \
        '  mart: {key: [day], after: [fact], rebuild: "SELECT day, sum(cents) AS revenue FROM rb_fact GROUP BY day"}'
}

named_facts='SELECT id, code FROM fact LEFT JOIN dim ON dim.sk = fact.sk ORDER BY id'

# The rebuild has a new member with a sale, and lacks one whose sale is another's.
change_members() {
    live "DELETE FROM rb_dim WHERE code = 'c'; INSERT INTO rb_dim VALUES (1, 'd', 'tin');
        UPDATE rb_fact SET sk = 2 WHERE id = 3; INSERT INTO rb_fact VALUES (6, 1, 4, 1319);"
}

this_test on mariadb slow
test_one_script_inserts_parents_first_and_deletes_them_last_on() {
    use_star "$1"
    expect 0 explain
    change_members
    expect 1 explain --repair repair.sql
    live "INSERT INTO dim (code) VALUES ('later'); INSERT INTO rb_dim (sk, code) VALUES (9, 'later');"
    live <repair.sql
    rows_are "$named_facts" "1:a 2:o'b 3:o'b 4:a 5: 6:d"
    expect 0 explain
}

test_a_fault_in_the_last_table_leaves_the_first_alone_on() {
    use_star "$1"
    change_members
    expect 1 explain --repair repair.sql
    live 'UPDATE mart SET revenue = 0 WHERE day = 4;'
    stops the_rows_have_changed_since_this_was_written
    live 'UPDATE mart SET revenue = 977 WHERE day = 4; INSERT INTO fact VALUES (7, 3, 9, 0);'
    stops a_foreign_key_now_refers_to_a_row_that_would_go
    live "DELETE FROM fact WHERE id = 7; INSERT INTO dim (code) VALUES ('o''b');"
    stops the_rows_have_changed_since_this_was_written
    rows_are "$named_facts" "1:a 2:o'b 3:c 4:a 5:"
    rows_are "SELECT count(*) FROM dim WHERE code = 'd'" 0
}

# refused REASON [OPTION...]
refused() {
    expect 2 explain --repair refused.sql "${@:2}"
    mentions err "$1"
    [[ ! -e refused.sql ]] || fail "a refused repair left a file"
}

test_no_number_of_the_rebuild_is_written() {
    use_star sqlite ''
    change_members
    refused 'would name a row that dim lacks' --result fact
    refused 'leave the referring rows without a parent' --result dim
    refused 'whose numbers stand for other rows' --result fact -k id,sk --where 'sk > 0'
    live 'UPDATE rb_fact SET sk = 77 WHERE id = 6;'
    refused 'names no one row of its own dim'
    live 'UPDATE rb_fact SET sk = -1 WHERE id = 6; UPDATE fact SET sk = 55 WHERE id = 1;
        CREATE TABLE plain (sk int NOT NULL, code text, tier text); INSERT INTO plain SELECT * FROM dim;
        DROP TABLE dim; ALTER TABLE plain RENAME TO dim;'
    refused '--trust sk'
    expect 1 explain --repair repair.sql --trust sk
    live <repair.sql
    rows_are 'SELECT sk FROM dim ORDER BY 1' '1 2 4'
    rows_are 'SELECT sk FROM fact ORDER BY id' '1 2 2 1  -1'
}

test_only_what_adds_up_follows() {
    use_star sqlite
    live 'UPDATE fact SET cents = cents + 137 WHERE id = 1;'
    expect 1 explain --format json
    story 'fact:unexplained'
    live 'UPDATE mart SET revenue = revenue + 138 WHERE day = 1;'
    expect 1 explain --format json
    story 'fact:unexplained mart:unexplained'
    live 'UPDATE mart SET revenue = revenue - 1 WHERE day = 1; UPDATE mart SET revenue = 2 * revenue WHERE day = 3;'
    expect 1 explain --format json
    story 'fact:unexplained mart:fact,doubled'
    holds '.results[2] | .follows_from == ["fact"] and [.causes[].examples[].day] == ["1", "3"]'
    expect 1 explain
    mentions out 'DIFFERENT: 2 of 3 results, and first fact' 'mart: causes'
}

# Each rebuild is a query on the source, and the dimension keeps versions.
test_batches_are_named_in_results_that_go_through_a_dimension() {
    use_engine postgres
    live "CREATE TABLE events AS SELECT i AS id, i % 9 AS shop, i % 5 AS day, 100 + i * i * 7 % 997 AS cents, i / 10 AS batch FROM generate_series(0, 199) i;
        CREATE TABLE rb_shop AS SELECT 20 - i AS sk, i AS shop, timestamptz '2025-03-04 05:06:07.5+02' AS since FROM generate_series(0, 8) i;
        CREATE TABLE shop (sk serial PRIMARY KEY, shop int, since timestamptz);
        INSERT INTO shop (shop, since) SELECT shop, since FROM rb_shop;
        CREATE TABLE takings (day int, sk int REFERENCES shop, cents bigint, PRIMARY KEY (day, sk));
        INSERT INTO takings SELECT day, sk, sum(cents * (1 + (batch = 7)::int)) FROM events JOIN shop USING (shop) GROUP BY 1, 2;
        CREATE TABLE days AS SELECT day, sum(cents) AS cents FROM events WHERE batch <> 3 GROUP BY 1;"
    # shellcheck disable=SC2016
    lines lockstep.yml 'database: ${DATABASE_URL}' 'sources: {events: {delivery: append, key: [id], batch: batch}}' 'results:' \
        '  shop: {key: [shop, since], surrogate: sk, rebuild: rb_shop}' \
        '  takings: {key: [day, sk], rebuild: "SELECT day, sk, sum(cents) AS cents FROM events JOIN rb_shop USING (shop) GROUP BY 1, 2"}' \
        '  days: {key: [day], after: [takings], rebuild: "SELECT day, sum(cents) AS cents FROM events GROUP BY 1"}'
    expect 1 explain --format json
    story 'takings:applied-twice days:never-applied'
    holds '[.results[].causes[].batch] == ["7", "3"]'
    live 'DELETE FROM takings WHERE sk = 3; DELETE FROM shop WHERE sk = 3;'
    PGTZ=Asia/Tokyo repairs
    holds '.first_wrong == "shop" and (.results[1].follows_from == ["shop"])'
    expect 0 explain
}

test_one_result_can_be_chosen() {
    use_star sqlite
    live 'UPDATE fact SET cents = 0 WHERE id = 1;'
    expect 0 explain --result mart --format json
    holds '[.results[].name] == ["mart"] and .first_wrong == null and .wrong_upstream == ["fact"]'
    expect 1 explain --result fact --rows rows.csv
    mentions rows.csv 'code = a'
    expect 2 explain --rows rows.csv
    mentions err '--result NAME'
    expect 2 explain --result facts
    mentions err 'Its results are dim, fact, mart'
    sed -i 's/rebuild: rb_fact/rebuild: "SELECT * FROM fact"/' lockstep.yml
    expect 2 explain
}

main "$@"
