data = get_option('datadir')
foreach kind, place : {
    'manual': ['lockstep.1', get_option('mandir') / 'man1'],
    'bash': ['lockstep', data / 'bash-completion/completions'],
    'zsh': ['_lockstep', data / 'zsh' / (get_option('prefix') == '/usr' ? 'vendor-completions' : 'site-functions')],
    'fish': ['lockstep.fish', data / 'fish/vendor_completions.d'],
}
    custom_target(kind, output: place[0], command: [lockstep, 'generate', kind], capture: true,
                  install: true, install_dir: place[1], install_mode: 'rw-r--r--')
endforeach

install_data('../README.md', install_dir: data / 'doc/lockstep')
install_data('../LICENSE', rename: 'copyright', install_dir: data / 'doc/lockstep')
install_subdir('../docs', install_dir: data / 'doc/lockstep')
install_subdir('systemd', install_dir: data / 'doc/lockstep/packaging')

# DuckDB's library is optional. If the scripts have fetched it, it lies beside the built program, and is installed too.
install_data('lockstep-install-duckdb', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
duckdb_folder = meson.project_source_root() / '.cache/duckdb'
if import('fs').exists(duckdb_folder / 'libduckdb.so')
    run_command('ln', '-sf', duckdb_folder / 'libduckdb.so', meson.project_build_root(), check: true)
    run_command('mkdir', '-p', meson.project_build_root() / 'tests', check: true)
    run_command('ln', '-sf', duckdb_folder / 'libduckdb.so', meson.project_build_root() / 'tests', check: true)
    install_data(duckdb_folder / 'libduckdb.so', duckdb_folder / 'libduckdb.copyright', install_dir: 'lib/lockstep')
endif
