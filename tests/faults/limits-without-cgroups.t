# With no cgroups, memory is polled and CPUs are an affinity, and the log says so.
conf: SlurmdParameters=config_overrides,no_cgroups
conf: cgroup.conf: ConstrainCores=yes
conf: cgroup.conf: ConstrainRAMSpace=yes
conf: cgroup.conf: ConstrainDevices=yes
root$ grep -o 'Constrain[A-Za-z]* is not enforced' /srv/log/slurmd-n1.log | sort
| ConstrainCores is not enforced
| ConstrainDevices is not enforced
| ConstrainRAMSpace is not enforced
alice$ printf '#!/bin/sh\ndd if=/dev/zero bs=$1M count=1 | sleep 600\n' >hold; chmod +x hold
> sbatch -Q -W -w n1 --mem=40 hold 60; cat slurm-1.out; sacct -nP -j 1 -o jobid,state
| [{*}] error: Detected 1 oom_kill event in StepId=1.batch. Some of the step tasks have been OOM Killed.
| [{*}] error: StepId=1.batch exceeded its memory limit on n1: limit 40M, peak {*}M
| 1|OUT_OF_MEMORY
| 1.batch|OUT_OF_MEMORY
alice$ salloc -Q -w n1 --mem=200 srun --mem=40 ./hold 60; sacct -nP -j 2.0 -o state
| OUT_OF_MEMORY
! [{*}] error: Detected 1 oom_kill event in StepId=2.0. Some of the step tasks have been OOM Killed.
! [{*}] error: StepId=2.0 exceeded its memory limit on n1: limit 40M, peak {*}M
! srun: error: n1: task 0: Out Of Memory
# Neither is over the limit, but together they are, and the larger goes.
alice$ sbatch -Q -W -w n1 --mem=100 --wrap './hold 35 & srun ./hold 70'
> grep -o 'Job 3 exceeded.*limit 100M' slurm-3.out; sacct -nP -j 3.0 -o state
| Job 3 exceeded its memory limit on n1: limit 100M
| OUT_OF_MEMORY
alice$ srun -w n1 -c1 grep -cP 'Cpus_allowed_list:\t\d+$' /proc/self/status
| 1
