# --json has every key of Slurm's samples, with the same type, whatever bytes a job's text has.
conf: Licenses=matlab:2
alice$ sbatch -Q -W -J $'caf\xe9 "\\\t\xc3\xa9' --comment=$'\x01\xff' --wrap 'srun true'
> sbatch -Q -p gpu --gres=gpu:1 -L matlab --wrap 'srun sleep 600'; sbatch -Q -H -a 1-4 --wrap true; await 'squeue -hs -o %i | grep 2.0'
root$ scontrol create reservation ReservationName=r StartTime=now Duration=60 Nodes=n2 Users=bob >/dev/null
alice$ shape() { jq -r 'paths as $p | "\($p | map(strings) | join(".")) \(getpath($p) | type)"' | sort -u; }
> same() { file=$1; shift; diff <(shape </srv/kit/compat/json/$file.json) <("$@" --json | shape); }
> same squeue squeue -t all; same sinfo sinfo; same sacct sacct | grep '^<'
> for thing in job node partition; do same scontrol-show-$thing scontrol show $thing; done
alice$ sacct --json -j 1 | python3 -c 'import json, sys; print(ascii(json.loads(sys.stdin.buffer.read())["jobs"][0]["name"]))'
| 'caf\ufffd "\\\t\xe9'
alice$ sacct --json -X -j 3 | jq -r '.jobs[].array.task'; sacct --json -j 1.0 | jq -c '.jobs[] | [.job_id, .steps[].step.id]'
| 0x1E
| [1,"1.0"]
alice$ sacct --json -j 2 | jq -c '[.jobs[].tres.allocated[].id]'
| [1,2,4,5,1001]
alice$ squeue --json -r -j 3_[2-3] -M test | jq -c '[.jobs[].array_task_id.number]'; squeue --json -s 2.0 | jq -r '.steps[].name'
| [2,3]
| sleep
alice$ scontrol show res --json | jq -r '.reservations[].node_list'; scontrol show lic --json | jq -c '.licenses[] | [.LicenseName, .Free]'
| n2
| ["matlab",1]
alice$ SLURM_JSON=compact sinfo --json=v0.0.45 | wc -l; sinfo --json=v0.0.39
| 1
! sinfo: error: --json=v0.0.39 is not supported by Sluice
? 1
