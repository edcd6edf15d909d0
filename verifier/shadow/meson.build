verifier_sources += files(
    'alert.c',
    'first_look.c',
    'lag.c',
    'live.c',
    'looks.c',
    'periods.c',
    'recheck.c',
    'settling.c',
    'shadow.c',
    'trace.c',
    'traffic.c',
)
