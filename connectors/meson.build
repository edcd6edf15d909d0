connector_sources = files(
    'catalog.c',
    'connector.c',
    'cursor.c',
    'probes.c',
    'registry.c',
    'rows.c',
    'sandbox.c',
    'sql_clauses.c',
    'sql_lexer.c',
    'sql_quote.c',
    'sql_subqueries.c',
    'write_effects.c',
)
drivers = []
connector_flags = []
connector_link_flags = []

subdir('duckdb')
subdir('files')
subdir('sqlite')
subdir('postgres')
subdir('warehouse')
odbc = dependency('odbc', required: get_option('odbc'))
if odbc.found()
    subdir('odbc')
endif
libcurl = dependency('libcurl', version: '>=7.66', required: get_option('trino'))
if libcurl.found()
    subdir('trino')
endif

# The drivers' headers are not passed on: nothing outside this folder may use them.
connectors = declare_dependency(
    link_with: static_library('connectors', connector_sources, c_args: connector_flags, dependencies: [common, drivers]),
    link_args: connector_link_flags, dependencies: common)
