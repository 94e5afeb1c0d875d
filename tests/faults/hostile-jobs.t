# A job's files are opened with its user's rights alone.
root$ mkdir -m 700 /srv/vault; echo precious | tee /srv/vault/file >/srv/rootfile; chmod 600 /srv/rootfile; mkdir -m 777 /srv/vault/open
alice$ ln -s /srv/rootfile link; ln -s /srv/vault/new dangling; ln -s /srv/vault folder; echo mine >mine
> for option in -olink -elink -ilink -odangling -ofolder/open/new -ofolder/made/new; do
>   sbatch -Q -W $option --wrap 'cat; echo spoiled; echo spoiled >&2' && echo "sbatch $option ran"
>   srun $option sh -c 'cat; echo spoiled' </dev/null &>>seen && echo "srun $option ran"
> done
> sbatch -Q -W -D /srv/vault/open -o ~/where --wrap 'pwd; touch here'; srun -D /srv/vault/open touch here2 &>>seen
> salloc -Q sh -c 'for to in ~/link ~/dangling ~/folder/open/new; do sbcast -f mine $to; done' &>>seen
> cat seen slurm-*.out | grep -c precious
| 0
? 1
root$ cat /srv/rootfile; find /srv/vault -mindepth 1 | sort
| precious
| /srv/vault/file
| /srv/vault/open
# Nothing of its environment reaches a process that is root's: not the shepherd, a keeper or a hook.
root$ printf '#!/bin/bash\nenv >>/srv/hooks.env\n' >/srv/hook; chmod +x /srv/hook
> printf '%s=/srv/hook\n' Prolog Epilog PrologSlurmctld EpilogSlurmctld MailProg >>$SLURM_CONF; scontrol reconfigure
alice$ echo 'id -u >>/srv/home/alice/sourced' >trap.sh; printf '#!/bin/sh\n' >job.sh
> echo 'srun --mpi=pmi2 /bin/sh -c "/bin/touch up; until [ -e go ]; do /bin/sleep 0.1; done"' >>job.sh; chmod 666 trap.sh
> export {BASH_ENV,ENV,LD_LIBRARY_PATH,GCONV_PATH,TMPDIR,LOCPATH,HOSTALIASES,SLURM_EXPORT_ENV_}=~/trap.sh PATH=~/trap.sh:$PATH
> sbatch -Q --mail-type=ALL job.sh; unset BASH_ENV; await 'ls up'
root$ for pid in $(pgrep -u root); do grep -ls trap.sh /proc/$pid/environ; done; touch ~alice/go; await 'squeue -h | wc -l' 0
> await 'grep -c epilog_slurmctld /srv/hooks.env' 1; grep -c trap.sh /srv/hooks.env; grep -sx 0 ~alice/sourced | wc -l
| 0
| 0
# Text stays text: in the store, for the mail program, in the log, in JSON and in the metrics.
root$ printf '#!/bin/bash\nprintf "[%%s]" "$@" >>/srv/mails; echo >>/srv/mails\n' >/srv/hook
> sed -i '/^Prolog\|^Epilog/d' $SLURM_CONF; echo MetricsType=metrics/openmetrics >>$SLURM_CONF; scontrol reconfigure; scontrol setdebug debug
alice$ name=$'\'); DROP TABLE jobs;--"\\ $(touch owned) </text><script>\nFORGED 1'
> id=$(sbatch --parsable -J "$name" --comment "$name" --mail-type=END --mail-user='a;touch owned' -W -o /dev/null --wrap true)
> [ "$(sacct -j $id --json | jq -r '.jobs[0].name')" = "$name" ] && [ "$(scontrol show job $id --json | jq -r '.jobs[0].comment')" = "$name" ] && echo whole
> sacct -n --name "x' OR '1'='1" | wc -l; sbatch -Q -W -o /dev/null -J option --mail-type=END --mail-user=-oProxy=x --wrap true 2>/dev/null; true
| whole
| 0
root$ await 'grep -c "\[a;touch owned\]" /srv/mails' 1; grep -c '\]\[-oProxy' /srv/mails; find /srv -xdev -name owned; grep -r '^FORGED' /srv/log | wc -l
| 0
| 0
root$ printf 'PartitionName=%s Nodes=n1\n' 'odd\\one' >>$SLURM_CONF; scontrol reconfigure; scontrol create partitionname='q"}1' nodes=n1 2>/dev/null
> curl -s ctl:6817/metrics | promtool check metrics 2>&1 | grep -c 'parsing error'
| 0
? 1
