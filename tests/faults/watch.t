# sluice watch and sbatch --wait miss nothing, whatever becomes of the controller meanwhile.
alice$ sbatch -Q -H -J first --wrap 'await "ls go"; exit 3'
> { sluice watch --json 1 >one; echo $? >watched; } >/dev/null 2>&1 &
> sluice watch --json --me --cursor-file=place >all 2>&1 & echo $! >pid
> await 'test -s one -a -s place'; cp place start
bob$ { sbatch -Q -W -a 1-3 --wrap 'await "ls go"; exit $SLURM_ARRAY_TASK_ID'; echo $? >waited; } >/dev/null 2>&1 &
> await 'squeue -h -u bob -o %t' 'R R R'
alice$ scontrol release 1; await-job 1 RUNNING
root$ daemon kill ctl; touch ~alice/go ~bob/go; daemon start ctl
bob$ await 'cat waited' 3
alice$ await 'cat watched' 0; jq -c 'select(.state != "COMPLETING") | [.id, .state, .done, .exit_code]' one | uniq
| ["1","PENDING",false,0]
| ["1","RUNNING",false,0]
| ["1","FAILED",true,3]
# A later run goes on from the file's cursor, and an earlier cursor gives the same changes again.
alice$ await "grep FAILED all && ! cmp start place"; kill $(cat pid); jq -r .user all | uniq
| alice
alice$ diff all <(sluice watch --json --cursor=$(cat start) 1)
alice$ sluice watch -h -t FAILED --cursor-file=start 1 | cut -c20-; sluice watch -h --cursor-file=start 1
|             1 FAILED        alice      first        exit 3:0
# Jobs that are done already, tasks of an array, and an array that is cancelled while it waits.
alice$ sluice watch --json 2_1 | jq -c '[.id, .state]'
| ["2_1","FAILED"]
alice$ id=$(sbatch --parsable -H -a 1-4 --wrap true); sluice watch --json $id >array & await 'test -s array'; scancel ${id}_2; scancel $id; wait $!
> jq -r .state array | uniq
| PENDING
| CANCELLED
alice$ sbatch -Q -W -n1 : -n1 --wrap 'exit 5'
? 5
alice$ sluice watch 99
! sluice: error: Invalid job id specified
? 1
alice$ sluice watch --cursor=nonsense
! sluice: error: The events after this cursor are no longer kept
? 1
alice$ sluice watch -u bob 1
! sluice: error: Jobs that are named take no filter but --states
? 1
