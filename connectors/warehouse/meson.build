connector_sources += files(
    'connection.c',
    'guard.c',
    'names.c',
    'sandbox.c',
    'schemas.c',
)
