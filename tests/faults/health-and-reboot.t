# HealthCheckProgram, and a reboot whose program only restarts the daemon.
root$ cat >/srv/check <<'END'
> #!/bin/sh
> echo "$SLURMD_NODENAME" >>/srv/checked
> [ -e "/srv/hang-$SLURMD_NODENAME" ] && sleep 9001
> [ -e "/srv/sick-$SLURMD_NODENAME" ] || exit 0
> /srv/prefix/bin/scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason=sick
> END
> cat >/srv/reboot <<'END'
> #!/bin/sh
> echo "$SLURMD_NODENAME $1" >>/srv/rebooted
> END
> chmod +x /srv/check /srv/reboot
alice$ sbatch -Q -w n1 --exclusive --wrap 'exec sleep 9002'; sbatch -Q -w n2 --wrap 'exec sleep 9002'; await "pgrep -fc '^sleep 9002'" 2
root$ printf '%s\n' HealthCheckProgram=/srv/check HealthCheckInterval=1 HealthCheckNodeState=IDLE,MIXED HealthCheckTimeout=1 'RebootProgram="/srv/reboot now"' >>"$SLURM_CONF"
> touch /srv/sick-n3 /srv/hang-n4; scontrol reconfigure
> await 'sinfo -h -R -o "%N %E"' 'n3 sick'; await "grep 'HealthCheckProgram is killed' /srv/log/slurmd-n4.log"
> await '(( $(grep -c n2 /srv/checked) > 1 ))'; sort -u /srv/checked
| n2
| n3
| n4
root$ rm /srv/hang-n4 /srv/sick-n3; await "! pgrep -f '^sleep 9001'"
# At its start a daemon checks whatever the node's state, before it registers.
root$ daemon restart n1; await 'grep -c registered /srv/log/slurmd-n1.log' 2; grep -c n1 /srv/checked
| 1
root$ scontrol reboot n1; scontrol reboot ASAP reason=kernel n2; sinfo -h -N -p batch -n 'n[1-2]' -o '%N %t %E'
| n1 alloc@ reboot requested
| n2 drng@ kernel
root$ scontrol cancel_reboot n1; scancel 1 2; await 'cat /srv/rebooted' 'n2 now'; await 'sinfo -h -N -p batch -n "n[1-2]" -o "%N %t"' 'n1 idle n2 boot^'
root$ daemon stop n2; setsid slurmd -D -b -N n2 </dev/null >/dev/null 2>&1 &
> await 'sinfo -h -p batch -n n2 -o "%t %E"' 'idle none'; cat /srv/rebooted
| n2 now
alice$ scontrol reboot n1
! scontrol_reboot_nodes error: Access/permission denied
? 1
