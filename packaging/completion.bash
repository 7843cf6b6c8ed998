# shellcheck shell=bash
# Completion for ovcollect. The commands, options and choices are read from its --help.

_ovcollect() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} help commands line choices i
  COMPREPLY=()
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == -- ]] || continue
    if ((i + 1 == COMP_CWORD)); then mapfile -t COMPREPLY < <(compgen -c -- "$word"); fi
    return
  done
  # The shell splits --view=tree into three words.
  if [[ $word == = ]]; then word=; elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi

  help=$("$1" --help 2>/dev/null)
  commands=$(sed -n 's/^  ovcollect \([a-z][a-z]*\) .*/\1/p' <<<"$help")
  if ((COMP_CWORD > 1)) && grep -qxF -e "${COMP_WORDS[1]}" <<<"$commands"; then
    help=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null)
  fi

  if [[ $word == -* ]]; then
    choices=$(sed -n 's/^  *\(-[a-zA-Z], *\)\{0,1\}\(--[a-zA-Z-]*\).*/\2/p' <<<"$help")
  elif [[ $previous == --* ]]; then
    # A list of choices reads: first (default), second or third
    line=$(grep -F -m 1 -e "$previous " <<<"$help")
    choices=$(sed -n 's/.*  \([a-z-]*\) (default),\( or\)\{0,1\}/\1/p' <<<"$line" | sed 's/ to .*//; s/,\| or / /g')
  elif ((COMP_CWORD == 1)); then
    choices=$commands
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _ovcollect ovcollect
