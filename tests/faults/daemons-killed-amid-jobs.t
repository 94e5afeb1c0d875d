# Both daemons are killed over and over while jobs stream through. Each job runs exactly once, and its exit code is recorded.
conf: SlurmdTimeout=120
alice$ cat >job.sh <<'END'
> #!/bin/bash
> echo "$SLURM_JOB_NAME" >>runs
> sleep 0.0$((SLURM_JOB_NAME % 5))
> exit $((SLURM_JOB_NAME % 7))
> END
> (for i in $(seq 300); do sbatch -Q -o /dev/null -J "$i" -w "n$((i % 2 + 1))" job.sh && echo "$i" >>accepted; sleep 0.01; done; touch submitted) &>/dev/null &
root$ for round in $(seq 40); do
>   case $((round % 4)) in 0) victims='ctl n1 n2' ;; 1) victims=n1 ;; 2) victims=ctl ;; 3) victims='n1 n2' ;; esac
>   daemon kill $victims; daemon start $victims; sleep 0.$((round % 3))7
>   if [ -e /srv/home/alice/submitted ]; then break; fi
> done
alice$ await 'ls submitted'; await 'squeue -h | wc -l' 0; wc -l <accepted; sort runs | uniq -d; sort accepted | cmp - <(sort runs)
| 300
alice$ sacct -nXP -o jobname,exitcode | awk -F'[|:]' '{ right += $2 == $1 % 7 && $3 == 0 } END { print NR, right }'
| 300 300
# Nothing is left of them in the spools or among the cgroups.
root$ await 'find /srv/spool /sys/fs/cgroup -name "job_*" | wc -l' 0; await 'sinfo -h -p batch -o "%D %t"' '4 idle'
