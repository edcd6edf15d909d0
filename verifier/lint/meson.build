verifier_sources += files(
    'conditions.c',
    'jinja.c',
    'job.c',
    'lineage.c',
    'lint.c',
    'nulls.c',
    'parser.c',
    'paste.c',
    'rule_additive.c',
    'rule_noop.c',
    'rule_nulls.c',
    'rule_partitions.c',
    'rule_watermark.c',
    'rules.c',
    'schema.c',
    'scope.c',
    'script.c',
    'tree.c',
    'upkeep.c',
    'words.c',
)

# Debian's package has no pkg-config file.
pg_query = cc.find_library('pg_query', has_headers: 'pg_query.h', required: get_option('lint'))
if pg_query.found()
    verifier_libraries += declare_dependency(dependencies: [pg_query, dependency('threads')], compile_args: '-DWITH_PG_QUERY')
endif
