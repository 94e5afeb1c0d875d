# A store that cannot be used is named, and left as it is.
alice$ for i in $(seq 50); do sbatch -Q -H --wrap true; done
root$ sed 's|^SlurmctldPidFile=.*|SlurmctldPidFile=/run/other.pid\nSlurmctldPort=6900|' $SLURM_CONF >/srv/etc/other.conf
> slurmctld -f /srv/etc/other.conf 2>&1 | grep fatal; squeue -h | wc -l
| slurmctld: fatal: another controller is using StateSaveLocation /srv/state
| 50
root$ daemon stop ctl; cp /srv/state/sluice.db whole.db
> cat >try <<'END'
> before=$(sha256sum </srv/state/sluice.db)
> slurmctld 2>&1 | grep fatal
> [ "$(sha256sum </srv/state/sluice.db)" = "$before" ] || echo changed
> cp whole.db /srv/state/sluice.db
> END
root$ truncate -s 30000 /srv/state/sluice.db; sh try
| slurmctld: fatal: {*}/srv/state/sluice.db{*}
root$ : >/srv/state/sluice.db; sh try
| slurmctld: fatal: {*}/srv/state/sluice.db{*}
root$ echo 'not a database at all' | dd of=/srv/state/sluice.db conv=notrunc status=none; sh try
| slurmctld: fatal: {*}/srv/state/sluice.db{*}
root$ yes | head -c 20000 | dd of=/srv/state/sluice.db seek=2 bs=4096 conv=notrunc status=none; sh try
| slurmctld: fatal: {*}/srv/state/sluice.db{*}
root$ sql() { python3 -c 'import sqlite3, sys; sqlite3.connect("/srv/state/sluice.db").executescript(sys.argv[1])' "$1"; }
> sql "UPDATE jobs SET status = x'ffff' WHERE id = 7"; sh try
> sql 'PRAGMA user_version = 1000'; sh try
| slurmctld: fatal: {*}/srv/state/sluice.db{*}
| slurmctld: fatal: /srv/state/sluice.db has format 1000, and this release reads up to format {*}
root$ daemon start ctl; squeue -h | wc -l
| 50
# So is a spool of a later format.
root$ daemon stop n1; mkdir /srv/spool/n1/sluice-1000; slurmd -N n1 2>&1 | grep fatal
| slurmd: fatal: SlurmdSpoolDir: /srv/spool/n1/sluice-1000 has format 1000, and this release reads up to format {*}
