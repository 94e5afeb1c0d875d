# Who may see a node's processes, and what scontrol listpids shows of them.
alice$ sbatch -Q -w n1 -n2 --wrap 'exec srun sh -c "sleep 9001; true"'; await "pgrep -fc '^sleep 9001'" 2
carol$ setsid sleep 9002 </dev/null >/dev/null 2>&1 &
alice$ await "pgrep -f '^sleep 9002'"; sluice ps n1 | awk 'NR == 1 || $9 == "sleep" { print $2, $3, $4, $9, $10 }'
| USER OWNER JOB COMMAND
| alice job 1.0 sleep 9001
| alice job 1.0 sleep 9001
| carol stray - sleep 9002
alice$ sluice ps n1 --json | jq -c '.processes[] | select(.pid == 1) | [.user, .owner, .job, .rss_bytes > 0]'
| ["root","system",null,true]
bob$ sluice ps n1
! sluice: error: n1: Access/permission denied
? 1
root$ sluice ps n9
! sluice: error: n9: Invalid node name specified
? 1
alice$ scontrol listpids '*' n1 | awk '{ print $2, $3, $4, $5 }' | uniq
| JOBID STEPID LOCALID GLOBALID
| 1 0 0 0
| 1 0 1 1
| 1 0 - -
| 1 batch 0 0
root$ scontrol listpids 1 n2
| PID      JOBID    STEPID   LOCALID GLOBALID
! There are no steps for job 1 on node n2.
? 1
root$ nsenter -t "$(cat /run/slurmd-n1.pid)" --uts scontrol listpids 1.0 | wc -l
| 5
root$ echo PrivateData=jobs >>"$SLURM_CONF"; scontrol reconfigure; sluice ps n1 | grep -c '[s]leep 9002$'
| 1
alice$ sluice ps n1 --json | jq -c '[.processes[].user] | unique'
| ["alice"]
