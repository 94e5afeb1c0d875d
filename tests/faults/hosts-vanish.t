# When a host drops off the network without a word, what depended on it ends.
conf: SlurmdTimeout=6
root$ split-hosts
root$ on_login() { nsenter --net=/run/net-login setpriv --reuid=alice --regid=alice --init-groups "$@"; }
> cd ~alice
> on_login srun -J runs -w 'n[1-2]' -N2 sh -c 'touch up.$SLURM_PROCID; exec sleep 9041' &>/dev/null &
> await 'ls up.0 up.1'
> on_login salloc -J holds -w n3 --exclusive sh -c 'touch up.2; exec sleep 600' &>/dev/null &
> await 'ls up.2'
> on_login srun -J waits -w n3 true &>/dev/null &
> await 'squeue -h -n waits -o %T' PENDING
> ip link set to-login down
> await 'squeue -h | wc -l' 0; pgrep -fc '^sleep 9041'; sacct -naXP --name=runs,holds,waits -o jobname,state
| 0
| runs|CANCELLED
| holds|CANCELLED
| waits|CANCELLED
alice$ (srun -J loses -w 'n[3-4]' -N2 sh -c 'touch on.$SLURM_PROCID; exec sleep 9042'; echo "status $?") &>log &
> await 'ls on.0 on.1'
root$ ip link set to-n4 down
alice$ await 'grep status log'; grep -c 'status 0' log; grep -q 'error:.*n4' log
| 0
alice$ await 'sacct -nX --name=loses -o state | grep -e FAIL'
root$ ip link set to-n4 up; await "! pgrep -f '^sleep 9042'"
