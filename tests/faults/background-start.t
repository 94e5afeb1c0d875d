# Without -D a daemon returns once it is ready, holds its pid file, and removes it when it stops.
root$ daemon stop n1 ctl; slurmctld && slurmd -N n1 && cat /proc/$(cat /run/slurmctld.pid)/comm /proc/$(cat /run/slurmd-n1.pid)/comm
| slurmctld
| slurmd
alice$ sbatch -Q -W -w n1 --wrap 'exit 6'
? 6
root$ slurmd -N n1
! slurmd: fatal: already running as process {*}, which holds /run/slurmd-n1.pid
? 1
root$ slurmd -N n9
! slurmd: fatal: /srv/etc/slurm.conf has no node named n9
? 1
# SIGUSR2 reopens a log that was rotated. SIGHUP reads slurm.conf again, unless it is wrong.
root$ mv /srv/log/slurmd-n1.log /srv/log/old; kill -USR2 $(cat /run/slurmd-n1.pid); await 'ls /srv/log/slurmd-n1.log'
root$ echo KilWait=1 >>/srv/etc/slurm.conf; kill -HUP $(cat /run/slurmd-n1.pid)
> await 'grep "keeping the old configuration.*nearest known key is KillWait" /srv/log/slurmd-n1.log'; sed -i '$d' /srv/etc/slurm.conf
# A safeguard that is not implemented stops a daemon from starting, but no command from working.
root$ echo JobSubmitPlugins=throttle >>/srv/etc/slurm.conf; sbatch -Q -W -w n1 --wrap true && slurmd -N n1
! slurmd: fatal: /srv/etc/slurm.conf line {*}: JobSubmitPlugins=throttle is not implemented
? 1
root$ scontrol shutdown; await 'test ! -e /run/slurmctld.pid -a ! -e /run/slurmd-n1.pid'
