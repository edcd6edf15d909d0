#!/usr/bin/env bash
# lockstep lint: its rules, the SQL that it takes, and its formats.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

fixtures=$root/tests/fixtures/lint

# found RULE:LINE...: exactly these are in `out`.
found() {
    holds "[.findings[] | \"\(.rule):\(.line)\"] | join(\" \") == \"$*\""
}

test_models_get_these_findings_and_no_made_up_name() {
    local wanted settings sql count=0
    mkdir models
    while IFS='|' read -r wanted settings sql; do
        count=$((count + 1))
        sql=${sql//«/'{% if is_incremental() %}'}
        sql=${sql//»/'{% endif %}'}
        lines "models/$count.sql" "{{ config(materialized='incremental', $settings) }}" "${sql//NEWEST/'(select max(updated_at) from {{ this }})'}"
        echo "$count:${wanted% }"
    done < <(grep -v '^#' "$fixtures/models.txt") >labels
    expect 1 lint models --format json
    jq -r --argjson count "$count" '. as $all | range(1; $count + 1) | "models/\(.).sql" as $file | "\(.):" + ([
        ($all.findings[] | select(.file == $file) | .rule + (if .hazard then "!" else "" end)),
        ($all.not_analysed[] | select(.file == $file) | "unread")] | unique | join(" "))' out >got
    diff labels got >err || fail "some models went wrong"
    ! grep -E 'lockstep_|subquery_' out >err || fail "a message has a made-up name"
}

test_a_microbatch_model_gets_a_note_on_its_lookback() {
    local settings="materialized='incremental', incremental_strategy='microbatch', event_time='at', batch_size='hour'"
    lines none.sql "{{ config($settings, lookback=0) }} select * from {{ ref('visits') }}"
    lines some.sql "{{ config($settings, lookback=3) }} select * from {{ ref('visits') }}"
    expect 0 lint none.sql some.sql
    mentions out 'none.sql:1: with no lookback' 'one hour late is lost' 'some.sql:1: ' 'more than 3 hours late'
}

test_a_dbt_project_gives_macros_variables_and_settings() {
    mkdir -p models/marts macros dbt_packages/kit/macros target
    lines dbt_project.yml 'name: shop' 'vars: {clock: sold_on}' 'models: {shop: {+materialized: incremental, marts: {+unique_key: id}}}'
    lines dbt_packages/kit/dbt_project.yml 'name: kit'
    lines dbt_packages/kit/macros/newest.sql '{% macro newest(of) %}{{ return(adapter.dispatch("newest", "kit")(of)) }}{% endmacro %}' \
        "{% macro default__newest(of) %}(select coalesce(max({{ of }}), '1900-01-01') from {{ this }}){% endmacro %}"
    lines macros/fresh.sql '{% macro fresh(column=var("clock")) -%}' '{% if is_incremental() %}' \
        'where {{ column }} >= {{ kit.newest(column) }}' '{% endif %}' '{%- endmacro %}'
    lines target/copy.sql 'nonsense'
    lines models/marts/late.sql 'select {% for c in ["id", "sold_on"] %}' '{{ c }}{{ "," if not loop.last }}' '{% endfor %}' \
        "from {{ ref('sales') }}" '{{ fresh() }}'
    lines models/twice.sql "select * from {{ ref('sales') }}" "{{ fresh('loaded_at') }}"
    cp models/twice.sql models/marts/keyed.sql
    cp models/twice.sql models/described.sql
    lines models/models.yml 'models: [{name: described, config: {unique_key: id}}]'
    expect 1 lint . --format json
    found event-time-watermark:5 append-overlap:2
    holds '.not_analysed == [] and .statements == 4 and .findings[1].file == "models/twice.sql"'
}

# manifest COMPILED: dbt has compiled models/sales.sql to that.
manifest() {
    jq -n --rawfile raw models/sales.sql --arg compiled "$1" '{metadata: {project_name: "shop", adapter_type: "snowflake",
        dbt_schema_version: "https://schemas.getdbt.com/dbt/manifest/v12.json"}, sources: {}, macros: {}, nodes: {"model.shop.sales": {
        unique_id: "model.shop.sales", resource_type: "model", name: "sales", alias: "sold", package_name: "shop", database: "db",
        schema: "marts", original_file_path: "models/sales.sql", raw_code: $raw, compiled_code: $compiled,
        config: {materialized: "incremental", unique_key: "id", enabled: true}}}}' >target/manifest.json
}

