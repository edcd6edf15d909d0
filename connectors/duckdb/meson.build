connector_sources += files(
    'api.c',
    'catalog.c',
    'cells.c',
    'clock.c',
    'connection.c',
    'cursor.c',
    'database.c',
    'dialect.c',
    'export.c',
    'nested.c',
    'probes.c',
    'sandbox.c',
    'schema.c',
    'script.c',
    'statement.c',
    'types.c',
)
drivers += cc.find_library('dl', required: false)
# See clock.c.
connector_link_flags += '-Wl,--export-dynamic-symbol=_ZNSt6chrono3_V212system_clock3nowEv'
