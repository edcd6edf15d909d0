connector_sources += files(
    'catalog.c',
    'connection.c',
    'cursor.c',
    'engines.c',
    'sandbox.c',
    'watchdog.c',
)
drivers += odbc
connector_flags += '-DWITH_ODBC'