test_compiled_sql_is_read_only_if_it_is_current_and_incremental() {
    local query=$'\n\n\nselect id, v:a.b as b, sold_on\nfrom db.raw.sales\n'
    mkdir models target
    lines dbt_project.yml 'name: shop'
    lines models/sales.sql 'select id, v:a.b as b, sold_on' "from {{ source('raw', 'sales') }}" '{% if is_incremental() %}' \
        "where {{ kit.fresh('sold_on') }}" '{% endif %}'
    expect 3 lint models
    manifest "$query"'where sold_on >= (select max(sold_on) from "db"."marts"."sold")'
    expect 1 lint models --format json
    found event-time-watermark:4
    holds '.not_analysed == []'
    echo 'order by 1' >>models/sales.sql
    expect 3 lint models
    mentions out 'has changed since' 'kit.fresh'
    manifest "$query order by 1"
    expect 3 lint models
    mentions out 'for a first build' 'kit.fresh'
    echo '{' >target/manifest.json
    expect 3 lint models
    mentions out 'manifest is not used'
}

test_a_template_that_never_ends_is_not_analysed() {
    local template
    for template in '{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}' '{% for i in range(999999999) %}{% endfor %}' \
        '{% set l = [] %}{% do l.append(l) %}{{ l }}' '{% if true %}' '{{ 1'; do
        expect 3 lint - <<<"select 1 $template"
    done
}

this_test sanitized
test_each_rule_fires_on_its_kind_of_fault_and_no_other() {
    local wanted sql got
    local clauses='WHEN MATCHED AND t.total IS DISTINCT FROM s.total THEN UPDATE SET day = s.day, total = s.total
        WHEN NOT MATCHED THEN INSERT (id, day, total) VALUES (s.id, s.day, s.total)'
    while IFS='|' read -r wanted sql; do
        lockstep lint - --schema "$fixtures/schema.sql" --format json <<<"${sql/…/$clauses}" >out || true
        got=$(jq -r '[(.findings[] | .rule + (if .hazard then "!" else "" end)), .not_analysed[].reason] | unique | join(" ")' out)
        [[ $got == "${wanted% }" ]] || echo "wanted '$wanted', got '$got':$sql" >>err
    done < <(grep -v '^#' "$fixtures/cases.txt")
    : >out
    [[ ! -s err ]] || fail "some cases went wrong"
}

test_no_sound_example_has_an_error() {
    local job
    for job in "$examples"/*/jobs/sound*.sql "$examples/dbt-daily-sales/models/daily_sales.sql"; do
        JOB=$job lockstep lint "${job%/*/*}" --format json >out || true
        holds '(.verdict == "pass" or .verdict == "inconclusive") and all(.findings[]; .severity == "warning")'
    done
}

test_faulty_examples_name_the_rule_and_the_hazard() {
    local example job rule line hazard
    while read -r example job rule line hazard; do
        JOB=jobs/$job.sql MODEL=$job expect 1 lint "$examples/$example" --format json
        holds "[.findings[] | select(.severity == \"error\") | [.rule, .line, .hazard]] == [[\"$rule\", $line, \"$hazard\"]]"
    done <<'END'
orders bug-partition-in-match partition-in-match 5 move
orders bug-seven-day-window target-window 5 correct
events bug-event-time-watermark event-time-watermark 5 late
events bug-left-join-null nullable-match 7 null
events bug-not-in-null not-in 7 null
lookback bug-one-day-short event-time-watermark 7 late
revenue bug-half-applied additive-no-transaction 2 crash
running-balance bug-half-applied additive-no-transaction 6 crash
usage-command bug-position-saved-later additive-no-transaction 3 crash
dbt-daily-sales bug_event_time_watermark event-time-watermark 7 late
dbt-daily-sales bug_null_key nullable-match 2 null
END
}

test_the_remedy_for_a_merge_lints_clean_and_passes_the_test() {
    use_example orders
    expect 1 lint --strict
    expect 0 lint --format json
    found merge-no-partition:5 noop-update:7
    local guard
    guard=$(jq -r '.findings[1].rewrite' out)
    jq -r '.findings[0].rewrite' out | sed "s/WHEN MATCHED/$guard/" >remedy.sql
    JOB=remedy.sql expect 0 lint --strict
    unset TMPDIR
    JOB=remedy.sql expect 0 test --histories 25 --jobs 1
}

