verifier_sources += files(
    'files.c',
    'graph.c',
    'jinja.c',
    'manifest.c',
    'model.c',
    'profile.c',
    'run.c',
    'snapshot.c',
    'warm.c',
    'writes.c',
)
foreach part : ['client', 'server']
    verifier_sources += custom_target('dbt_' + part, input: 'runner' / part + '.py', output: part + '.c', capture: true,
                                      command: [find_program('../../scripts/embed-bytes'), 'dbt_@0@_source'.format(part), '@INPUT@'])
endforeach
