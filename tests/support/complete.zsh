# Types its argument and a tab into an interactive zsh, and prints what lockstep is then called with.
lockstep generate zsh >_lockstep
cat >.zshrc <<'RC'
fpath=($PWD $fpath)
autoload compinit && compinit -u -D
lockstep() { echo "$* (called)" }
PS1='ready>'
RC
zmodload zsh/zpty
export ZDOTDIR=$PWD TERM=xterm
zpty shell zsh -di
zpty -r shell line '*ready>*'
zpty -w shell "$1"$'\t'
zpty -r shell line '*\(called\)*'
print -r -- "$line"
