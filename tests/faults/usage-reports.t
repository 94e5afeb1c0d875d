# sreport and seff go by what jobs have really used, up to the present moment.
conf: TrackWCKey=yes
root$ { sacctmgr -i add account science,arts; sacctmgr -i add account physics parent=science
>   sacctmgr -i add user alice account=physics wckey=lasers; sacctmgr -i add user bob account=arts; } >/dev/null
> scontrol create reservation ReservationName=r StartTime=now Duration=60 Nodes=n4 Users=bob >/dev/null
alice$ sbatch -Q -W -n8 --wrap 'sleep 2'
bob$ sbatch -Q -W --reservation=r --wrap 'sleep 1; exit 3'
? 3
root$ sacct -anXP -o cputimeraw >used; report() { sreport -nP -t seconds "$@" start=now-1hours end=now+1hours; }
> { read -r a; read -r b; } <used
> diff <(report cluster AccountUtilizationByUser format=account,login,used) <(printf '%s\n' "root||$((a + b))" "arts||$b" "arts|bob|$b" "science||$a" "physics||$a" "physics|alice|$a")
> diff <(report cluster utilization format=allocated) <(echo $((a + b)))
> diff <(report user top topcount=1 format=login,account,used) <(echo "alice|physics|$a")
> diff <(report cluster WCKeyUtilizationByUser format=wckey,login,used) <(printf '%s\n' "lasers||$a" "lasers|alice|$a")
> diff <(report reservation utilization format=name,allocated) <(echo "r|$b")
> report job SizesByAccount grouping=4 acctasparent printjobcount
| test|arts|1|0|1|50.00%
| test|science|0|1|1|50.00%
bob$ seff 2
| Job ID: 2
| Cluster: test
| User/Group: bob/bob
| State: FAILED (exit code 3)
| Cores: 1
| CPU Utilized: 00:00:00
| CPU Efficiency: {*}% of 00:00:{*} core-walltime
| Job Wall-clock time: 00:00:{*}
| Memory Utilized: {*} MB
| Memory Efficiency: {*}% of 500.00 MB (500.00 MB/core)
bob$ seff 9
! seff: error: job 9: Invalid job id specified
? 1
