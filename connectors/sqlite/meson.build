connector_sources += files(
    'allocator.c',
    'catalog.c',
    'connection.c',
    'cursor.c',
    'dialect.c',
    'functions.c',
    'sandbox.c',
)
drivers += dependency('sqlite3', version: '>=3.37')
drivers += dependency('libpcre2-8')
