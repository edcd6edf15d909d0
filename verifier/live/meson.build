verifier_sources += files(
    'definitions.c',
    'dimensions.c',
    'echo.c',
    'feeds.c',
    'inspection.c',
    'lag.c',
    'lineage.c',
    'live.c',
    'results.c',
    'trace.c',
    'translation.c',
)
