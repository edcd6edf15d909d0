verifier_sources += files(
    'accesses.c',
    'edits.c',
    'clues.c',
    'essence.c',
    'hints.c',
    'outline.c',
    'outline_expressions.c',
    'outline_queries.c',
    'outline_statements.c',
    'parser.c',
    'paste.c',
    'routines.c',
    'script.c',
    'sheet.c',
    'statements.c',
    'tables.c',
    'tokens.c',
    'tree.c',
    'warehouse.c',
    'warehouse_values.c',
    'words.c',
)

# Debian's package has no pkg-config file.
pg_query = cc.find_library('pg_query', has_headers: 'pg_query.h', required: get_option('lint'))
if pg_query.found()
    # Older ones lack MERGE and name their nodes otherwise, so that the rules would find nothing.
    pg_query_version = cc.get_define('PG_VERSION_NUM', prefix: '#include <pg_query.h>')
    if pg_query_version == '' or pg_query_version.to_int() < 150000
        if get_option('lint').enabled()
            error('lint needs libpg_query 15 or later; install that, or build with -Dlint=disabled')
        endif
        warning('libpg_query is older than 15, so lint is left out')
        pg_query = dependency('', required: false)
    endif
endif
if pg_query.found()
    verifier_libraries += declare_dependency(dependencies: [pg_query, dependency('threads')], compile_args: '-DWITH_PG_QUERY')
endif
