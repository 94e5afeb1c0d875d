# Only root and the daemons' users can be a node.
alice$ sed "s|/run/slurmd|$PWD/slurmd|; s|/srv/spool|$PWD|; s|/srv/log|$PWD|; s|Port=7001|Port=7011|" /srv/etc/slurm.conf >own.conf; echo SlurmdUser=alice >>own.conf
> slurmd -f own.conf -N n1; await 'grep "uid 2001, which is not root" slurmd-n1.log'
> kill $(cat slurmd-n1.pid); grep -c registered slurmd-n1.log
| 0
? 1
# auth/slurm needs a private key beside slurm.conf, and no munge.
root$ daemon stop n1 n2 n3 n4 ctl; kill $(cat /run/munge*/pid); sed -i 's|auth/munge|auth/slurm|' /srv/etc/slurm.conf; slurmd -D -N n1 2>log
? 1
root$ grep fatal log
| slurmd: fatal: /srv/etc/slurm.key: No such file or directory
root$ (umask 077; head -c 1024 /dev/urandom >/srv/etc/slurm.key); daemon start ctl n1 n2; await 'sinfo -h -n n1 -p batch -o %t' idle
alice$ sbatch -w n1 --wrap 'id -un; squeue -h -o %u; sleep 600'; await 'cat slurm-1.out' 'alice alice'
| Submitted batch job 1
bob$ scancel 1 2>&1 | grep -c 'Access/permission denied'
| 1
# A user who signs with a key of their own gets nowhere, and is told why.
bob$ sed "s|config_overrides|sign_socket_dir=$PWD/run|" /srv/etc/slurm.conf >slurm.conf; (umask 077; head -c 64 /dev/urandom >slurm.key)
> sluiced --login -D -f slurm.conf 2>log & await 'grep signing log'
> SLURM_CONF=$PWD/slurm.conf sbatch --wrap true 2>&1 | grep -c 'another key'; kill $!
| 1
# Whichever daemons of this host are alive go on signing.
root$ daemon kill n1 n2 ctl; daemon start ctl; await 'squeue -h -o "%i %u %T"' '1 alice RUNNING'; ls /run/sluice/sign-* | wc -l
| 1
