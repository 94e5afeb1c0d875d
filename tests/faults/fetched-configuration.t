# A node without a slurm.conf fetches the controller's, if that allows it.
root$ daemon stop n1; env -u SLURM_CONF slurmd -N n1 --conf-server 127.0.0.1 2>&1 | grep -c enable_configless
| 1
root$ echo 'KillWait=7' >/srv/etc/more.conf; printf '%s\n' SlurmctldParameters=enable_configless 'Include more.conf' >>/srv/etc/slurm.conf
> scontrol reconfigure; env -u SLURM_CONF slurmd -N n1 --conf-server 127.0.0.1:6817 && ls /run/slurm/conf/*.conf
| /run/slurm/conf/cgroup.conf
| /run/slurm/conf/gres.conf
| /run/slurm/conf/more.conf
| /run/slurm/conf/slurm.conf
# Commands on the host find the copy, and so do jobs. An /etc/slurm/slurm.conf would come first.
root$ test ! -d /etc/slurm || mount -t tmpfs none /etc/slurm
alice$ unset SLURM_CONF; sbatch -Q -W -w n1 -o out --wrap 'echo $SLURM_CONF; srun echo step' && cat out
| /srv/spool/n1/conf-cache/slurm.conf
| step
# A reconfigure reaches it.
root$ printf '#!/bin/sh\n/bin/touch /srv/prolog-ran\n' >/srv/prolog; chmod +x /srv/prolog; echo Prolog=/srv/prolog >/srv/etc/more.conf
> scontrol reconfigure && sbatch -Q -W -w n1 --wrap true && ls /srv/prolog-ran
| /srv/prolog-ran
# With the controller away it starts from its copy, and catches up when the controller is back.
root$ daemon stop n1 ctl; echo KillWait=9 >/srv/etc/more.conf; env -u SLURM_CONF slurmd -N n1 --conf-server 127.0.0.1:6817
! {*}cannot fetch the configuration: {*}; using the last copy
root$ daemon start ctl; await 'cat /run/slurm/conf/more.conf' KillWait=9; sbatch -Q -W -w n1 --wrap true
# Without a copy, it waits in the foreground and fails in the background.
root$ daemon stop n1 ctl; rm /run/slurm/conf; slurmd -N n1 --conf-server 127.0.0.1
! slurmd: fatal: cannot fetch the configuration: 127.0.0.1 port 6817: Connection refused
? 1
root$ setsid slurmd -D -N n1 --conf-server 127.0.0.1 >waiting 2>&1 &
> await 'grep waiting waiting'; daemon start ctl; sbatch -Q -W -w n1 --wrap true
# The same under auth/slurm, where a host has only the key.
root$ daemon stop n1 n2 n3 n4 ctl; rm /run/slurm/conf; sed -i 's,auth/munge,auth/slurm,' /srv/etc/slurm.conf; mkdir right wrong
> (umask 077; head -c 64 /dev/urandom | tee /srv/etc/slurm.key >right/slurm.key; head -c 64 /dev/urandom >wrong/slurm.key)
> daemon start ctl; await 'scontrol ping'; slurmd -N n1 -f wrong/slurm.conf --conf-server 127.0.0.1 2>&1 | grep -c 'hint:.*key'
| 1
root$ slurmd -N n1 -f right/slurm.conf --conf-server 127.0.0.1 && env -u SLURM_CONF sbatch -Q -W -w n1 --wrap true
# A login host fetches too, and again on SIGHUP.
root$ daemon stop n1; rm /run/slurm/conf; setsid slurmd -D --login -f right/slurm.conf --conf-server 127.0.0.1 >login 2>&1 &
> await 'grep signing login'; echo KillWait=5 >/srv/etc/more.conf; scontrol reconfigure; kill -HUP $!
> await 'cat /run/slurm/conf/more.conf' KillWait=5
alice$ env -u SLURM_CONF sinfo -h -p gpu -o %N
| n[3-4]
# A controller that runs as some other user is not believed unless that user is named.
root$ daemon stop ctl; sed -i 's/^SlurmUser=.*/SlurmUser=carol/' /srv/etc/slurm.conf; chown -R carol /srv/state
> daemon start ctl; await 'scontrol ping'; slurmd -N n1 -f right/slurm.conf --conf-server 127.0.0.1
! slurmd: fatal: cannot fetch the configuration: 127.0.0.1 runs as uid 2003, which is neither root nor slurm
? 1
root$ slurmd -N n1 -f right/slurm.conf --conf-server 127.0.0.1 --slurm-user carol && sbatch -Q -W -w n1 --wrap true
