#compdef ovcollect
# The commands, options and choices are read from ovcollect's --help.

local -i dashes=${words[(i)--]}
if (( dashes < CURRENT )); then
  shift dashes words
  (( CURRENT -= dashes ))
  _normal
  return
fi

local line
local -a help commands flags match mbegin mend
help=(${(f)"$(${(Q)~words[1]} --help 2>/dev/null)"})
for line in $help; do
  [[ $line == (#b)'  ovcollect '([a-z]##)' '*'  '([^ ]*) ]] && commands+=("$match[1]:$match[2]")
done
if (( CURRENT > 2 && ${${commands%%:*}[(Ie)$words[2]]} )); then
  help=(${(f)"$(${(Q)~words[1]} $words[2] --help 2>/dev/null)"})
fi

for line in $help; do
  [[ $line == (#b)' '##(-?,' '#|)(--[a-zA-Z-]##)(*) ]] || continue
  local name=$match[2] text=${match[3]##*  }
  flags+=("$name:$text")
  if [[ $words[CURRENT-1] == $name && $text == [a-z-]##' (default),'* ]]; then
    compadd -- ${${=${${text%% to *}//(,|\(default\))/}}:#or}
    return
  fi
done

if [[ $PREFIX == -* ]]; then
  _describe option flags
else
  (( CURRENT == 2 )) && _describe command commands
  _files
fi
