connector_sources += files(
    'allocator.c',
    'catalog.c',
    'command.c',
    'connection.c',
    'cursor.c',
    'deployed.c',
    'dialect.c',
    'functions.c',
    'memory_file.c',
    'probes.c',
    'reads.c',
    'refusal.c',
    'sandbox.c',
    'script.c',
    'session.c',
    'storage.c',
    'wal_guard.c',
)
drivers += dependency('sqlite3', version: '>=3.37')
drivers += dependency('libpcre2-8')
