# A daemon that has lost its spool still ends what its jobs left, and nobody else's.
alice$ sbatch -Q -w n1 --no-requeue --wrap 'setsid sleep 777 & echo $! >pid; sleep 600'; await 'test -s pid'
root$ other=/sys/fs/cgroup/n1/sluice-n1/job_9-0-00000000; mkdir $other
> sleep 600 & echo $! >$other/cgroup.procs
> daemon kill n1; kill -KILL "$(pgrep -f '^sluice-shepherd: job 1')"; rm -r /srv/spool/n1/sluice-1/job_*
> daemon start n1; await 'ls /sys/fs/cgroup/n1/sluice-n1 | grep job_' job_9-0-00000000
> await "! test -e /proc/$(cat /srv/home/alice/pid)"; wc -l <$other/cgroup.procs
| 1
