#!/usr/bin/env bash
# `results` and `include` in the project file, and a test of several results.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

quick=(--depth quick --format json)

# A dimension that each side numbers its own way, a fact that refers to it, and a mart. They are listed backwards.
write_star() {
    lines schema.sql 'CREATE TABLE sales (id INTEGER PRIMARY KEY, shop TEXT, cents INT NOT NULL);' \
        'CREATE TABLE shops (sk INTEGER PRIMARY KEY AUTOINCREMENT, shop TEXT UNIQUE);' \
        'CREATE TABLE facts (id INTEGER PRIMARY KEY, sk INT, cents INT);' 'CREATE TABLE totals (shop TEXT, cents INT);'
    lines sales.csv id,shop,cents 1,west,4 2,east,5 3,,9
    lines job.sql 'DELETE FROM shops;' 'INSERT INTO shops (shop) SELECT DISTINCT shop FROM sales WHERE shop IS NOT NULL;' \
        'DELETE FROM facts;' 'INSERT INTO facts SELECT id, sk, cents FROM sales LEFT JOIN shops USING (shop);' \
        'DELETE FROM totals;' 'INSERT INTO totals SELECT shop, sum(cents) FROM facts JOIN shops USING (sk) GROUP BY shop;'
    lines shops.sql 'SELECT -row_number() OVER (ORDER BY shop) AS sk, shop FROM sales WHERE shop IS NOT NULL GROUP BY shop'
    lines facts.sql "SELECT id, sk, cents FROM sales LEFT JOIN ($(cat shops.sql)) USING (shop)"
    lines totals.sql 'SELECT shop, sum(cents) AS cents FROM sales WHERE shop IS NOT NULL GROUP BY shop'
    lines lockstep.yml 'name: star' 'sandbox: sqlite' 'setup: schema.sql' 'incremental: {run: job.sql}' \
        'sources: {sales: {delivery: in_place, seed: sales.csv}}' 'results:' '  totals: {key: [shop], rebuild: totals.sql}' \
        '  facts: {key: [id], through: {sk: shops}, rebuild: facts.sql}' '  shops: {key: [shop], surrogate: sk, rebuild: shops.sql}'
}

test_a_sound_star_passes_in_order_of_dependence() {
    write_star
    expect 0 test --histories 70 --jobs 2 --format json
    holds '.results == ["shops", "facts", "totals"] and .unchanged == [] and .reach.reached > 0'
}

test_a_finding_names_the_first_wrong_result() {
    write_star
    cp job.sql sound.sql
    sed 's/sum(cents)/max(cents)/' sound.sql >job.sql
    expect 1 test "${quick[@]}"
    holds 'all(.findings[]; .result == "totals") and .findings[0].suspect.line == 6'
    sed 's/SELECT id, sk, cents/SELECT id, sk, cents + 1/' sound.sql >job.sql
    expect 1 test --depth quick
    mentions out 'in facts ('
    lacks out 'in totals ('
}

test_a_surrogate_that_names_no_row_is_not_null() {
    write_star
    sed -i 's/SELECT id, sk, cents/SELECT id, coalesce(sk, 0), cents/' job.sql
    expect 1 test --depth quick
    mentions out 'in facts (' 'sk is 0, which names no row, not NULL'
}

test_a_surrogate_that_names_another_row_is_wrong() {
    write_star
    sed -i 's/SELECT id, sk, cents/SELECT id, (SELECT min(sk) FROM shops WHERE sales.shop IS NOT NULL), cents/' job.sql
    expect 1 test "${quick[@]}"
    holds '.findings[0].result == "facts"'
}

test_a_wrong_surrogate_has_a_suspect() {
    write_star
    sed -i 's/SELECT id, sk, cents/SELECT id, coalesce(sk, 0), cents/' job.sql
    expect 1 test "${quick[@]}"
    holds '.findings[0].suspect.line == 4'
    # Now the surrogate is the key of the wrong row.
    write_star
    sed -i 's/totals (shop TEXT/totals (sk INT/' schema.sql
    sed -i 's/SELECT shop, sum(cents) FROM facts.*/SELECT sk, sum(cents) + (sk IS NOT NULL) FROM facts GROUP BY sk;/' job.sql
    lines totals.sql "SELECT sk, sum(cents) AS cents FROM ($(cat facts.sql)) GROUP BY sk"
    sed -i 's/totals: {key: \[shop\]/totals: {key: [sk], through: {sk: shops}/' lockstep.yml
    expect 1 test "${quick[@]}"
    holds '.findings[0] | .result == "totals" and .suspect.line == 6'
}

test_a_number_that_names_other_rows_on_each_side_is_wrong() {
    write_star
    lines sales.csv id,shop,cents 1,a,4 2,b,5 3,c,9 4,d,1
    sed -i 's/sk INTEGER PRIMARY KEY AUTOINCREMENT/sk INT/' schema.sql
    sed -i "s/(shop) SELECT DISTINCT shop/SELECT DISTINCT shop < 'c', shop/; s/SELECT id, sk,/SELECT id, 1,/" job.sql
    lines shops.sql "SELECT DISTINCT shop >= 'c' AS sk, shop FROM sales"
    lines facts.sql 'SELECT id, 1 AS sk, cents FROM sales'
    sed -i '/^  totals/d' lockstep.yml
    lines steps.yml 'steps: [run]'
    expect 1 test steps.yml
    mentions out 'in facts ('
}

