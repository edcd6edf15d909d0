verifier_sources += files(
    'diff_json.c',
    'diff_report.c',
    'gate_report.c',
    'history_report.c',
    'html.c',
    'junit.c',
    'markdown.c',
    'metrics.c',
    'record.c',
    'report.c',
    'rows_file.c',
    'shadow_report.c',
    'story.c',
    'test_report.c',
    'text.c',
)
verifier_libraries += dependency('jansson')
