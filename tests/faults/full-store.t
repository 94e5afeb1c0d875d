# A full disk under the store refuses new jobs, still records those that end, and clears by itself.
root$ daemon stop ctl; mount -t tmpfs -o size=64m tmpfs /srv/state; daemon start ctl; await 'srun -N4 true'
alice$ sbatch --parsable --wrap 'echo ran >>runs; until [ -e go ]; do sleep 0.1; done; exit 5'; await 'ls runs'
| 2
root$ cat /dev/zero >/srv/state/filler 2>/dev/null; df --output=avail /srv/state | tail -1 | tr -d ' '
| 0
alice$ for i in $(seq 100); do
>   { echo '#!/bin/sh'; head -c 100000 /dev/urandom | base64 | sed 's/^/#/'; } >job.sh
>   sbatch --parsable -H -o /dev/null job.sh >>accepted 2>refusal || break
> done; cat refusal
| sbatch: error: Batch job submission failed: I/O error writing script/environment to file
| sbatch: hint: the disk of /srv/state is full, and new jobs are refused until it has 32 MB free
alice$ touch go; await 'sacct -nXP -j 2 -o state,exitcode' 'FAILED|5:0'
# The controller starts on a full disk too.
root$ daemon kill ctl; daemon start ctl; sacct -nXP -j 2 -o state,exitcode
| FAILED|5:0
root$ rm /srv/state/filler
alice$ await 'sbatch -Q -W --wrap true'; squeue -h -S i -o %i | cmp - accepted; cat runs
| ran
# With not a byte left even for the ends of jobs, they wait in the nodes' spools.
alice$ rm go; sbatch -Q -J last --wrap 'echo again >>runs; until [ -e go ]; do sleep 0.1; done; exit 6'; await 'grep again runs'
root$ daemon stop ctl; rm /srv/state/*ballast*; cat /dev/zero >/srv/state/filler 2>/dev/null; daemon start ctl
alice$ touch go; await '! pgrep -u alice -f slurm_scrip[t]'; sbatch --wrap true 2>/dev/null
? 1
root$ rm /srv/state/filler; [ -e /proc/$(cat /run/daemon-ctl.pid) ] || daemon start ctl
alice$ await 'sacct -nXP --name last -o state,exitcode' 'FAILED|6:0'; cat runs
| ran
| again
