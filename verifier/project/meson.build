verifier_sources += files(
    'files.c',
    'guess.c',
    'hazard.c',
    'init.c',
    'loader.c',
    'node.c',
    'project.c',
    'sources.c',
)
verifier_libraries += dependency('yaml-0.1')
