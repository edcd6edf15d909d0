verifier_sources += files(
    'classify.c',
    'encode.c',
    'engine.c',
    'first_pass.c',
    'group.c',
    'hints.c',
    'matching.c',
    'pairing.c',
    'plan.c',
    'samples.c',
    'second_pass.c',
    'sides.c',
    'tolerance.c',
    'typing.c',
)
verifier_libraries += dependency('libxxhash').partial_dependency(compile_args: true, includes: true)
