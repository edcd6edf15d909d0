verifier_sources += files(
    'files.c',
    'jinja.c',
    'manifest.c',
    'model.c',
    'run.c',
)
