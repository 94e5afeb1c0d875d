# PrologSlurmctld, EpilogSlurmctld and JobCompType.
conf: PrologSlurmctld=/srv/hook
conf: EpilogSlurmctld=/srv/hook
conf: JobCompType=jobcomp/filetxt
conf: JobCompLoc=/srv/log/completed
root$ cat >/srv/hook <<'END'
> #!/bin/sh
> echo $SLURM_JOB_ID $SLURM_SCRIPT_CONTEXT $SLURM_JOB_USER $SLURM_JOB_NODELIST $SLURM_JOB_EXIT_CODE2 >>/srv/seen
> case $SLURM_SCRIPT_CONTEXT/$SLURM_JOB_NAME in
>   prolog*/bad) exit 3 ;;
>   prolog*/slow) until [ -e /srv/go-$SLURM_JOB_ID ]; do sleep 0.05; done ;;
> esac
> END
> chmod +x /srv/hook
alice$ sbatch -Q -W -w n1 -J "$(printf 'a\nb')" --wrap 'cat /srv/seen; exit 2'; cat slurm-1.out; await 'grep -c epilog /srv/seen' 1; tail -n1 /srv/seen
> await 'wc -l </srv/log/completed' 1; cat /srv/log/completed
| 1 prolog_slurmctld alice n1
| 1 epilog_slurmctld alice n1 2:0
| JobId=1 UserId=alice(2001) GroupId=alice(2001) Name=a?b JobState=FAILED Partition=batch TimeLimit=60 StartTime=YYYY-MM-DDThh:mm:ss EndTime=YYYY-MM-DDThh:mm:ss NodeList=n1 NodeCnt=1 ProcCnt=1 WorkDir=/srv/home/alice ReservationName= Tres=cpu=1,mem=500M,node=1,billing=1 Account= QOS= WcKey= Cluster=test SubmitTime=YYYY-MM-DDThh:mm:ss EligibleTime=YYYY-MM-DDThh:mm:ss DerivedExitCode=0:0 ExitCode=2:0
# A prolog that fails requeues a batch job and ends any other. No node is blamed.
alice$ sbatch -Q -J bad --wrap 'touch ran'; await 'scontrol show job 2 | field Restarts' Restarts=1; scontrol show job 2 | grep -o 'PrologSlurmctld.*'
> srun -J bad touch ran 2>/dev/null || echo refused; ls; sinfo -h -p batch -o %t; scancel 2
| PrologSlurmctld: /srv/hook exited with 3
| refused
| slurm-1.out
| idle
# A cancel kills the prolog.
alice$ sbatch -Q -J slow --wrap 'touch ran'; await 'grep -c ^4 /srv/seen' 1; squeue -h -j 4 -o '%T %r'; scancel 4; await 'squeue -h | wc -l' 0; await 'pgrep -c hook || true' 0; ls
| RUNNING Prolog
| slurm-1.out
# One that a restart interrupts runs again, and the job once.
alice$ sbatch -Q -J slow --open-mode=append --wrap 'echo once'; await 'grep -c ^5 /srv/seen' 1
root$ daemon restart ctl; await 'grep -c ^5 /srv/seen' 2; touch /srv/go-5; await-job 5 COMPLETED; cat /srv/home/alice/slurm-5.out
| once
root$ printf '#!/bin/sh\necho $JOBID $USERNAME $JOBSTATE $EXITCODE $BATCH >/srv/told\n' >/srv/tell; chmod +x /srv/tell
> sed -i 's,jobcomp/filetxt,jobcomp/script,; s,/srv/log/completed,/srv/tell,' /srv/etc/slurm.conf; scontrol reconfigure 2>/dev/null
> srun true; await 'cat /srv/told' '6 root COMPLETED 0:0 no'
# A signal ends an salloc that waits for the prolog, and then its job.
alice$ salloc -J slow true & await 'grep -c ^7 /srv/seen' 1; kill $!; wait; await 'squeue -h | wc -l' 0
