# srun and salloc outlast the controller, whether they wait for a job, wait for a step or run one.
alice$ cat >hold <<'END'
> #!/bin/bash
> touch $1.up
> until [ -e $1.go ]; do sleep 0.1; done
> exit $2
> END
> chmod +x hold
> (srun -w n1 -c4 ./hold first 0; echo "first $?") &>first.log & await 'ls first.up'
> (srun -w n1 hostname; echo "queued $?") &>queued.log & await 'grep queued queued.log'
> (salloc -Q -w n2 sh -c 'srun ./hold a 0 & await "ls a.up"; srun hostname; wait'; echo "salloc $?") &>steps.log &
> await 'grep -q "step 3.0 (hold) holds" steps.log'
root$ daemon kill ctl; daemon start ctl
alice$ touch first.go a.go; await 'cat *.log | grep -cE "^(first|queued|salloc) "' 3; grep -hv ^srun: *.log
| first 0
| n1
| queued 0
| n2
| salloc 0
alice$ await 'sacct -n -o state | sort -u' COMPLETED; grep -c 'temporarily disabled' steps.log
| 1
# Tasks that end while it is away still give srun their status.
alice$ salloc -Q --no-shell -w n3; (srun --jobid=4 ./hold last 5; echo "status $?") &>last.out & await 'ls last.up'
root$ daemon kill ctl
alice$ touch last.go; await 'grep -q status last.out'; cat last.out
| srun: error: n3: task 0: Exited with exit code 5
| status 5
