#!/usr/bin/env bash
# What Lockstep makes of a dbt project's manifest. So that these run without dbt, a stand-in hands over the manifest that
# dbt 1.11 wrote for the example, and notes how it is called. dbt_test.sh runs the real one.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

use_stand_in() {
    use_example dbt-rentals
    export signals=$work
    cp "$root/tests/fixtures/dbt/manifest.json" "$signals"
    mkdir "$work/bin"
    cp "$root/tests/fixtures/dbt/stand-in" "$work/bin/dbt"
    PATH=$work/bin:$PATH
}

# edit_manifest FILTER
edit_manifest() {
    jq "$1" "$root/tests/fixtures/dbt/manifest.json" >"$signals/manifest.json"
}

test_dbt_is_given_only_the_sandbox() {
    use_stand_in
    DBT_ENGINE_FULL_REFRESH=true PGHOSTADDR=192.0.2.1 expect 2 test
    mentions err "never touched the sandbox"
    mentions "$signals/calls" "build --select +bike_usage --resource-type model" "--profile lockstep --target sandbox --target-path $TMPDIR/"
    lacks "$signals/calls" --full-refresh
    mentions "$signals/profiles.yml" "env_var('LOCKSTEP_DB')"
    grep -qx 'DBT_ENGINE_FULL_REFRESH=' "$signals/variables" && grep -qx 'PGHOSTADDR=' "$signals/variables"
    nothing_left
    sed -i 's|^    select:.*|&\n    program: absent-dbt|' lockstep.yml
    expect 2 test
    mentions err "absent-dbt was not found" dbt-postgres
}

test_a_project_of_one_runs_where_dbt_gives_no_manifest() {
    use_stand_in
    rm "$signals/manifest.json"
    expect 2 test
    mentions err "dbt cannot parse the project"
    sed -i 's/+bike_usage/ride_facts/' lockstep.yml
    expect 2 test
    mentions "$signals/calls" "run --select ride_facts"
    expect 3 gate
    mentions out "an edit to a dbt package, seed or snapshot"
}

fingerprints() {
    expect 3 gate --format json
    jq -r '"\(.fingerprint) \(.graph_fingerprint)"' out
}

