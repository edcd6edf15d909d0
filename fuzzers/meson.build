# Without the option they are only compiled, so that they keep up with the source.
targets = ['binary_copy', 'conversation', 'csv', 'dates', 'dbt_profile', 'json_fields', 'listing', 'numbers', 'parquet_footer',
           'pasted_sql', 'project', 'records', 'scenario', 'sql', 'urls', 'warehouse_guard']
json_targets = ['dbt_manifest', 'ledger']
if libcurl.found()
    json_targets += 'trino_replies'
endif

fuzzer_libraries = [verifier, cc.find_library('csv'), dependency('libpq')]
fuzzer_shared = static_library('fuzzer', 'fuzzer.c', 'json_mutator.c', dependencies: fuzzer_libraries)
foreach name : targets + json_targets
    if get_option('fuzzers')
        shared = name in json_targets ? ['fuzzer.c', 'json_mutator.c'] : ['fuzzer.c']
        executable(name, name + '.c', objects: fuzzer_shared.extract_objects(shared), dependencies: fuzzer_libraries,
                   c_args: connector_flags, link_args: '-fsanitize=fuzzer')
    else
        static_library(name, name + '.c', dependencies: fuzzer_libraries, c_args: connector_flags)
    endif
endforeach
