# Tokens, nodes that are created and deleted, sdiag, and -M.
root$ export $(scontrol token username=bob lifespan=600); cd /tmp; sbatch -Q -H --wrap true; squeue -ho %u; scontrol update nodename=n1 state=drain reason=x
| bob
! slurm_update error: {*}
? 1
alice$ export $(scontrol token); srun -N2 whoami; sbatch -QW -o out --wrap 'echo ${SLURM_JWT-none}'; cat out
| alice
| alice
| none
alice$ scontrol token username=bob
! Error fetching token: {*}
? 1
alice$ SLURM_JWT=a.b.c squeue
! slurm_load_jobs error: {*}
? 1
alice$ SLURM_JWT=$'a\nb' squeue
! slurm_load_jobs error: SLURM_JWT is not a token
? 1
root$ scontrol create cpus=2 nodename=x[1-2] state=future; scontrol show node x2 | grep -o 'CPUTot=.\|State=[^ ]*'
| CPUTot=2
| State=FUTURE+DYNAMIC_NORM
root$ scontrol delete nodename=x[1-2]; scontrol show node x2
| Node x2 not found
? 1
alice$ sdiag | grep -E '^Jobs (submitted|pending)'; sdiag -i | sed -n '/by user/,/^$/p' | awk '/count/{print $1}'; sdiag -r
| Jobs submitted: 3
| Jobs pending:   1
| root
| alice
| bob
! slurm_reset_statistics: Access/permission denied
? 1
root$ sdiag -r; sdiag | grep '^Jobs submitted'
| Reset scheduling statistics
| Jobs submitted: 0
bob$ for command in 'sbatch -H --wrap true' squeue sinfo sacct sprio sshare sdiag 'strigger --get' 'scontrol hold 1' 'scancel 1'; do
>   $command -M test >/dev/null || echo "$command refuses"; $command -M other &>/dev/null && echo "$command accepts"; done; true
