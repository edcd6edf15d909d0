verifier_sources += files(
    'advice.c',
    'breakeven.c',
    'fit.c',
    'image.c',
    'job_history.c',
    'measure.c',
    'rank.c',
    'savings.c',
    'timing.c',
    'workload.c',
)
