# scontrol outlives the SIGTERM that it has brought about, so the job learns that it was requeued.
conf: KillWait=20
alice$ for i in {1..12}; do sbatch -Q --wrap 'trap : TERM; scontrol requeue $SLURM_JOB_ID; echo $? >>statuses'; done
> await 'cat statuses | wc -l' 12; sort -u statuses
| 0