test_the_graph_has_a_fingerprint_of_its_own() {
    use_stand_in
    local first now file
    mkdir -p dbt_packages/folder/macros
    lines dbt_packages/folder/dbt_project.yml 'name: tools'
    lines dbt_packages/folder/macros/cents.sql '{% macro cents() %}100{% endmacro %}'
    edit_manifest '.macros["macro.tools.cents"] = {name: "cents", package_name: "tools", original_file_path: "macros/cents.sql"}'
    first=$(fingerprints)
    expect 3 gate --format json
    holds '[.results[].name] == ["bike_history", "ride_facts", "bike_usage"]'
    [[ $(grep -c '^ls' "$signals/calls") == 1 ]] || fail "dbt was asked again, though nothing had changed"
    lines models/unrelated.sql 'select 1'
    now=$(fingerprints)
    [[ ${now% *} != "${first% *}" && ${now#* } == "${first#* }" ]] || fail "an unrelated model: $first, then $now"
    rm "$signals/manifest.json" # from here on, the files alone must do
    for file in dbt_packages/folder/macros/cents.sql seeds/tariffs.csv snapshots/bike_history.sql; do
        first=$now
        echo 1 >>$file
        now=$(fingerprints)
        [[ ${now% *} == "${first% *}" && ${now#* } != "${first#* }" ]] || fail "$file: $first, then $now"
    done
}

test_evidence_goes_by_the_graph_where_it_was_recorded() {
    use_stand_in
    expect 2 test --record failed.json
    expect 3 status --format json
    holds '.projects[0].last_test.current'
    lines models/unrelated.sql 'select 1'
    expect 3 status --format json
    holds '.projects[0].last_test.current'
    rm models/unrelated.sql
    echo 'tandem,30' >>seeds/tariffs.csv
    expect 3 status --format json
    holds '.projects[0].last_test.current | not'
    expect 3 gate
    mentions out "the job changed"
    rm -r .lockstep
    jq 'del(.graph_fingerprint)' failed.json >older.json
    expect 0 history import older.json
    expect 3 gate
    mentions out "the last test did not record dbt's graph"
}

test_init_takes_what_the_manifest_says() {
    use_stand_in
    rm lockstep.yml schema.sql
    edit_manifest '.nodes["model.rentals.bike_usage"].raw_code += "\n  , current_timestamp as built_at\n , current_timestamp - born as age"'
    mkdir target
    echo '{"nodes": {}, "sources": {"source.rentals.fleet.rides": {"columns": {"km": {"type": "DECIMAL(5,1)"}}}}}' >target/catalog.json
    expect 0 init --dbt --format json
    holds '(.results | sort) == ["bike_history", "bike_usage", "ride_facts"] and (.sources | sort) == ["raw.bikes", "raw.rides"]'
    mentions lockstep.yml 'ignore: [built_at] ' 'event_time: started_at' 'loaded_at: updated_at' 'a snapshot follows it' \
        '# within: {late: 2d' 'references: {bike_id: raw.bikes}'
    mentions schema.sql '"bike_id" bigint NOT NULL' '"km" DECIMAL(5,1)'
    rm -r lockstep.yml schema.sql target
    edit_manifest '.sources[].columns = {}'
    expect 2 init --dbt
    mentions err "are not known" "dbt docs generate"
    need_duckdb
    duckdb live.duckdb <"$examples/dbt-rentals/schema.sql"
    expect 0 init --dbt duckdb:live.duckdb
    mentions schema.sql '"minutes" INTEGER'
}

# refused FILTER WORDS: with that change to a manifest that is otherwise inside the scratch schemas.
refused() {
    edit_manifest "(.nodes[], .sources[]) |= . + {schema: \"lockstep_scratch\", database: \"lake\"} | $1"
    expect 2 test
    mentions err "$2"
}

test_an_own_target_must_keep_to_the_scratch_schemas() {
    use_stand_in
    new_mariadb
    lines profiles.yml 'production: {outputs: {tests: {type: mysql, port: 3306, schema: sales, password: "a: b", roles: [x, {y: 1}]}}}'
    lines schema.sql 'CREATE TABLE bikes (bike_id int, model text, updated_at datetime(6)); CREATE TABLE rides (ride_id int, bike_id int, started_at datetime);'
    sed -i "s|^sandbox: .*|sandbox: $mariadb_odbc\nsandbox_schema: m$$|; s/raw\.//; s/^    select:.*/&\n    target: tests/" lockstep.yml
    local model='.nodes["model.rentals.bike_usage"]'
    refused '.nodes["snapshot.rentals.bike_history"].schema = "snapshots"' "snapshots.bike_history, which is not in this test's scratch"
    refused '.nodes["seed.rentals.tariffs"].database = "prod"' "in the database"
    refused "$model.alias = \"prod.usage\"" "not in this test's scratch"
    refused "$model.config.properties = {location: \"s3://prod\"}" "chooses where its files lie"
    refused "$model.config[\"post-hook\"] = [{sql: \"x\"}]" "consent: [hooks]"
    refused "$model.raw_code += \"{% do run_query('x') %}\"" "consent: [macros]"
    refused "$model.raw_code += \"); drop table prod.t\"" "more than one statement"
    refused "$model.depends_on.macros += [\"macro.tools.m\"] | .macros[\"macro.tools.m\"] = {package_name: \"tools\", macro_sql: \"adapter.execute('x')\"}" \
        "runs SQL of its own"
    # dbt lists only the macros that run while it parses.
    refused "$model.raw_code += \"{% if execute %}{{ tools.m() }}{% endif %}\" |
        .macros[\"macro.tools.m\"] = {name: \"m\", package_name: \"tools\", macro_sql: \"run_query('x')\"}" "runs SQL of its own"
    lacks "$signals/calls" "build --select"
    mentions "$signals/profiles.yml" "tests: {type: mysql, port: 3306, password: \"a: b\", roles: [x, {" "env_var('LOCKSTEP_SCHEMA')"
    lacks "$signals/profiles.yml" sales
}

main "$@"
