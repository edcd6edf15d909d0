#!/usr/bin/env bash
# dbt jobs, on real dbt where it is installed, with its adapters for DuckDB, PostgreSQL and Trino.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
all_tests needs:dbt very_slow unsanitized

# use_dbt EXAMPLE
use_dbt() {
    use_example "$1"
    unset TMPDIR
    # A profile that must not be used: it would fail.
    lines profiles.yml 'production: {target: live, outputs: {live: {type: absent}}}'
    export DBT_PROFILES_DIR=$PWD DBT_TARGET=live
}

test_a_sound_model_passes_and_its_folder_stays_clean() {
    use_dbt dbt-daily-sales
    expect 0 test --seed "${SEEDS:-1}" --format json
    holds '([.hazards | .late, .null, .replay, .crash | .status] | all(. == "pass")) and .dbt.warm and (has("results") | not)'
    [[ ! -e target && ! -e logs ]] || fail "dbt wrote into the project"
}

test_a_null_in_the_unique_key_is_caught() {
    use_dbt dbt-daily-sales
    MODEL=bug_null_key expect 1 test --seed "${SEEDS:-1}" --format json
    holds '.findings[0] | .cause == "double counting" and (.hazards | index("null")) and .file == "models/bug_null_key.sql"'
}

test_the_plain_program_gives_the_same_verdict() {
    use_dbt dbt-daily-sales
    lines late.yml 'steps: [run, {late: {by: 9d}}, run]'
    MODEL=bug_event_time_watermark expect 1 test late.yml --no-shrink
    sed -i 's|^    select:.*|&\n    warm: false|' lockstep.yml
    MODEL=bug_event_time_watermark expect 1 test late.yml --no-shrink --format json
    holds '.hazards.late.status == "fail" and (.dbt.warm | not)'
    mentions err "dbt is started afresh for each run"
}

test_variables_cannot_turn_a_run_into_a_rebuild() {
    use_dbt dbt-daily-sales
    lines late.yml 'steps: [run, {late: {by: 9d}}, run]'
    lines .env DBT_FULL_REFRESH=true DBT_ENGINE_FULL_REFRESH=true
    DBT_ENGINE_FULL_REFRESH=true DBT_ENGINE_EMPTY=true MODEL=bug_event_time_watermark expect 1 test late.yml --no-shrink
}

test_seeds_snapshots_and_microbatches_follow_the_clock() {
    use_dbt dbt-rentals
    lines days.yml 'steps: [run, {correct: {source: raw.bikes}}, {time: {for: 3d}}, {insert: {source: raw.rides, at: today}}, {crash: {after: 2}}, run]'
    expect 0 test days.yml --format json
    holds '.results == ["bike_history", "ride_facts", "bike_usage"] and .dbt.copied_snapshots == ["public_history.bike_history"]'
    holds '.hazards.time.status == "pass" and .hazards.crash.status == "pass"'
    FAULT=only_changed_bikes expect 1 test days.yml --no-shrink --format json
    holds '.findings[0] | .result == "bike_usage" and .file == "models/bike_usage.sql"'
    sed -i '/within:/d' lockstep.yml
    lines late.yml 'steps: [run, {late: {source: raw.rides, by: 5d}}, run]'
    expect 1 test late.yml --no-shrink --format json
    holds '.findings[0].result == "ride_facts"'
}

test_empty_batches_stay_apart_if_a_macro_names_their_bounds() {
    use_dbt dbt-rentals
    sed -i 's/+bike_usage/rides_by_day/' lockstep.yml
    mkdir macros
    lines macros/days.sql "{% macro batch_start() %}'{{ model.batch.event_time_start.date() }}'{% endmacro %}" \
        '{% macro batch_day() %}date {{ batch_start() }}{% endmacro %}'
    # An empty day has a row too. dbt lists no macro for the model, since none runs while it parses.
    lines models/rides_by_day.sql \
        "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day', batch_size='day'," \
        "          begin='$(date -u -d '4 days ago' +%F)') }}" \
        "select {% if execute %}{{ batch_day() }}{% endif %} as day, count(*) as rides from {{ source('fleet', 'rides') }}"
    lines days.yml 'steps: [run, {time: {for: 3d}}, run]'
    expect 0 test days.yml --no-shrink --format json
    holds '.dbt.warm and .hazards.time.status == "pass"'
}

