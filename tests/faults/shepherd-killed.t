# When a shepherd is killed, another cleans up after it, and the job counts as failed by its node.
conf: Epilog=/srv/etc/epilog
root$ printf '#!/bin/sh\necho $SLURM_JOB_ID >>/srv/home/root/epilogs\n' >/srv/etc/epilog; chmod +x /srv/etc/epilog
alice$ cat >job.sh <<'END'
> #!/bin/bash
> #SBATCH --no-requeue
> setsid sleep 9030 &
> echo $PPID >shepherd-$SLURM_JOB_ID
> wait
> END
> sbatch -Q -w n1 job.sh; sbatch -Q -w n2 job.sh; await 'cat shepherd-* | wc -l' 2
root$ kill -KILL $(cat /srv/home/alice/shepherd-1); await-job 1 NODE_FAIL; await "pgrep -fc '^sleep 9030'" 1; await 'cat epilogs' 1
# The same holds if it dies while the node's daemon is away.
root$ daemon kill n2; kill -KILL $(cat /srv/home/alice/shepherd-2); daemon start n2
> await-job 2 NODE_FAIL; await 'cat epilogs' '1 2'; pgrep -fc '^sleep 9030'
| 0
? 1
# Without the process that forks shepherds, running jobs go on and new ones start.
alice$ sbatch -Q -w n3 --wrap 'ps -o ppid= -p $PPID >nursery; until [ -e go ]; do sleep 0.1; done'; await 'test -s nursery'
root$ nursery=$(tr -d ' ' </srv/home/alice/nursery); kill -KILL $nursery; await "grep -q zombie /proc/$nursery/status"
alice$ sbatch -Q -w n3 --wrap 'touch go'; await-job 3,4 COMPLETED
