# With task/affinity, tasks and scripts run on their own CPUs. The machine needs two.
conf: TaskPlugin=task/affinity
alice$ cat >cpus <<'END'
> #!/bin/bash
> echo "$SLURM_PROCID has $(nproc) of $SLURM_CPU_BIND_TYPE"
> END
> chmod +x cpus
> srun -w n1 -n1 --cpu-bind=verbose,threads --threads-per-core=1 ./cpus
| 0 has 1 of mask_cpu:
! cpu-bind=MASK - n1, task  0  0 [{*}]: mask 0x{*} set
alice$ srun -w n2 -n2 grep Cpus_allowed_list /proc/self/status | sort -u | wc -l
| 2
alice$ srun -w n3 --cpu-bind=map_cpu:9999 true 2>err; echo "status $?"; grep -om1 'CPU binding outside of job step allocation' err
| status 1
| CPU binding outside of job step allocation
alice$ await 'squeue -h | wc -l' 0; sbatch -QW -w n4 -o out --wrap 'grep Cpus_allowed_list /proc/self/status; srun grep Cpus_allowed_list /proc/self/status'; uniq out | wc -l
| 1
