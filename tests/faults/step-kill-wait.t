# However a job ends, its steps get SIGTERM and then KillWait, and what they say meanwhile arrives.
conf: KillWait=20
alice$ cat >task <<'END'
> #!/bin/bash
> trap 'until [ -e go-$SLURM_JOB_ID ]; do sleep 0.1; done; echo saved on $SLURMD_NODENAME; exit' TERM
> touch up-$SLURM_JOB_ID-$SLURM_PROCID
> while :; do sleep 0.1; done
> END
> chmod +x task
# The script dies of SIGTERM at once.
alice$ sbatch -Q -w n[1-2] --wrap 'srun ./task; true'; await 'ls up-1-* | wc -l' 2; scancel 1
> await "pgrep -fc slurm_script'$' || true" 0; touch go-1; await 'squeue -h | wc -l' 0; grep saved slurm-1.out | sort
| saved on n1
| saved on n2
# The script ends by itself.
alice$ sbatch -Q -w n[1-2] --wrap 'srun ./task & await "ls up-2-* | wc -l" 2'
> await 'sacct -nPX -j 2 -o state' COMPLETED; touch go-2; await 'squeue -h | wc -l' 0; grep saved slurm-2.out | sort
| saved on n1
| saved on n2
# The step is on another node alone, and its output goes through a pipe.
alice$ sbatch -Q -w n[1-2] --wrap 'srun -N1 -n1 -w n2 ./task | cat & await "test -e up-3-0"'
> await 'sacct -nPX -j 3 -o state' COMPLETED; touch go-3; await 'squeue -h | wc -l' 0; grep saved slurm-3.out
| saved on n2
