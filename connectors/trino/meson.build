connector_sources += files(
    'address.c',
    'catalog.c',
    'cells.c',
    'connection.c',
    'cursor.c',
    'dialect.c',
    'http.c',
    'iceberg.c',
    'pushdown.c',
    'query.c',
    'sandbox.c',
    'statement.c',
    'statistics.c',
    'types.c',
)
drivers += [libcurl, dependency('jansson')]
connector_flags += '-DWITH_TRINO'
