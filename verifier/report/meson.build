verifier_sources += files(
    'diff_json.c',
    'diff_report.c',
    'html.c',
    'junit.c',
    'markdown.c',
    'report.c',
    'rows_file.c',
    'story.c',
    'test_report.c',
    'text.c',
)
verifier_libraries += dependency('jansson')
