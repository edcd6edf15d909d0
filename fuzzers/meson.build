# Without the option they are only compiled, so that they keep up with the source.
fuzzer_libraries = [verifier, cc.find_library('csv')]
foreach name : ['csv', 'dates', 'json_fields', 'numbers', 'pasted_sql', 'project', 'records', 'scenario', 'sql', 'urls']
    if get_option('fuzzers')
        executable(name, name + '.c', 'fuzzer.c', dependencies: fuzzer_libraries, c_args: connector_flags,
                   link_args: '-fsanitize=fuzzer')
    else
        static_library(name, name + '.c', 'fuzzer.c', dependencies: fuzzer_libraries, c_args: connector_flags)
    endif
endforeach
