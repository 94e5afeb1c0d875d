# A backup of a live store brings back accounts, history and queue, and leaves running jobs alone.
root$ { sacctmgr -i add account lab; sacctmgr -i add user alice account=lab; } >/dev/null
alice$ sbatch -Q -W --wrap 'echo first'; sbatch -Q -H --wrap true
> sbatch -Q -w n1 --wrap 'echo ran >>runs; until [ -e go ]; do sleep 0.1; done'; await 'ls runs'
alice$ sluice backup mine.db; ls mine.db*
! sluice: error: Access/permission denied
! ls: cannot access 'mine.db*': No such file or directory
? 2
root$ sluice backup saved.db; stat -c %a saved.db; sacctmgr -i add account later >/dev/null
| 600
root$ slurmctld -D --restore saved.db 2>&1 | grep -c 'fatal: .*\(running\|another\|locked\)'
| 1
root$ daemon kill ctl; head -c 9000 saved.db >cut.db; slurmctld -D --restore cut.db 2>&1 | grep fatal
| slurmctld: fatal: cut.db: is damaged, or is not a backup
root$ slurmctld --restore saved.db; sacctmgr -nP show account format=account; sscript 1 | tail -1; ls /srv/state/*.replaced-1
| lab
| root
| echo first
| /srv/state/sluice.db.replaced-1
root$ await 'sinfo -h -p batch -n n1 -o %t' drain; squeue -h -S i -o '%i %T %r'
| 2 PENDING JobHeldUser
| 3 PENDING restored from a backup
alice$ touch go; await 'sinfo -h -p batch -n n1 -o %t' idle; cat runs
| ran