test_the_key_that_a_surrogate_names_is_read_as_its_type() {
    write_star
    sed -i 's/shop TEXT, cents INT NOT/shop INT, cents INT NOT/' schema.sql
    lines sales.csv id,shop,cents 1,1,4 2,2,5 3,,9
    sed -i "s/SELECT DISTINCT shop/SELECT DISTINCT printf('%03d', shop)/" job.sql
    sed -i '/^  totals/d; s/surrogate: sk,/& types: {shop: number},/' lockstep.yml
    expect 0 test "${quick[@]}"
}

test_a_view_comes_after_its_tables() {
    write_star
    sed -i 's/CREATE TABLE totals.*/CREATE VIEW totals AS SELECT shop, sum(cents) AS cents FROM facts JOIN shops USING (sk) GROUP BY shop;/' schema.sql
    sed -i '/totals/d; s/SELECT id, sk, cents/SELECT id, sk, cents + 1/' job.sql
    expect 1 test "${quick[@]}"
    holds '.results == ["shops", "facts", "totals"] and .findings[0].result == "facts"'
}

test_a_foreign_key_to_a_surrogate_implies_through() {
    write_star
    sed -i 's/through: {sk: shops}, //' lockstep.yml
    expect 1 test "${quick[@]}"
    sed -i 's/sk INT,/sk INT REFERENCES shops,/' schema.sql
    sed -i '1i DELETE FROM facts;' job.sql
    expect 0 test "${quick[@]}"
}

test_rows_that_where_leaves_out_can_still_be_referred_to() {
    write_star
    sed -i "s/surrogate: sk,/& where: \"shop <> 'west'\",/" lockstep.yml
    expect 0 test "${quick[@]}"
}

test_each_result_has_its_own_checks_and_rules() {
    write_star
    sed -i 's/sum(cents)/sum(cents) + 1/' job.sql
    sed -i 's/key: \[shop\], rebuild: totals.sql/&, tolerance: {cents: 1}/' lockstep.yml
    expect 0 test "${quick[@]}"
    sed -i 's/rebuild: facts.sql/&, checks: [{not_null: sk}]/' lockstep.yml
    expect 1 test "${quick[@]}"
    holds '.findings[0] | .cause == "check fails" and .result == "facts"'
}

test_a_rebuild_that_reads_any_result_is_refused() {
    write_star
    lines totals.sql 'SELECT shop, sum(cents) AS cents FROM facts JOIN shops USING (sk) GROUP BY shop'
    expect 2 test "${quick[@]}"
    mentions err "reads one of the job's results"
    echo 'rebuild: {trusts: [facts, shops]}' >>lockstep.yml
    expect 2 test "${quick[@]}"
    write_star
    sed -i 's/, rebuild: totals.sql//' lockstep.yml
    expect 2 test "${quick[@]}"
}

test_a_result_that_nothing_moves_is_named() {
    write_star
    echo "CREATE TABLE rates (rate INT); INSERT INTO rates VALUES (19); CREATE TABLE refunds (id INT);" >>schema.sql
    echo '  rates: {rebuild: SELECT 19 AS rate}' >>lockstep.yml
    expect 0 test "${quick[@]}"
    holds '.unchanged == ["rates"]'
    echo '  refunds: {rebuild: SELECT id FROM sales WHERE false}' >>lockstep.yml
    expect 3 test "${quick[@]}"
    holds '.doubts[0] | test("refunds never had a row")'
}

test_a_mistake_in_results_is_pointed_at() {
    local edit words
    while IFS='|' read -r edit words; do
        write_star
        sed -i "$edit" lockstep.yml
        expect 2 test "${quick[@]}"
        mentions err "$words"
    done <<'END'
s/{sk: shops}/{sk: shop}/|shops
s/surrogate: sk, //|has no surrogate
s/key: \[shop\], surrogate/key: [sk], surrogate/|no key apart from it
s/surrogate: sk,/& after: [totals],/; s/rebuild: totals.sql/&, after: [shops]/|both before and after
s/^name: star/key: [id]/|has no key of its own
s/{run: job.sql}/{run: job.sql, result: facts}/|has no incremental.result
s/{sk: shops}/{shop_sk: shops}/|no column named shop_sk
s/rebuild: [a-z]*.sql/&, at_rest: fixed/|every result is at_rest
s/rebuild: totals.sql/&, kye: [shop]/|kye
END
}

