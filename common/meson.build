common_sources = files(
    'arena.c',
    'buffer.c',
    'clock.c',
    'datetime.c',
    'decimal.c',
    'encoding.c',
    'error.c',
    'file.c',
    'interrupt.c',
    'json_value.c',
    'memory.c',
    'number.c',
    'private_folder.c',
    'process.c',
    'random.c',
    'records.c',
    'secret.c',
    'sorter.c',
    'spelling.c',
    'spool.c',
    'text.c',
    'value.c',
    'workers.c',
)
common_libraries = [dependency('threads'), cc.find_library('m', required: false), dependency('iconv')]
common = declare_dependency(
    link_with: static_library('common', common_sources, include_directories: root, dependencies: common_libraries),
    include_directories: root, dependencies: common_libraries)
