verifier_sources = []
verifier_libraries = []

subdir('yaml')
subdir('sql')
subdir('diff')
subdir('dbt')
subdir('project')
subdir('init')
subdir('lint')
subdir('ledger')
subdir('status')
subdir('checks')
subdir('test')
subdir('live')
subdir('shadow')
subdir('explain')
subdir('cost')
subdir('report')
subdir('cli')

verifier = declare_dependency(
    link_with: static_library('verifier', verifier_sources, dependencies: [connectors, verifier_libraries]),
    dependencies: [connectors, verifier_libraries])
