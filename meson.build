project('lockstep', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.61',
        default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
                      '-DLOCKSTEP_VERSION="@0@"'.format(meson.project_version()), language: 'c')
# Silent narrowing can make unequal values look equal.
add_project_arguments(cc.get_supported_arguments(
    '-Wconversion', '-Wformat=2', '-Wcast-qual', '-Wvla', '-Wshadow', '-Wundef', '-Wwrite-strings',
    '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wpointer-arith', '-Wimplicit-fallthrough',
    '-Wno-missing-field-initializers', '-Wno-format-truncation'), language: 'c')

if get_option('fuzzers')
    add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

root = include_directories('.')

subdir('common')
subdir('connectors')
subdir('scenarios')
subdir('verifier')

lockstep = executable('lockstep', cli_sources, dependencies: verifier, install: true)

# An include that points against the layers fails the build.
custom_target('layers', output: 'layers.checked', depends: lockstep, build_by_default: true,
              command: [find_program('scripts/check-layers'), meson.project_source_root(), '@OUTPUT@'])

subdir('packaging')
subdir('bench')
cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
    subdir('tests')
endif
if cmocka.found() or get_option('fuzzers')
    subdir('fuzzers')
endif
