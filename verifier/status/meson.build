verifier_sources += files(
    'next_step.c',
    'standing.c',
)
