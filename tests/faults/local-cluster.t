# An ordinary user's `sluice up` has no munge and no cgroups, and still ends all that a job starts.
root$ daemon stop n1 n2 n3 n4 ctl; kill $(cat /run/munge*/pid)
alice$ printf 'unset SLURM_CONF; export SLUICE_HOME="$HOME/my cluster"\n' >local; . ./local; sluice up; sinfo -h -o '%P %D %t'
| The cluster is up; its files are in /srv/home/alice/my cluster.
| batch* 1 idle
alice$ ss -Hltn | awk '{ print $4 }' | grep -vc '127\.0\.0\.1'
| 0
? 1
alice$ cat >leaky.sh <<'END'
> #!/bin/bash
> setsid sleep 9041 &
> ( ( trap '' TERM HUP; exec sleep 9042 ) & )
> until [ "$(pgrep -fc '^sleep 904')" = 2 ]; do sleep 0.1; done
> END
> . ./local; sbatch -Q -W leaky.sh; await-job 1 COMPLETED; scontrol show job 1 | field LeftoverProcesses; pgrep -fc '^sleep 904'
| LeftoverProcesses=2
| 0
? 1
# Its queue, its history and its running jobs last from one run to the next.
alice$ . ./local; sbatch -Q --wrap 'touch began; until [ -e go ]; do sleep 0.1; done; exit 4'; sbatch -Q -H --wrap true
> await 'ls began'; sluice down; touch go; await '! pgrep -u alice ^sluice'
| The cluster is down; its state stays in /srv/home/alice/my cluster.
| These jobs run on, and the next `sluice up` records their ends: 2
alice$ . ./local; sluice up >/dev/null; sluice up >/dev/null; await-job 2 FAILED; sacct -j 1,2,3 -nXP -o jobid,state,exitcode
| 1|COMPLETED|0:0
| 2|FAILED|4:0
| 3|PENDING|0:0
alice$ . ./local; sluice down >/dev/null; sluice down; await '! pgrep -u alice ^sluice'
| No cluster is up in /srv/home/alice/my cluster.
# Root's serves every user.
root$ unset SLURM_CONF; SLUICE_HOME=/srv/local sluice up >/dev/null
bob$ unset SLURM_CONF; SLUICE_HOME=/srv/local sbatch -Q -W --wrap 'id -un'; cat slurm-1.out
| bob
