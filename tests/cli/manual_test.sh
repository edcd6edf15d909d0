#!/usr/bin/env bash
# Runs the commands that the manual and the help show, on a shop that has all they name, and pins how each exits.
# shellcheck source=tests/support/live.sh
source "$(dirname "$0")/../support/live.sh"
all_tests unsanitized

use_shop() {
    use_ledger_of_sales postgres
    live 'ALTER TABLE revenue RENAME TO monthly_revenue; CREATE TABLE orders (id int); CREATE TABLE orders_full (id int);'
    sed -i -E 's/\brevenue\b/monthly_revenue/g' ./*.sql lockstep.yml
    sed -i 's/^sandbox: .*/sandbox: sqlite/' lockstep.yml
    sed -i 's/bigint GENERATED ALWAYS AS IDENTITY/INTEGER PRIMARY KEY/' schema.sql
    echo 'checks: [{not_null: region}]' >>lockstep.yml
    send "(1, 1, 1, 1, 'north', '2025-03-04', 100)"
    live <job.sql
    live "CREATE PROCEDURE nightly() LANGUAGE sql AS 'INSERT INTO orders SELECT sale_id FROM sales'"
    mkdir revenue orders records models
    cp ./*.sql lockstep.yml revenue
    cp ./*.sql orders
    sed 's/^name: .*/name: orders/' lockstep.yml >orders/lockstep.yml
    lines incremental.csv order_id,cents 1,100 1,100
    lines rebuild.csv order_id,cents 1,100
    lines export.csv region,mean north,0.3
    gzip -k export.csv
    mkdir totals full
    cp export.csv totals
    cp export.csv.gz full
    sed 's/\bsales (/sale_changes (/' schema.sql | sqlite3 shop.db
    sqlite3 shop.db "CREATE TABLE totals AS SELECT 'north' AS region, 0.1 + 0.2 AS mean"
    lines merge.sql 'MERGE INTO order_facts t USING staged s ON t.id = s.id WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.order_date);'
    lines models/ids.sql "SELECT id FROM {{ ref('orders') }}"
    lines nightly.sql 'INSERT INTO orders VALUES (1);'
    lines jobs.csv job,total_bytes_billed nightly,100
}

# run_shown STATUSES: runs the commands on standard input against this test's servers, each for one round,
# and a test without its guided search.
run_shown() {
    local command status statuses=()
    while read -r command; do
        command=$(sed -E "s|postgresql://[a-z]+/shop|\"\$pg\"|g; s|trino://[^ ]+|\"\$trino\"|; s| --every [^ ]+||; s| /data| data|g" <<<"$command")
        [[ $command != *://* ]] || fail "this names a server that the test does not have: $command"
        [[ $command != 'lockstep init'* ]] || command="cd \$(mktemp -d new-XXXX) && cp ../shop.db . && $command"
        command=${command/#lockstep test/lockstep test ${unguided[*]}}
        status=0
        bash -c "$command" >out 2>err </dev/null || status=$?
        ((status != 2)) || fail "this is an error: $command"
        statuses+=("$status")
    done
    [[ ${statuses[*]} == "$1" ]] || fail "the commands exited ${statuses[*]}, not $1"
}

# page FILE STATUSES: a line with an ellipsis is a synopsis, and dbt_test.sh runs those that need dbt.
page() {
    awk '/^```/ { code = !code } code && /^lockstep / && !/…|--dbt/' "$root/$1" | run_shown "$2"
}

this_test slow
test_the_readme_and_the_guides() {
    use_shop
    page README.md '1 0'
    page docs/test.md '0 0'
    page docs/init.md '0 0'
    page docs/shadow.md '0 0 3 0'
    page docs/explain.md '0 0 1'
    page docs/diff.md '1 0 0'
    page docs/check.md '0 0 0'
    page docs/lint.md '0 0 0'
    page docs/cost.md 0
    page docs/scheduling.md 0
    page docs/status.md '3 3 3 0'
}

this_test needs:trino needs:duckdb
test_the_pages_on_trino_and_duckdb() {
    use_shop
    duckdb shop.duckdb -c "CREATE TABLE totals AS FROM 'export.csv'; COPY totals TO 'totals.parquet'; COPY totals TO 'totals.jsonl'"
    page docs/files.md '0 0'
    new_trino
    on_trino 'CREATE TABLE orders (id int);
        CREATE TABLE revenue AS SELECT '\''north'\'' AS region, '\''2025-03'\'' AS month, 100 AS cents, 1 AS sales'
    lines rebuild.sql 'SELECT * FROM revenue UNION ALL SELECT * FROM revenue'
    page docs/connectors.md '0 0 1'
}

this_test slow
test_each_help_opens_with_examples_that_run() {
    local each
    use_shop
    for each in 'diff:1 0 0' 'test:0 0' 'shadow:0 0 0' 'gate:3 3' 'status:3 3' 'history:0 0' 'explain:0 0' 'check:0 0 0' 'cost:0 0 0' 'lint:0 0 0' \
        'init:0 0' 'demo:0'; do
        expect 0 "${each%:*}" --help
        sed -n '1{/^Examples:$/!q; d}; /^$/q; s/^  //p' out >examples
        run_shown "${each#*:}" <examples
    done
}

test_links_lead_somewhere() {
    local file link target count=0
    for file in "$root"/README.md "$root"/docs/*.md; do
        while read -r link; do
            target=$(dirname "$file")/${link%#*}
            [[ $link != \#* ]] || target=$file
            [[ -f $target ]] || fail "${file##*/} links to $link, which is no file"
            [[ $link != *\#* ]] || sed -nE 's/^#+ //p' "$target" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-' | grep -x -- "${link#*#}" >/dev/null ||
                fail "${file##*/} links to $link, which is no heading"
            count=$((count + 1))
        done < <(sed 's/](/\n@@/g' "$file" | sed -nE 's/^@@([^):]+)\).*/\1/p')
    done
    ((count > 20)) || fail "only $count links were found"
}

main "$@"
