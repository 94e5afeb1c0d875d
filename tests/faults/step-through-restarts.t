# A step's streams go on, whole, while its nodes' daemons and the controller are killed and started.
conf: SlurmdTimeout=120
alice$ cat >task <<'END'
> #!/bin/bash
> for stage in 1 2 3; do
>   seq ${stage}00000 ${stage}99999
>   until [ -e go.$stage ]; do sleep 0.05; done
> done
> exit $((SLURM_PROCID * 3))
> END
> chmod +x task
> (srun -l -w 'n[1-2]' ./task; echo "status $?" >&2) >out 2>err &
> await 'wc -l <out' 200000
root$ daemon kill n1 n2; touch /srv/home/alice/go.1; await 'wc -l </srv/home/alice/out' 400000; daemon start n1
> daemon kill ctl; touch /srv/home/alice/go.2; await 'wc -l </srv/home/alice/out' 600000; daemon start ctl
# The task on n2 ends while its daemon is still away.
root$ touch /srv/home/alice/go.3; await 'grep -c "task 1" /srv/home/alice/err' 1; daemon start n2
alice$ await 'grep status err'; cat err; for rank in 0 1; do sed -n "s/^$rank: //p" out | cmp - <(seq 100000 399999); done
| srun: error: n2: task 1: Exited with exit code 3
| status 3
alice$ await 'sacct -nP -j 1 -o state | sort -u' FAILED; sacct -nP -j 1 -o jobid,exitcode
| 1|3:0
| 1.0|3:0
root$ await 'find /srv/spool /sys/fs/cgroup -name "job_*" | wc -l' 0
