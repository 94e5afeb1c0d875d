# A reader that is slow holds the tasks back. No byte is lost, and no process of Sluice's grows.
alice$ cat >largest <<'END'
> #!/bin/bash
> # Says whether the peak memory of each of these is under 64 MB.
> for pid in $(pgrep -f '^(srun|slurmd|sluice-shepherd)'); do grep VmHWM /proc/$pid/status; done |
>   awk '$2 > most { most = $2 } END { print (most > 0 && most < 65536 ? "small" : most " kB") }'
> END
> cat >stalled <<'END'
> #!/bin/bash
> # Succeeds if the program has written much, and has stopped writing.
> written() { awk '/^wchar/ { print $2 }' "/proc/$(pgrep -xu alice "$1")/io"; }
> before=$(written "$1"); sleep 0.2; ((before > 100000 && before == $(written "$1")))
> END
> chmod +x largest stalled
> noise() { openssl enc -aes-128-ctr -K 00 -iv 00 </dev/zero 2>/dev/null | head -c 1G; }
> noise | srun sh -c 'cat; echo $$ >copied; until [ -e measured ]; do sleep 0.05; done' |
>   (await './stalled cat'; cksum) >got &
> await 'ls copied'; ./largest; touch measured; wait; noise | cksum | cmp - got
| small
# 512 tasks, each with unfinished lines on both streams, and a reader that starts only when all are stuck.
alice$ cat >chatter <<'END'
> #!/bin/bash
> printf %60000s >&2
> touch up/$SLURM_PROCID
> printf %300000s
> read -r
> END
> chmod +x chatter; mkdir up; mkfifo keys
> srun -N1 -n512 -O ./chatter <>keys 2>errors | (await 'ls up | wc -l' 512; ./largest >&2; echo >keys; wc -c); wc -c <errors
| 153600000
| 30720000
! small
# A job can end although its srun never reads again.
alice$ srun -J stuck yes 2>/dev/null > >(await 'ls later') &
> await './stalled yes'; scancel -n stuck; await 'squeue -h | wc -l' 0; touch later
