# With stray_processes=drain a node that has strays drains, and the exclusive job runs on another.
conf: SlurmdParameters=config_overrides,stray_processes=drain,no_cgroups
# The nodes share their processes, so the others are held back until the stray has gone.
root$ scontrol update NodeName='n[2-3]' State=DRAIN Reason=wait
carol$ sbatch -Q -w n4 --wrap 'setsid -f sleep 9001; srun sh -c "exec sleep 9002"'; await "pgrep -fc '^sleep 900'" 2
bob$ setsid sleep 9003 </dev/null >/dev/null 2>&1 &
alice$ await "pgrep -f '^sleep 9003'"; sbatch -Q --exclusive --wrap 'echo "ran on $SLURMD_NODENAME"'
root$ await 'sinfo -h -n n1 -p batch -o %t' drain; sinfo -h -n n1 -p batch -o %E; await-job 2 PENDING
| Stray processes: pid {*} of bob (sleep)
# Without cgroups too, the processes of another daemon's job are known as such.
root$ sluice ps n1 --json | jq -c '.processes[] | select(.command | test("^sleep 900")) | [.command, .owner, .job, .step, .job_node]' | sort
| ["sleep 9001","job",1,"batch","n4"]
| ["sleep 9002","job",1,"0","n4"]
| ["sleep 9003","stray",null,null,null]
root$ kill "$(pgrep -f '^sleep 9003')"; await '! pgrep -u bob'; scontrol update NodeName=n2 State=RESUME
> await-job 2 COMPLETED; cat /srv/home/alice/slurm-2.out
| ran on n2
root$ sed 's/stray_processes=drain/stray_processes=shoot/' "$SLURM_CONF" >/srv/etc/bad.conf; slurmd -D -N n1 -f /srv/etc/bad.conf
! slurmd: fatal: {*}stray_processes{*}
? 1
