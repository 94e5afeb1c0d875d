# shellcheck shell=bash
# Completion for all of Sluice's commands. It asks the command for its options.

# The words that may follow the option $2 of the command $1, or be an operand if $2 is empty.
_sluice_values() {
  case $1:$2 in
    *:--partition | s[abfipqr]*:-p | sacct:-r) [[ $1:$2 == sacct*:-p ]] || sinfo -ho %R ;;
    *:--nodelist | *:--exclude | *:-w | sinfo:--nodes | sinfo:-n | ps:) sinfo -hNo %N ;;
    *:--user | squeue:-u | scancel:-u | sacct:-u) compgen -u ;;
    squeue:--states | squeue:-t | watch:--states | watch:-t) squeue --helpstate ;;
    sinfo:--states | sinfo:-t) sinfo --helpstate ;;
    *:--jobs | *:--jobid | *:-j | scancel: | seff: | sboost: | sscript: | why: | watch:)
      squeue --me -ho %F
      ;;
    scontrol:) scontrol help | awk '/^  /{print $1}' ;;
  esac
}

_sluice() {
  local word=$2 before=$3 name=${1##*/} run=("$1") choices
  if [[ $name == sluice ]]; then
    if ((COMP_CWORD == 1)); then
      mapfile -t COMPREPLY < <(compgen -W "$("$1" --help | awk '/^  /{print $1}')" -- "$word")
      return
    fi
    name=${COMP_WORDS[1]} run+=("${COMP_WORDS[1]}")
  fi
  # Bash makes three words of --partition=gpu.
  [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $word == = ]] && word=
  if [[ $word == -* ]]; then
    choices=$("${run[@]}" --help 2>/dev/null | grep -oE '^ +(-., )?--[A-Za-z0-9_-]+=?' | grep -o -- '--.*')
  elif [[ $before == -* ]]; then
    choices=$(_sluice_values "$name" "$before" 2>/dev/null)
  else
    choices=$(_sluice_values "$name" '' 2>/dev/null)
  fi
  # Not with compgen -W, which would expand what a name has in it.
  mapfile -t COMPREPLY < <(tr -s '[:space:]' '\n' <<<"$choices" | awk -v word="$word" \
    '$0 != "" && substr($0, 1, length(word)) == word && !seen[$0]++')
  [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *= ]] && compopt -o nospace 2>/dev/null
  return 0
}

# bash-completion loads this file under the name of each command, which is a link to it.
complete -o default -F _sluice sluice "${BASH_SOURCE[0]##*/}"
