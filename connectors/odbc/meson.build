connector_sources += files(
    'attributes.c',
    'catalog.c',
    'connection.c',
    'cursor.c',
    'deployed.c',
    'dialects.c',
    'engines.c',
    'exact_columns.c',
    'fetch.c',
    'mariadb_commits.c',
    'mariadb_schema.c',
    'mariadb_script.c',
    'reactions.c',
    'reading.c',
    'sandbox.c',
    'warehouse.c',
    'watchdog.c',
    'writes.c',
)
drivers += [odbc, dependency('odbcinst')]
connector_flags += '-DWITH_ODBC'
