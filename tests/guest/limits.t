# With every controller, the kernel holds jobs to cgroup.conf. Starting a cluster is slow under
# emulation, so one serves for all. The guest has two CPUs.
conf: cgroup.conf: ConstrainCores=yes
conf: cgroup.conf: ConstrainRAMSpace=yes
conf: cgroup.conf: ConstrainSwapSpace=yes
conf: cgroup.conf: ConstrainDevices=yes
conf: SlurmdParameters=config_overrides,max_job_processes=40
conf: NodeName=n2 Port=7002 CoresPerSocket=2 CoreSpecCount=1 MemSpecLimit=1000
conf: JobContainerType=job_container/tmpfs
root$ grep -c 'not enforced' /srv/log/slurmd-n1.log; cat /sys/fs/cgroup/n2/sluice-n2/memory.max
| 0
| 3145728000
# Running out of memory, in the script and in a step with a limit of its own.
alice$ sbatch -Q -W -w n1 --mem=48 --wrap 'exec dd if=/dev/zero of=/dev/null bs=100M count=1'
> cat slurm-1.out; sacct -nP -j 1 -o jobid,state; sacct -nP -j 1.batch --units=M -o maxrss
| [{*}] error: Detected 1 oom_kill event in StepId=1.batch. Some of the step tasks have been OOM Killed.
| [{*}] error: {*} exceeded its memory limit on n1: limit 48M, peak 48M
| 1|OUT_OF_MEMORY
| 1.batch|OUT_OF_MEMORY
| 48{*}M
alice$ salloc -Q -w n1 --mem=200 srun --mem=32 dd if=/dev/zero of=/dev/null bs=100M count=1
> sacct -nP -j 2.0 -o state
| OUT_OF_MEMORY
! [{*}] error: Detected 1 oom_kill event in StepId=2.0. Some of the step tasks have been OOM Killed.
! [{*}] error: StepId=2.0 exceeded its memory limit on n1: limit 32M, peak 32M
! srun: error: n1: task 0: Out Of Memory
# A job cannot widen its CPU set, and has no swap.
alice$ srun -w n1 -c1 taskset -c 0,1 sh -c 'grep Cpus_allowed_list /proc/self/status
> cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.swap.max' | tr '\t' ' '
| Cpus_allowed_list: 0
| 0
# A job that forks is stopped at the limit, and what it started goes with it.
alice$ sbatch -Q -W -w n1 --wrap 'exec perl -e "
> for (1..100) { \$pid = fork // last; \$pid or exec qw(sleep 777) } continue { \$forks++ }
> print qq(\$forks: \$!\n)"'; cat slurm-4.out; await 'squeue -h | wc -l' 0; pgrep -c sleep
> find /sys/fs/cgroup/n1 -name 'job_*'
| 39: Resource temporarily unavailable
| 0
# The second GPU is a copy of /dev/zero's device. Only the job and the step that have it open it.
alice$ srun -w n3 --gres=gpu:1 head -c1 /srv/dev/gpu1
! {*}head: cannot open '/srv/dev/gpu1' for reading: Operation not permitted
! srun: error: n3: task 0: Exited with exit code 1
? 1
alice$ sbatch -Q -W -w n3 --gres=gpu:2 --wrap 'head -c3 /srv/dev/gpu1 | wc -c
> srun --gres=gpu:1 head -c1 /srv/dev/gpu1'; grep -v srun: slurm-6.out
| 3
| {*}head: cannot open '/srv/dev/gpu1' for reading: Operation not permitted
# The memory of processes that have left the script's tree counts together, in sstat and in sacct.
alice$ cat >hold <<'END'
> #!/bin/bash
> for i in 1 2; do (setsid dd if=/dev/zero bs=30M count=1 | { head -c1 >held-$i; sleep 777; } &); done
> until [ -e done ]; do sleep 0.5; done
> END
> sbatch -Q -w n1 --mem=200 hold; await 'test -s held-1 -a -s held-2'
> over() { awk '{ print ($1 + 0 >= 60 * 1024 && $1 ~ /K$/) ? "both" : $1 }'; }
> sstat -nP -j 7.batch -o maxrss | over; touch done; await-job 7 COMPLETED
> sacct -nP -j 7.batch --units=K -o maxrss | over
| both
| both
