connector_sources += files(
    'blocks.c',
    'cursor.c',
    'folder.c',
    'layout.c',
    'outline.c',
    'reference.c',
    'source.c',
    'survey.c',
)
# libcsv is under the LGPL, so it is linked dynamically.
drivers += [cc.find_library('csv', has_headers: 'csv.h', static: false), dependency('zlib'), dependency('libzstd')]
