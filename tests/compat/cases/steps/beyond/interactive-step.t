# With use_interactive_step, salloc's shell is on the job's first node and holds nothing.
conf: LaunchParameters=use_interactive_step
alice$ echo 'hostname; echo ${SLURM_STEP_ID-no step}; srun -i none hostname | sort' | SHELL=/bin/sh salloc -Q -w 'n[2-3]' -N2 2>/dev/null
| n2
| no step
| n2
| n3
# A command still runs here. On a terminal it is the foreground job, and salloc gives the terminal back.
alice$ script -qec "salloc -Q sh -c 'hostname; ps -o stat= -p \$\$'; ps -o stat= -p \$\$" /dev/null | tr -d '\rSsR'
| ctl
| +
| +