# write_numbered REBUILD_STATEMENT...: the rebuild makes its table on PostgreSQL, and `n` counts from 1 on each side.
write_numbered() {
    lines schema.sql 'CREATE TABLE items (id int PRIMARY KEY, grams int NOT NULL);' 'CREATE TABLE copy (id int, grams int, n bigint);' \
        'CREATE SEQUENCE numbers;'
    lines job.sql 'DELETE FROM copy; INSERT INTO copy SELECT *, row_number() OVER (ORDER BY id) FROM items;'
    lines rebuild.sql "$@"
    lines lockstep.yml 'sandbox: postgres' 'setup: schema.sql' 'incremental: {run: job.sql}' 'rebuild: {run: rebuild.sql}' \
        'results: {copy: {key: [id], rebuild: fresh}}' 'sources: {items: {delivery: in_place}}'
    lines steps.yml 'steps: [run, insert, run, correct, run, replay, run]'
}

this_test slow
test_a_rebuild_is_rolled_back_only_where_that_changes_nothing() {
    write_numbered 'BEGIN;' 'CREATE TABLE fresh AS SELECT *, row_number() OVER (ORDER BY id) AS n FROM items;' 'COMMIT;'
    expect 0 test steps.yml
    sed -i 's/FROM items/& WHERE (SELECT count(*) FROM items) < 8/' job.sql
    expect 1 test steps.yml
    # A sequence would count on from one rolled-back run to the next, here only once the seed has grown.
    write_numbered "CREATE TABLE fresh AS SELECT *, CASE WHEN count(*) OVER () < 8 THEN row_number() OVER (ORDER BY id) ELSE nextval('numbers') END AS n" \
        'FROM (SELECT * FROM items ORDER BY id) sorted;'
    expect 0 test steps.yml
    write_numbered 'CREATE TABLE fresh AS SELECT *, row_number() OVER (ORDER BY id) AS n FROM items;' 'VACUUM fresh;'
    expect 0 test steps.yml
}

test_a_surrogate_names_the_same_row_by_a_date_as_by_its_midnight() {
    lines schema.sql 'CREATE TABLE sales (id int PRIMARY KEY, day date NOT NULL);' 'CREATE TABLE days (sk serial, day date);' \
        'CREATE TABLE facts (id int, sk numeric(9, 2));'
    lines job.sql 'TRUNCATE days, facts; INSERT INTO days (day) SELECT DISTINCT day FROM sales;' \
        'INSERT INTO facts SELECT id, sk FROM sales JOIN days USING (day);'
    lines lockstep.yml 'sandbox: postgres' 'setup: schema.sql' 'incremental: {run: job.sql}' 'sources: {sales: {delivery: in_place}}' 'results:' \
        '  days: {key: [day], surrogate: sk, rebuild: "SELECT min(id) AS sk, day::timestamp FROM sales GROUP BY day"}' \
        '  facts: {key: [id], through: {sk: days}, rebuild: "SELECT id, min(id) OVER (PARTITION BY day) AS sk FROM sales"}'
    lines steps.yml 'steps: [run, insert, run]'
    expect 0 test steps.yml
}

fingerprint() {
    lockstep gate --format json "$@" | jq -r .fingerprint || true
}

test_the_fingerprint_covers_each_result_and_not_their_order() {
    write_star
    local before edit
    before=$(fingerprint)
    [[ $before =~ ^[0-9a-f]+$ ]] || fail "no fingerprint: $before"
    sed -i "/^  totals/{h;d}; \$G; 1i owner: finance" lockstep.yml
    [[ $(fingerprint) == "$before" ]] || fail "the order or the owner changed it"
    cp lockstep.yml whole.yml
    for edit in '/^  totals/d' 's/through: {sk: shops}/ignore: [sk]/' 's/rebuild: totals.sql/&, where: cents > 1/'; do
        sed "$edit" whole.yml >lockstep.yml
        [[ $(fingerprint) != "$before" ]] || fail "this kept it: $edit"
    done
    cp whole.yml lockstep.yml
    echo 'HAVING true' >>facts.sql
    [[ $(fingerprint) != "$before" ]] || fail "a rebuild's query is not in it"
}

test_an_included_file_gives_keys_and_its_paths_start_from_it() {
    write_star
    local before
    before=$(fingerprint)
    mkdir -p team/star
    mv schema.sql sales.csv team
    mv ./*.sql team/star
    lines team/shop.yml 'sandbox: postgres' 'setup: schema.sql' 'incremental: {run: job.sql}' 'sources: {sales: {delivery: append, seed: sales.csv}}'
    lines team/sandbox.yml 'sandbox: sqlite'
    sed '/^sandbox/d; /^setup/d; /^incremental/d; s/, seed: sales.csv//; 1i include: [../shop.yml, ../sandbox.yml]' lockstep.yml >team/star/lockstep.yml
    expect 0 test -f team/star "${quick[@]}"
    holds '.hazards.correct.status == "pass"'
    [[ $(fingerprint -f team/star) == "$before" ]] || fail "the same project has another fingerprint"
    (cd team/star && expect 0 test "${quick[@]}")

    echo 'never: [lat]' >>team/shop.yml
    expect 2 test -f team/star
    mentions err 'shop.yml, line 5'
    echo 'include: star/lockstep.yml' >team/shop.yml
    expect 2 test -f team/star
    mentions err 'without end'
    rm team/shop.yml
    expect 2 test -f team/star
    mentions err 'shop.yml to include'
}

main "$@"
