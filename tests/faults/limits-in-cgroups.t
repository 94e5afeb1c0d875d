# What holds in any cgroup v2, whether or not this host gives it controllers.
conf: cgroup.conf: ConstrainRAMSpace=yes
conf: cgroup.conf: ConstrainSwapSpace=yes
conf: NodeName=n2 Port=7002 CoresPerSocket=2 CoreSpecCount=1
# A detached process uses a second of CPU time, and nobody waits for it.
alice$ cat >burn <<'END'
> #!/usr/bin/perl
> use POSIX;
> $SIG{CHLD} = "IGNORE";
> unless (fork) { setsid; 1 until (times)[0] + (times)[1] > 1.1; exit }
> wait; system "touch burnt"; select undef, undef, undef, 0.1 until -e "done";
> END
> sbatch -Q -w n1 burn; await 'test -e burnt'; sstat -nP -j 1.batch -o avecpu
> touch done; await-job 1 COMPLETED; sacct -nP -j 1.batch -o totalcpu
| {*}00:01{*}
| 00:01.{*}
# The task's errors go to a file on the node.
alice$ srun -Q -w n1 --mem=40 -e errors perl -e '$x = "x" x (shift); sleep 600' 60000000; cat errors; sacct -nP -j 2 -o state
| [{*}] error: Detected 1 oom_kill event in StepId=2.0. Some of the step tasks have been OOM Killed.
| [{*}] error: {*} exceeded its memory limit on n1: limit 40M, peak {*}M
| OUT_OF_MEMORY
| OUT_OF_MEMORY
! srun: error: n1: task 0: Out Of Memory
# The system's core is left alone even without ConstrainCores.
alice$ srun -w n2 nproc
| 1
