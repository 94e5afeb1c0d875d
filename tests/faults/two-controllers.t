# Two controllers on one PostgreSQL: the move there and back, takeover, and what goes on through it.
root$ scontrol takeover
! slurm_takeover error: no backup controller defined
? 1
root$ { sacctmgr -i add account lab; sacctmgr -i add user alice account=lab; } >/dev/null
alice$ sbatch -Q -W -J ended --wrap 'exit 3'; sbatch -Q -H -J held --wrap true
root$ split-hosts; two-controllers; scontrol ping
| Slurmctld(primary) at c1 is UP
| Slurmctld(backup) at c2 is UP
root$ sacct -naXP -j 1,2 -o jobid,account,state,exitcode; curl -s c2:6817/metrics
| 1|lab|FAILED|3:0
| 2|lab|PENDING|0:0
| standby
alice$ scontrol token >token; scontrol takeover
! slurm_takeover error: Invalid user id
? 1
root$ scontrol takeover 2
! takeover: invalid backup controller index (2)
? 1
alice$ (sbatch -Q -W --wrap 'touch up.1; until [ -e go ]; do sleep 0.1; done; exit 4'; echo "sbatch $?" >>ends) &>/dev/null &
> (salloc -Q sh -c 'touch up.2; until [ -e go ]; do sleep 0.1; done; srun true'; echo "salloc $?" >>ends) &>/dev/null &
> await 'ls up.1 up.2'
root$ scontrol takeover; await 'curl -s c1:6817/metrics' standby; await 'srun -N4 true'; sacctmgr ping
| slurmdbd(primary) at c2 is UP
alice$ export $(cat token); squeue -h -n held -o %T; scontrol ping | grep -c UP
| PENDING
| 2
# The standby takes over from a leader that is killed, and the primary takes the lead back when it starts.
root$ controller KILL c2; await 'srun -N4 true'; scontrol ping
| Slurmctld(primary) at c1 is UP
| Slurmctld(backup) at c2 is DOWN
root$ controller start c2; await 'curl -s c2:6817/metrics' standby; controller TERM c1; await 'srun -N4 true'
> controller start c1; await 'curl -s c2:6817/metrics' standby
# Both wait for a database that is away.
root$ pid=$(head -1 /srv/db/data/postmaster.pid); kill -QUIT $pid; await "! test -e /proc/$pid"
> await 'curl -s c1:6817/metrics' standby; /srv/kit/postgres/start /srv/db 10.9.0.1 >/dev/null; await 'srun -N4 true'
alice$ touch go; await 'sort ends' 'salloc 0 sbatch 4'
# A second controller under the leader's name is refused, and so is a restore under a leader.
root$ scontrol takeover 0; await 'curl -s c2:6817/metrics' standby
> as() { unshare --uts --mount sh -c 'hostname $0; mount -t tmpfs tmpfs /run/controller; exec slurmctld "$@"' "$@" 2>&1 | grep fatal; }
> as c1; as c2 --restore /srv/moving.db; as stranger
| slurmctld: fatal: the store is in use by another controller, c1
| slurmctld: fatal: the store is in use by another controller, c1
| slurmctld: fatal: this host, stranger, is in no SlurmctldHost line
root$ sluice backup back.db; sacct -naXP -o jobid,state >before; scontrol shutdown slurmctld; await '! pgrep -x slurmctld'
> sed -i '/^SlurmctldParameters=/d; /^SlurmctldHost=c2/d; s/^SlurmctldHost=c1/SlurmctldHost=ctl/' $SLURM_CONF
> slurmctld --restore back.db; sacct -naXP -o jobid,state | cmp - before
