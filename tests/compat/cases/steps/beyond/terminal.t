# What srun does to the terminal that it runs on.
alice$ cat >terminal <<'END'
> #!/bin/bash
> [ -p keys ] || mkfifo keys
> script -qec "bash $1" /dev/null <>keys | tr -d '\r'
> END
> chmod +x terminal
# The task's window follows srun's, and the terminal's modes come back.
alice$ cat >resize <<'END'
> stty rows 20 cols 60; before=$(stty -g)
> (await 'ls up'; stty rows 30 cols 90 </dev/tty) &
> srun --pty sh -c 'stty size; touch up; until [ "$(stty size)" != "20 60" ]; do sleep 0.1; done; await "stty size </dev/tty" "30 90"; stty size'
> [ "$(stty -g)" = "$before" ] && echo restored
> END
> ./terminal resize
| 20 60
| 30 90
| restored
# In the background it leaves the keys to the shell and is not stopped. In the foreground it reads them.
alice$ cat >background <<'END'
> set -m
> srun sh -c 'touch reading; read line; echo "task read $line" >got' &
> await 'ls reading'; echo one >keys; read line; echo "shell read $line" >shell
> echo two >keys; fg
> END
> ./terminal background >/dev/null; cat shell got
| shell read one
| task read two
