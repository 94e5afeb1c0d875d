# When one of its nodes fails, a step ends on the others, and srun names the node.
alice$ (srun -w 'n[1-2]' sh -c 'echo $PPID >keeper.$SLURMD_NODENAME; exec sleep 9050'; echo "status $?") &>log &
> await 'cat keeper.* | wc -l' 2
root$ keeper=$(cat /srv/home/alice/keeper.n2); daemon kill n2; shepherd=$(ps -o ppid= -p $keeper); kill -STOP $shepherd; kill -KILL $keeper $shepherd
alice$ await 'grep status log'; grep -c 'status 0' log; grep -qi 'node failure on n2' log && echo named
| 0
| named
alice$ await "pgrep -fc '^sleep 9050' || true" 0
root$ daemon start n2; await 'squeue -h | wc -l' 0
# The same holds when only the controller knows of it.
alice$ (srun -w 'n[3-4]' sleep 9051; echo "status $?") &>log &
> await "pgrep -fc '^[^ ]*sleep 9051'" 2
root$ scontrol update NodeName=n4 State=DOWN Reason=test
alice$ await 'grep status log'; grep -c 'status 0' log; grep -qi 'node failure on n4' log && echo named
| 0
| named
alice$ await "pgrep -fc '^[^ ]*sleep 9051' || true" 0
