connector_sources += files(
    'catalog.c',
    'cluster.c',
    'connection.c',
    'cursor.c',
    'pushdown.c',
    'relay.c',
    'sandbox.c',
    'schema.c',
    'slices.c',
    'snapshot.c',
    'write_meter.c',
)
drivers += dependency('libpq', include_type: 'system')
