cli_sources = files(
    'comparison.c',
    'demo_command.c',
    'diff_command.c',
    'help.c',
    'init_command.c',
    'main.c',
    'options.c',
    'project_options.c',
    'terminal.c',
    'test_command.c',
)
