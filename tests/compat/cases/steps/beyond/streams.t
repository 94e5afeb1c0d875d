# Binary data passes through unchanged, and a reader that stalls or leaves does no harm.
alice$ head -c 50M /dev/urandom >data; srun cat <data | cmp - data
alice$ srun -N2 yes | head -1; echo "status ${PIPESTATUS[0]}"
| y
| status 141
# While nobody reads, the tasks are held up, srun stays small, and it still obeys signals.
alice$ mkfifo stuck; srun -N4 sh -c 'touch up.$SLURM_PROCID; exec yes' 1<>stuck 2>err &
> await 'ls up.0 up.1 up.2 up.3'; await "grep -q pipe /proc/$!/task/*/wchan"
> awk '/VmHWM/ { print ($2 < 65536 ? "small" : $2) }' /proc/$!/status
> kill -TERM $!; wait $!; echo "status $?"; grep forcing err
| small
| status 137
| srun: forcing job termination
alice$ srun echo lost >/dev/full 2>err || grep Unable err
| srun: error: Unable to write the output: No space left on device
alice$ srun -l -n1 printf 'no newline'
| 0: no newline
# The program is found even where the tasks get no PATH.
alice$ srun --export=NONE -w n2 hostname
| n2
