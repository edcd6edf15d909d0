verifier_sources += files(
    'checks.c',
    'compile.c',
    'drift.c',
    'offenders.c',
    'side.c',
)
