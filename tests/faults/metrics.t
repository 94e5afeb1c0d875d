# The metrics share SlurmctldPort with gRPC, and keep what is private.
root$ curl -s localhost:6817/metrics; echo MetricsType=metrics/openmetrics >>/srv/etc/slurm.conf; scontrol reconfigure 2>/dev/null
| slurm.conf lacks MetricsType=metrics/openmetrics
alice$ sbatch -Q -W -w n2 --wrap 'setsid sleep 600 &'; sbatch -Q -w n1 -c3 --wrap 'sleep 600'; sbatch -Q -H -a 1-5 -p gpu --wrap true; await-job 2 RUNNING
> curl -s localhost:6817/metrics | grep -E '^(slurm_jobs(_pending|_running|_hold|_completed|_cpus_alloc)?|slurm_nodes_(idle|mixed)|sluice_leftover[a-z_]*) |^slurm_(node_cpus_idle.*n1|partition_jobs_pending)'
| slurm_jobs 7
| slurm_jobs_pending 5
| slurm_jobs_hold 5
| slurm_jobs_running 1
| slurm_jobs_completed 1
| slurm_jobs_cpus_alloc 3
| sluice_leftover_processes_total 1
| slurm_nodes_idle 3
| slurm_nodes_mixed 1
| slurm_node_cpus_idle{node="n1"} 1
| slurm_partition_jobs_pending{partition="batch"} 0
| slurm_partition_jobs_pending{partition="gpu"} 5
alice$ curl -s localhost:6817/metrics/jobs-users-accts | grep '^slurm_user_jobs_running'; curl -s localhost:6817/other
> curl -s localhost:6817/metrics/scheduler | grep -cE '^sluice_(commit|scheduler_pass)_seconds_count [1-9]'
| slurm_user_jobs_running{username="alice"} 1
| this port has gRPC, and /metrics
| 2
root$ echo PrivateData=jobs >>/srv/etc/slurm.conf; scontrol reconfigure 2>/dev/null
> get() { curl -s -o /dev/null -w '%{http_code} ' -H "Authorization: Bearer $(scontrol token username=$1 | cut -d= -f2)" localhost:6817/metrics; }
> get alice; get root; echo MetricsAuthUsers=alice >>/srv/etc/slurm.conf; scontrol reconfigure 2>/dev/null; get alice; get bob; echo
| 401 200 200 401
