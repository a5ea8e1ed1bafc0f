# Completion for bash, and for zsh after bashcompinit. It reads the program's own help.
_residua() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} help words path=()
  local program=${COMP_WORDS[0]} depth=1
  help=$("$program" --help 2>/dev/null)
  _residua_commands() { sed -n '/^Subcommands:/,$ s/^  \([a-z-]*\) .*/\1/p' <<<"$help"; }
  while ((depth < COMP_CWORD)) && _residua_commands | grep -qxF -- "${COMP_WORDS[depth]}"; do
    path+=("${COMP_WORDS[depth++]}")
    help=$("$program" "${path[@]}" --help 2>/dev/null)
  done
  if [[ $word == -* ]]; then
    words=$(grep -oE '^  (-[a-z],)?--[a-z-]+' <<<"$help" | grep -oE -- '--[a-z-]+')
  elif [[ $previous =~ ^--[a-z-]+$ ]]; then
    words=$(sed -n "s/^  $previous {\([^}]*\)}.*/\1/p" <<<"$help" | tr , ' ')
  elif ((depth == COMP_CWORD)); then
    words=$(_residua_commands)
    [[ $help == *"MODEL "* ]] && words+=" tiny-0l tiny-attn-1l tiny-attn-2l tiny-gelu tiny-gelu-ln tiny-solu gpt2"
  fi
  # shellcheck disable=SC2207 # The words have no spaces, and zsh has no mapfile.
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _residua residua
