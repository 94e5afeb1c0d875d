# A node that was created by scontrol and is then written into slurm.conf goes with that line.
root$ scontrol create nodename=d1 state=future; echo NodeName=d1 State=FUTURE >>/srv/etc/slurm.conf; scontrol reconfigure 2>/dev/null
> sed -i '$d' /srv/etc/slurm.conf; daemon restart ctl; scontrol -F show node d1
| Node d1 not found
? 1
