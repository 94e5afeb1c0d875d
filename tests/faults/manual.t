# Every command is installed with help, a manual page and completion.
alice$ cd /srv/prefix; for command in $(ls bin | grep -v '^sluice-'); do
>   $command --help | grep -q "^Usage: $command " && test -s share/man/man1/$command.1 -a -s share/bash-completion/completions/$command || echo $command; done
alice$ grep -A3 -e '-time\\fR' /srv/prefix/share/man/man1/sbatch.1 | sed 2d
| \fB\-t, \-\-time\fR={*}
| .br
| Also set by SBATCH_TIMELIMIT.
alice$ . /srv/prefix/share/bash-completion/completions/sbatch; sbatch -Q -H --wrap true; complete -p sbatch
> tab() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _sluice "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"; }
> tab sbatch --pars; tab sbatch --partition = g; tab sluice wa; tab sluice watch --cursor-; tab scancel ''; tab scontrol tok
| complete -o default -F _sluice sbatch
| --parsable
| gpu
| watch
| --cursor-file=
| 1
| token
