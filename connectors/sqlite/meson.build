connector_sources += files(
    'catalog.c',
    'connection.c',
    'cursor.c',
    'sandbox.c',
)
drivers += dependency('sqlite3', version: '>=3.37')
