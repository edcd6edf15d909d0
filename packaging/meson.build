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