test_a_snapshot_that_misses_a_change_or_overlaps_is_caught() {
    use_dbt dbt-rentals
    sed -i 's/+bike_usage/bike_history/' lockstep.yml
    lines change.yml 'steps: [run, {correct: {source: raw.bikes}}, run, {insert: {source: raw.bikes}}, run, {delete: {source: raw.bikes, row: same}}, run]'
    expect 0 test change.yml
    sed -i "s/updated_at='updated_at'/&, post_hook=\"update {{ this }} set dbt_valid_to = dbt_valid_to + interval '1 day'\"/" snapshots/bike_history.sql
    expect 1 test change.yml --no-shrink
    mentions out "versions do not overlap"
    sed -i "s/, post_hook=.*\"//; s/model, updated_at from/model, timestamp '2020-01-01' as updated_at from/" snapshots/bike_history.sql
    expect 1 test change.yml --no-shrink --format json
    holds '.findings[0].diff.columns.model.changed == 1'
}

test_a_job_that_writes_files_is_not_kept_warm() {
    use_dbt dbt-daily-sales
    sed -i "s/materialized='incremental'/&, post_hook=\"copy {{ this }} to 'sales.csv'\"/" models/daily_sales.sql
    lines once.yml 'steps: [run]'
    expect 0 test once.yml --sandbox duckdb --format json
    holds '(.dbt.warm | not) and .workspace_changes == ["sales.csv"]'
    [[ ! -e sales.csv ]] || fail "it wrote a real file"
}

test_init_writes_a_project_that_runs() {
    use_dbt dbt-rentals
    rm lockstep.yml schema.sql profiles.yml
    expect 0 init --dbt bike_usage
    lines change.yml 'steps: [run, {correct: {source: raw.bikes}}, run]'
    expect 0 test change.yml
}

this_test needs:trino
test_an_own_target_on_trino_keeps_to_the_scratch_schemas() {
    use_dbt dbt-daily-sales
    new_trino
    lines profiles.yml "production: {outputs: {live: {type: trino, host: 127.0.0.1, port: ${TEST_TRINO_URL##*:}, user: tester, database: iceberg, schema: prod}}}"
    lines schema.sql 'CREATE TABLE orders (order_id bigint NOT NULL, ordered_on date NOT NULL, coupon varchar, total decimal(10, 2), updated_at timestamp(6));'
    sed -i "s|^sandbox: .*|sandbox: $TEST_TRINO_URL/iceberg\nsandbox_schema: d$$|; s/raw.orders/orders/; s/^    select:.*/&\n    target: live/" lockstep.yml
    sed -i "s/'-infinity'/date '1970-01-01'/; s/now()/localtimestamp(6)/; s/materialized='incremental'/&, schema='marts'/" models/*.sql
    lines late.yml 'steps: [run, {late: {by: 9d}}, run]'
    expect 2 test late.yml
    mentions err "the source orders is raw.orders, which is not in this test's scratch schemas"
    sed -i "s/schema: raw/schema: \"{{ env_var('LOCKSTEP_SCHEMA', 'raw') }}\"/" models/sources.yml
    MODEL=bug_event_time_watermark expect 1 test late.yml --no-shrink --format json
    holds '.findings[0].diff.keys.missing == 1 and .dbt.warm'
    echo "on-run-end: ['select 1']" >>dbt_project.yml
    expect 2 test late.yml
    mentions err "consent: [hooks]"
    [[ -z $(on_trino "SHOW SCHEMAS FROM iceberg LIKE 'd$$%'") ]] || fail "it left schemas"
}

main "$@"
