verifier_sources += files(
    'compiled.c',
    'files.c',
    'graph.c',
    'holes.c',
    'jinja.c',
    'jinja_context.c',
    'jinja_expressions.c',
    'jinja_operations.c',
    'jinja_statements.c',
    'jinja_tags.c',
    'jinja_value.c',
    'manifest.c',
    'model.c',
    'model_script.c',
    'profile.c',
    'run.c',
    'snapshot.c',
    'warm.c',
    'workspace.c',
    'writes.c',
)
foreach part : ['client', 'server']
    verifier_sources += custom_target('dbt_' + part, input: 'runner' / part + '.py', output: part + '.c', capture: true,
                                      command: [find_program('../../scripts/embed-bytes'), 'dbt_@0@_source'.format(part), '@INPUT@'])
endforeach
