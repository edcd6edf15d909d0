connector_sources += files(
    'catalog.c',
    'cluster.c',
    'connection.c',
    'cursor.c',
    'dialect.c',
    'pushdown.c',
    'relay.c',
    'sandbox.c',
    'schema.c',
    'slices.c',
    'snapshot.c',
    'statement.c',
    'write_meter.c',
)
drivers += dependency('libpq', include_type: 'system')
