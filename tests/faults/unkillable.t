# A process that SIGKILL cannot end drains its node, which resumes by itself once it has gone.
conf: UnkillableStepTimeout=1
conf: UnkillableStepProgram=/srv/unkillable
conf: KillWait=1
root$ printf '#!/bin/sh\necho $SLURM_JOB_ID.$SLURM_STEP_ID >>/srv/unkillable.log\n' >/srv/unkillable
> cat >/srv/hang <<'END'
> #!/bin/bash
> # hang NODE: mounts the file system on the node alone.
> mkdir /srv/$1
> nsenter -m -t "$(cat /run/slurmd-$1.pid)" /srv/kit/faults/hanging-mount /srv/$1 >/srv/$1.log 2>&1 &
> echo $! >/srv/$1.pid
> await "grep mounted /srv/$1.log"
> END
> chmod +x /srv/unkillable /srv/hang; /srv/hang n1; /srv/hang n2
# Left behind by a script.
alice$ sbatch -Q -w n1 --wrap 'cat /srv/n1/file & echo $! >pid; await "grep holding /srv/n1.log"'
> await 'sinfo -h -n n1 -p batch -o %t' drng; sinfo -h -n n1 -p batch -o %E | sed "s/pid $(cat pid) /pid PID /"
| Kill task failed (JobId=1): pid PID (cat) in state D at {*}
root$ await 'cat /srv/unkillable.log' 1.batch; daemon restart n1; await 'grep -c "registered with" /srv/log/slurmd-n1.log' 2
> sinfo -h -n n1 -p batch -o %t; squeue -h -o %T
| drng
| COMPLETING
root$ kill "$(cat /srv/n1.pid)"; await 'sinfo -h -n n1 -p batch -o %t/%E' idle/none
# Left behind by a step of a job that goes on.
alice$ sbatch -Q -w n2 --wrap 'srun sh -c "cat /srv/n2/file & await \"grep holding /srv/n2.log\""; sleep 600'
> await 'sinfo -h -n n2 -p batch -o %t' drng; sinfo -h -n n2 -p batch -o %E
| Kill task failed (JobId=2): pid {*} (cat) in state D at {*}
root$ await 'cat /srv/unkillable.log' '1.batch 2.0'; kill "$(cat /srv/n2.pid)"
> await 'sinfo -h -n n2 -p batch -o %t/%E' mix/none; squeue -h -o %T
| RUNNING
