groups:
  - name: sluice
    rules:
      - alert: SluiceControllerDown
        expr: up{job="sluice"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The controller at {{ $labels.instance }} does not answer; running jobs go on"

      - alert: SluiceNodesDown
        expr: slurm_nodes_down > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes are down; sinfo -R says why"

      - alert: SluiceNodesNotResponding
        expr: slurm_nodes_noresp / slurm_nodes > 0.1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the nodes do not respond"

      - alert: SluiceNodesDrained
        expr: slurm_nodes_drained > 0
        for: 4h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes are drained; sinfo -R says why"

      - alert: SluiceUnkillableProcesses
        expr: sluice_nodes_unkillable > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes have a process that SIGKILL has not ended"

      - alert: SluiceManyLeftoverProcesses
        expr: increase(sluice_leftover_processes_total[1h]) > 1000
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "Job scripts left {{ $value | humanize }} processes behind within an hour, which were killed"

      - alert: SluiceNothingRuns
        expr: slurm_jobs_pending - slurm_jobs_hold > 0 and slurm_jobs_running == 0 and slurm_nodes_idle > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Jobs wait and none runs; sluice why JOB says what is in the way"

      - alert: SluiceSlowScheduler
        expr: histogram_quantile(0.99, rate(sluice_scheduler_pass_seconds_bucket[10m])) > 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A pass over the queue takes {{ $value | humanizeDuration }}"

      - alert: SluiceSlowCommits
        expr: histogram_quantile(0.99, rate(sluice_commit_seconds_bucket[10m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A commit takes {{ $value | humanizeDuration }}; look at the disk of StateSaveLocation"
