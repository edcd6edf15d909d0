foreach name : [
    'common/decimal_test',
    'common/moved_clock_test',
    'common/packed_test',
    'common/secret_test',
    'common/sorter_test',
    'common/text_test',
    'common/value_test',
    'connectors/csv_test',
    'connectors/guard_test',
    'connectors/sandbox_clock_test',
    'connectors/sandbox_commits_test',
    'connectors/sandbox_reset_test',
    'connectors/sandbox_writes_test',
    'connectors/sql_spelling_test',
    'connectors/sqlite_command_test',
    'connectors/sqlite_sandbox_test',
    'verifier/delivery_test',
    'verifier/diff_test',
    'verifier/essence_test',
    'verifier/fit_test',
    'verifier/gate_test',
    'verifier/judge_test',
    'verifier/model_test',
    'verifier/periods_test',
    'verifier/project_test',
    'verifier/reach_test',
    'verifier/shrink_test',
    'verifier/shuffle_test',
    'verifier/side_test',
    'verifier/sql_test',
    'verifier/workspace_test',
]
    test(name, executable(name.underscorify(), name + '.c', dependencies: [verifier, cmocka, cc.find_library('csv')]))
endforeach

executable('fake_trino', 'support/fake_trino.c', dependencies: common)
shared_module('faults', 'support/faults.c', dependencies: dependency('dl', required: false),
              override_options: ['b_sanitize=none', 'b_coverage=false'])
if odbc.found() and pg_query.found()
    shared_module('disguise', 'support/disguise.c',
                  dependencies: [dependency('dl', required: false), odbc.partial_dependency(compile_args: true, includes: true)],
                  override_options: ['b_sanitize=none', 'b_coverage=false'])
endif
