# When srun is killed, its step ends on every node, and so does an allocation that was its own.
alice$ cat >task <<'END'
> #!/bin/bash
> trap '' TERM HUP
> setsid sleep 9040 &
> wait
> END
> chmod +x task
> srun -N2 ./task &>/dev/null &
> await "pgrep -fc '^sleep 9040'" 2; kill -KILL $!; wait $! 2>/dev/null
> await "pgrep -fc '^sleep 9040' || true" 0; await 'squeue -h | wc -l' 0
alice$ await 'sacct -nP -j 1 -o state | cut -c1-9 | sort -u' CANCELLED
# A job that srun only joined goes on, and has room for the next step.
alice$ salloc -Q --no-shell -N2; srun --jobid=2 ./task &>/dev/null &
> await "pgrep -fc '^sleep 9040'" 2; kill -KILL $!; wait $! 2>/dev/null
> srun -Q --jobid=2 echo next; pgrep -fc '^sleep 9040'; scancel 2
| next
| next
| 0
root$ await 'find /srv/spool /sys/fs/cgroup -name "job_*" | wc -l' 0; await "pgrep -fc '^sluice-shepherd: (job|step)' || true" 0
# A task cannot signal what watches over it.
alice$ srun -w n1 sh -c 'kill -KILL $PPID 2>/dev/null || echo refused'
| refused
