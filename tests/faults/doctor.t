# check-config reads files only; doctor asks the host and the controller.
alice$ sluice check-config --json | jq -c '[.nodes, .partitions, .errors]'
| [["n1","n2","n3","n4"],["batch","gpu"],[]]
alice$ printf '%s\n' ClusterName=c SlurmctldHost=h bf_window=60 KilWait=3 NodeName=n1 >bad.conf; sluice check-config bad.conf
| /srv/home/alice/bad.conf:3: error: unknown key "bf_window"
|     fix: it is a word of SchedulerParameters: write SchedulerParameters=bf_window=60, with commas and no blanks between the words
| /srv/home/alice/bad.conf:4: error: unknown key "KilWait"
|     fix: the nearest known key is KillWait
| nodes: 1 (n1)
| partitions: 0
| warnings: 0
| errors: 2
? 1
root$ sluice doctor -N n3 >out && grep -v -e ^cgroups -e 'fix: boot' out
| config      ok       /srv/etc/slurm.conf
| controller  ok       127.0.0.1 port 6817 answers
| key         ok       the controller accepts this host's credentials
| clock       ok       agrees with the controller's
| hardware    skipped  config_overrides takes the file's word for it
root$ sed '/config_overrides/d; s/RealMemory=4000/RealMemory=999999999/' /srv/etc/slurm.conf >/srv/etc/big.conf
> SLURM_CONF=/srv/etc/big.conf sluice doctor -N n1 | grep -A1 ^hardware
| hardware    error    n1 has {*} CPUs and {*} MB, and is configured with 4 and 999999999
|                      fix: write NodeName=n1 CPUs={*} RealMemory={*}
root$ rm /srv/dev/gpu1; sluice doctor -N n3 | grep ^hardware
| hardware    error    n3 lacks the device /srv/dev/gpu1
# A munged with another key.
root$ mkdir /run/other; (umask 077; head -c 128 /dev/urandom >/run/other/key)
> munged -f --key-file=/run/other/key --socket=/run/other/socket --pid-file=/run/other/pid --seed-file=/run/other/seed --log-file=/run/other/log
> { cat /srv/etc/slurm.conf; echo AuthInfo=socket=/run/other/socket; } >/srv/etc/other.conf; SLURM_CONF=/srv/etc/other.conf sluice doctor | grep ^key
| key         error    munge: {*}; is the munge key the same on both hosts?
root$ daemon stop ctl; sluice doctor >out; echo $?; grep -e ^controller -e ^clock out
| 1
| controller  error    127.0.0.1 port 6817: {*}
| clock       skipped  there is no time from the controller