test_rebuild_queries_are_classed() {
    local class query
    while read -r class query; do
        expect 0 lint - --format json <<<"$query"
        holds ".rebuild | .class == \"$class\" and .keep != \"\""
    done <<'END'
cheap SELECT a, sum(b), count(*) FROM t WHERE c GROUP BY a UNION ALL SELECT 1, 2, 3 FROM u
middle SELECT sum(b) FROM t JOIN u USING (a)
expensive SELECT count(DISTINCT b) FROM t, u
expensive SELECT * FROM t ORDER BY a LIMIT 3
expensive SELECT * FROM `t` QUALIFY row_number() OVER (PARTITION BY a ORDER BY b) = 1
expensive SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY a) FROM t
END
    holds '.rebuild.keep == "every value"'
    expect 0 lint "$examples/latest-status" --format json
    holds '.rebuild.parts[0].operation == "latest per key"'
}

test_lines_survive_jinja_and_every_branch_is_read() {
    cat >visits.sql <<'END'
{{ config(
    materialized='incremental', unique_key='id', partition_by={'field': 'day'},
    incremental_predicates=["DBT_INTERNAL_DEST.day > dateadd(day, -7, current_date)"]) }}
{# a comment
   of two lines #}
select * from {{
    ref('raw_visits') }}
{% if target.name == 'dev' %} where true
{% elif is_incremental() %}
where event_time > (select max(event_time) from {{ this }})
{% endif %}
END
    expect 1 lint visits.sql --format json
    found target-window:1 event-time-watermark:10
    tr '\n' '\r' <visits.sql >returns.sql
    expect 1 lint returns.sql --format json
    found target-window:1 event-time-watermark:10
    lines macro.sql 'select * from t' 'where {{ new_rows() }}'
    expect 3 lint macro.sql --format json
    holds '.not_analysed[0].line == 2'
}

test_a_comment_silences_one_rule_on_one_statement() {
    local test='a NOT IN (SELECT b FROM u)'
    lines job.sql '-- lockstep: ignore not-in' "UPDATE t SET c = 1 WHERE $test;" \
        "DELETE FROM t WHERE $test; -- lockstep: ignore not-in" "DELETE FROM t WHERE $test AND c = 'lockstep: ignore not-in';"
    expect 0 lint job.sql --format json
    found noop-update:2 not-in:4
    holds '.silenced | length == 2'
}

this_test sanitized
test_what_cannot_be_read_is_never_clean() {
    local sql i
    for sql in 'INSERT OR REPLACE INTO t VALUES (1)' 'DELETE FROM t WHERE a IN touched' 'CALL refresh()' \
        "SELECT $(printf '(%.0s' {1..20000})1" "SELECT 1$(printf '+1%.0s' {1..100000})"; do
        lines job.sql 'SELECT 1;' "$sql"
        expect 3 lint job.sql --format json
        holds '.verdict == "inconclusive" and [.not_analysed[].line] == [2]'
    done
    {
        echo 'WITH c0 AS (SELECT a FROM t)'
        for i in {1..40}; do
            echo ", c$i AS (SELECT x.a + y.a AS a FROM c$((i - 1)) x, c$((i - 1)) y)"
        done
        echo 'SELECT 1 FROM c40 WHERE a NOT IN (SELECT 1)'
    } >job.sql
    expect 3 lint job.sql
    mentions out "too many queries"
    expect 2 lint absent.sql
    expect 2 lint job.sql --partition day
    mentions err order_facts=order_date
}

test_formats_keep_text_as_text() {
    lines 'a,b c.sql' 'UPDATE "<b>' '::error::x" SET c = 1;' 'nonsense'
    expect 3 lint 'a,b c.sql' --format github
    mentions out '::warning file=a%2Cb c.sql,line=1,title=noop-update::' 'line=3,title=not-analysed::'
    (($(wc -l <out) == 2)) || fail "a name broke out of its annotation"
    expect 3 lint 'a,b c.sql' --format sarif
    holds '.runs[0].results[0] | .ruleId == "noop-update" and .locations[0].physicalLocation ==
        {artifactLocation: {uri: "a%2Cb%20c.sql"}, region: {startLine: 1}}'
    expect 3 lint 'a,b c.sql' --format html
    mentions out '&lt;b&gt;'
    expect 3 lint 'a,b c.sql' --format junit
    xmllint --noout out
    expect 2 lint absent.sql --format sarif
    holds '.runs[0] | .invocations[0].executionSuccessful == false and .results == null'
    expect 2 gate --format sarif
    mentions err "junit or html"
}

# annotates PATH ARGUMENT...: both formats give that path.
annotates() {
    expect 0 lint "${@:2}" --format github
    mentions out "::warning file=$1,"
    expect 0 lint "${@:2}" --format sarif
    holds ".runs[0].results[0].locations[0].physicalLocation.artifactLocation.uri == \"$1\""
}

test_annotations_give_paths_from_the_root_of_the_repository() {
    local top=$PWD
    unset GITHUB_WORKSPACE
    mkdir -p shop/jobs/daily shop/docs
    lines shop/jobs/daily/job.sql 'DELETE FROM totals WHERE id NOT IN (SELECT id FROM orders);'
    lines shop/jobs/daily/lockstep.yml 'incremental: {run: job.sql, result: totals}' 'rebuild: {result: orders}'
    cd shop/jobs/daily
    annotates job.sql job.sql
    GITHUB_WORKSPACE=$top/shop annotates jobs/daily/job.sql job.sql
    git init -q "$top/shop"
    annotates jobs/daily/job.sql
    annotates jobs/daily/job.sql "$PWD/job.sql"
    GITHUB_WORKSPACE=$top annotates jobs/daily/job.sql ./job.sql
    expect 0 lint job.sql --format json
    holds '.findings[0].file == "job.sql"'
    cd ../../docs
    annotates jobs/daily/job.sql -f ../jobs/daily
    git init -q ../jobs # as a submodule would be
    GITHUB_WORKSPACE=$top/shop annotates jobs/daily/job.sql ../jobs
}

test_an_old_parser_gives_no_verdict() {
    lines job.sql 'SELECT 1;'
    disguised PARSER_VERSION=130008
    expect 2 lint job.sql
    mentions err "libpg_query 15 or later"
    disguised PARSER_VERSION=150000
    expect 0 lint job.sql
}

test_the_schema_says_what_can_be_null() {
    local each
    lines job.sql 'INSERT INTO kept SELECT k FROM kept WHERE k NOT IN (SELECT k FROM t);'
    for each in '1|CREATE TABLE t (k int)' '0|CREATE TABLE t (k int CHECK (k > 0 AND k IS NOT NULL))' '0|CREATE TABLE t (k serial)' \
        '0|CREATE TABLE t (LIKE kept)' '0|CREATE TABLE t () INHERITS (kept)' '0|CREATE TABLE t (k int); ALTER TABLE t ALTER k SET NOT NULL' \
        '0|CREATE TABLE t (k int); ALTER TABLE t ADD PRIMARY KEY (k)' '1|CREATE TABLE t (k int NOT NULL); ALTER TABLE t ALTER k DROP NOT NULL' \
        '1|CREATE TABLE t (k int NOT NULL); ALTER TABLE t DROP k, ADD k int'; do
        lines schema.sql "CREATE TABLE kept (k int NOT NULL); ${each#*|};"
        expect "${each%%|*}" lint job.sql --schema schema.sql
    done
}

test_a_project_file_of_either_name_gives_its_schema() {
    local name
    lines schema.sql 'CREATE TABLE kept (k int); CREATE TABLE arrived (k int);'
    lines job.sql 'INSERT INTO kept SELECT k FROM arrived WHERE k NOT IN (SELECT k FROM kept);'
    for name in lockstep.yml lockstep.yaml; do
        lines "$name" 'setup: schema.sql' 'incremental: {run: job.sql, result: kept}' 'rebuild: {result: arrived}'
        expect 1 lint job.sql
        expect 1 lint . --format json
        holds '.files == ["job.sql"]'
        rm "$name"
    done
}

# routine HEAD LINE...: a schema file whose routine has its first line of body on line 6.
routine() {
    lines schema.sql 'CREATE TABLE sales (id int PRIMARY KEY, sold_on date NOT NULL, cents int NOT NULL, loaded_at timestamptz NOT NULL);' \
        'CREATE TABLE totals (day date PRIMARY KEY, cents bigint NOT NULL); CREATE TABLE progress (upto date, stamp timestamptz);' \
        "CREATE FUNCTION newest() RETURNS date LANGUAGE sql AS 'SELECT max(day) FROM totals';" \
        "CREATE PROCEDURE inner_load(since date) LANGUAGE sql BEGIN ATOMIC INSERT INTO totals SELECT sold_on, cents FROM sales WHERE sold_on > since; END;" \
        "CREATE $1 LANGUAGE plpgsql AS \$body\$" "${@:2}" "\$body\$;"
}

test_a_watermark_is_followed_through_a_routines_variables() {
    local line body load='INSERT INTO totals SELECT sold_on, cents FROM sales WHERE sold_on >'
    lines job.sql '-- The job.' 'CALL nightly();'
    while IFS='|' read -r line body; do
        IFS='~' read -ra body <<<"${body//…/$load}"
        routine 'PROCEDURE nightly()' "${body[@]}"
        expect 1 lint job.sql --schema schema.sql --format json
        found "event-time-watermark:$line"
        holds '.findings[0].file == "schema.sql" and .not_analysed == [] and .files == ["job.sql", "schema.sql"]'
    done <<'END'
8|DECLARE w date := (SELECT max(day) FROM totals);~BEGIN~… w;~END
9|DECLARE w date; n int;~BEGIN SELECT count(*), max(day)~INTO STRICT n, w FROM totals;~… w; END
9|<<top>> DECLARE w date; BEGIN~SELECT max(day) FROM totals INTO w;~IF w IS NULL THEN w := '1900-01-01'; ELSE RAISE NOTICE 'from %', w; END IF;~… w;~EXCEPTION WHEN others THEN RAISE; END top
7|DECLARE r record; BEGIN FOR r IN SELECT 1 AS n, max(day) AS upto FROM totals LOOP~… r.upto;~END LOOP; END
7|DECLARE was progress := (SELECT progress FROM progress); BEGIN~… was.upto;~UPDATE progress SET upto = (SELECT max(sold_on) FROM sales); END
7|BEGIN CASE WHEN (SELECT CASE WHEN true THEN 1 END) = 1 THEN~… newest();~ELSE NULL; END CASE; END
4|DECLARE w date; BEGIN w = newest(); CALL inner_load(since => w); END
END
    routine 'PROCEDURE nightly()' "DECLARE w date := '2020-01-01'; BEGIN $load w; END"
    expect 0 lint job.sql --schema schema.sql
}

test_a_call_is_one_transaction_until_it_commits() {
    local add='UPDATE totals t SET cents = t.cents + s.cents FROM sales s WHERE s.sold_on = t.day AND s.loaded_at > (SELECT stamp FROM progress);'
    local save='UPDATE progress SET stamp = (SELECT max(loaded_at) FROM sales);'
    lines job.sql 'CALL nightly();'
    routine 'PROCEDURE nightly()' BEGIN "$add" "$save" END
    expect 0 lint job.sql --schema schema.sql
    routine 'PROCEDURE nightly()' BEGIN "$add" 'COMMIT;' "$save" END
    expect 1 lint job.sql --schema schema.sql --format json
    found additive-no-transaction:7
    expect 1 lint schema.sql --format json
    found additive-no-transaction:7
    lines job.sql 'CALL nightly(); -- lockstep: ignore additive-no-transaction'
    expect 0 lint job.sql --schema schema.sql
    routine 'FUNCTION add_up() RETURNS void' BEGIN "$add" 'PERFORM add_up() WHERE false;' END
    lines job.sql 'SELECT add_up();' "DO \$\$ BEGIN $save END \$\$;"
    expect 1 lint job.sql --schema schema.sql --format json
    found additive-no-transaction:7
}

test_a_routine_that_cannot_be_read_is_never_clean() {
    lines job.sql 'CALL nightly();'
    routine 'PROCEDURE nightly()' BEGIN "EXECUTE format('DELETE FROM %I', 'totals');" 'CALL elsewhere();' END
    expect 3 lint job.sql --schema schema.sql --format json
    holds '[.not_analysed[] | [.file, .line]] == [["schema.sql", 7], ["schema.sql", 8]]'
    sed -i 's/plpgsql/plpython3u/' schema.sql
    expect 3 lint job.sql --schema schema.sql
    lines job.sql 'SELECT unknown_job();'
    expect 3 lint job.sql --schema schema.sql
}

test_each_of_several_results_has_its_own_key_and_partition() {
    DATABASE_URL=unused expect 0 lint "$examples/warehouse" --format json
    holds '.not_analysed == [] and .statements >= 9 and .rebuild.class == "expensive" and (.rebuild.parts[0].file | endswith("procedures.sql"))'
    lines schema.sql 'CREATE TABLE s (id int PRIMARY KEY, day date NOT NULL); CREATE TABLE a (LIKE s); CREATE TABLE b (LIKE s);'
    for table in a b; do
        echo "MERGE INTO $table t USING s ON t.id = s.id AND t.day = s.day WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.day);"
    done >job.sql
    lines lockstep.yml 'version: 1' 'setup: schema.sql' 'incremental: {run: job.sql}' 'sources: {s: {delivery: in_place}}' 'results:' \
        '  a: {key: [id, day], partition: day, rebuild: "SELECT * FROM s"}' '  b: {key: [id], partition: day, rebuild: "SELECT id, max(day) FROM s GROUP BY 1"}'
    expect 1 lint --format json
    found partition-in-match:2
    holds '.rebuild.class == "expensive" and .rebuild.parts[0].line == 7'
}

main "$@"
