# A real Prometheus, with the example's configuration and rules, scrapes the controller.
conf: MetricsType=metrics/openmetrics
root$ cp /srv/prefix/share/sluice/monitoring/* . && sed -i 's/head:/127.0.0.1:/; s/30s/200ms/; /^global/a\  evaluation_interval: 200ms' prometheus.yml
> promtool check config prometheus.yml >/dev/null && promtool check rules alerts.yml | grep -o SUCCESS
> setsid prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=127.0.0.1:9090 >/srv/log/prometheus.out 2>&1 &
| SUCCESS
alice$ sbatch -Q -c2 --wrap 'sleep 600' && sbatch -Q -H --wrap true
root$ python3 -c 'import urllib.request as u; print(u.urlopen("http://127.0.0.1:6817/metrics").read().decode(), end="")' | promtool check metrics
root$ cat >ask <<'END'
> promtool query instant -o json http://127.0.0.1:9090 "$1" | jq -r '.[].value[1]'
> END
> await 'sh ask slurm_jobs_running' 1; await 'sh ask slurm_jobs_hold' 1; sh ask 'sum(slurm_node_cpus_alloc)'
| 2
# Every metric that the dashboard and the rules name has samples, and every panel's query is valid.
root$ grep -ohE '\b(slurm|sluice)_[a-z_]+' grafana-dashboard.json alerts.yml | sort -u >named; test $(wc -l <named) -gt 25
> promtool query labels http://127.0.0.1:9090 __name__ | sort | comm -23 named -
root$ jq -r '.panels[].targets[].expr' grafana-dashboard.json | sed 's/$instance/127.0.0.1:6817/g' | while read -r query; do
>   await "sh ask '$query' | grep ." || echo "$query"
> done
# A node that goes down sets its alert off.
root$ scontrol update NodeName=n4 State=DOWN Reason=fan; await "sh ask 'ALERTS{alertname=\"SluiceNodesDown\"}'" 1
