# A shepherd whose job is over takes the next one, and brings nothing of the last to it.
conf: Epilog=/srv/etc/epilog
root$ printf '#!/bin/sh\n[ $SLURM_JOB_ID != 5 ] || { setsid sleep 9070 & }\n' >/srv/etc/epilog; chmod +x /srv/etc/epilog
> cat >/tmp/job.sh <<'END'
> #!/bin/bash
> echo $PPID >>/tmp/shepherds
> echo "$USER ${SECRET-none} $(umask) $(ulimit -n) $(ls /proc/self/fd | wc -l)"
> setsid sleep 9071 &
> END
> touch /tmp/shepherds; chmod 666 /tmp/shepherds; chmod 644 /tmp/job.sh
alice$ (umask 077; ulimit -Sn 99; SECRET=hers sbatch -Q -H -w n1 -o out /tmp/job.sh)
bob$ (umask 022; ulimit -Sn 200; for i in 2 3 4; do sbatch -Q -d afterok:$((i - 1)) -w n1 -o out$i /tmp/job.sh; done)
root$ scontrol release 1; await-job 1,2,3,4 COMPLETED; cat ~alice/out ~bob/out4; pgrep -fc '^sleep 9071'; test $(sort -u /tmp/shepherds | wc -l) -lt 4
| alice hers 0077 99 4
| bob none 0022 200 4
| 0
# What an epilog leaves running is no later job's to count or kill.
bob$ sbatch -Q -H -w n2 --wrap true; sbatch -Q -d afterok:5 -w n2 --wrap true; scontrol release 5; await-job 5,6 COMPLETED; await "pgrep -fc '^sleep 9070'" 1
# A spare that is killed is not missed, and the others end by themselves.
root$ sbatch -Q -w n3 --wait --wrap 'echo $PPID >spare'; kill -KILL $(cat spare) 2>/dev/null; await "test ! -e /proc/$(cat spare)"; sbatch -Q -w n3 --wait --wrap true
root$ await "pgrep -fc '^sluice-shepherd: (job|spare)' || true" 0
