# A node whose spool is full drains and says why, its jobs go elsewhere or wait, and it comes back.
root$ daemon stop n1; mount -t tmpfs -o size=4m,mode=755 tmpfs /srv/spool/n1; daemon start n1; await 'srun -w n1 true'
alice$ sbatch --parsable -w n1 --wrap 'echo first >>runs; until [ -e go ]; do sleep 0.1; done; exit 5'; await 'ls runs'
| 2
root$ cat /dev/zero >/srv/spool/n1/filler 2>/dev/null
? 1
alice$ sbatch --parsable --no-requeue -w n1 --wrap 'echo second >>runs'; await 'sinfo -h -p batch -n n1 -o %t' drng; sinfo -h -R -o %E
| 3
| The disk of SlurmdSpoolDir /srv/spool/n1 is full
alice$ await-job 3 PENDING; sbatch -Q -W --wrap 'echo elsewhere >>runs'
# The job that was running ends while the daemon is away too.
root$ daemon kill n1; touch ~alice/go; await '! pgrep -u alice -f slurm_script'; daemon start n1
alice$ await 'sacct -nXP -j 2 -o state,exitcode' 'FAILED|5:0'
root$ rm /srv/spool/n1/filler; await-job 3 COMPLETED; await 'sinfo -h -p batch -n n1 -o %t' idle; cat ~alice/runs
| first
| elsewhere
| second
