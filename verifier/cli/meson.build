cli_sources = files(
    'comparison.c',
    'diff_command.c',
    'help.c',
    'main.c',
    'options.c',
    'terminal.c',
)
