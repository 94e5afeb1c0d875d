# Strays that keep changing their pid, or keep forking, are gone before an exclusive job starts.
# Those of its owner and of exempt users stay.
conf: SlurmdParameters=config_overrides,stray_processes=kill,stray_exempt=carol:nobody
# Each holds a lock, which all its children share. They give up by themselves after a minute.
bob$ setsid flock /tmp/hopper perl -e '$end = time + 60; while (time < $end) { exit if fork }' </dev/null >/dev/null 2>&1 &
> ulimit -u 60
> setsid flock /tmp/breeder perl -e 'alarm 60; $end = time + 60; while (time < $end) { fork; select undef, undef, undef, 0.01 }' </dev/null >/dev/null 2>&1 &
carol$ setsid sleep 9001 </dev/null >/dev/null 2>&1 &
alice$ setsid sleep 9002 </dev/null >/dev/null 2>&1 &
root$ await '! flock -n /tmp/hopper true && (( $(pgrep -c -u bob) > 30 ))'; await "pgrep -fc '^sleep 900'" 2
alice$ srun -w n1 --exclusive sh -c 'for f in hopper breeder; do flock -n /tmp/$f echo "$f is gone"; done; pgrep -fc "^sleep 900"'
| hopper is gone
| breeder is gone
| 2
root$ grep -c 'exclusive job 1: killed stray processes: pid [0-9]* of bob' /srv/log/slurmd-n1.log
| 1
# The pid changer alone, with nothing else to make the daemon look twice.
bob$ perl -e 'open F, "/tmp/hopper"; flock F, 2; close STDOUT; close STDERR; $end = time + 60; while (time < $end) { exit if fork }' </dev/null
alice$ flock -n /tmp/hopper true || srun -w n1 --exclusive flock -n /tmp/hopper echo gone
| gone
