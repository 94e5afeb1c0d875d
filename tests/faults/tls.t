# With TLSType, nothing between hosts can be read, and only the site's own servers are believed.
conf: MetricsType=metrics/openmetrics
conf: MaxNodeCount=8
conf: SlurmctldParameters=enable_configless
root$ split-hosts; daemon stop n1 n2 n3 n4 ctl; cd /srv/etc; echo TLSType=tls/s2n >>slurm.conf; slurmctld 2>&1 | grep fatal
| slurmctld: fatal: TLS: /srv/etc/ctld_cert.pem: No such file or directory
root$ cd /srv/etc; make() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=$1 -keyout $1_cert_key.pem -out $1_cert.pem "${@:2}" 2>/dev/null; }
> make ca; make other; make ctld -CA ca_cert.pem -CAkey ca_cert_key.pem -addext subjectAltName=DNS:ctl; slurmd -N n1 2>&1 | grep fatal
> make slurmd -CA ca_cert.pem -CAkey ca_cert_key.pem
> daemon start ctl; for n in n1 n2 n3 n4; do nsenter --net=/run/net-$n daemon start $n; done; await 'srun -N4 true'
| slurmd: fatal: TLS: /srv/etc/slurmd_cert.pem: No such file or directory{*}
root$ python3 -c '
> import socket
> wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
> with open("/srv/wire", "wb", 0) as seen:
>     while True:
>         seen.write(wire.recv(1 << 17))' &>/dev/null & echo $! >tap.pid; await 'ls /srv/wire'
root$ cd ~alice; login() { nsenter --net=/run/net-login setpriv --reuid=alice --regid=alice --init-groups "$@"; }
> echo topsecret >file; login sbatch -Q -W -N2 -J topsecret --wrap 'sbcast file /tmp/copy.$SLURM_JOB_ID -f; srun cat file'
> login srun -N2 sh -c 'cat; echo $SLURM_LAUNCH_NODE_IPADDR' <file | sort; login sacct -nXP --name topsecret -o state
| 10.9.0.10
| 10.9.0.10
| topsecret
| topsecret
| COMPLETED
root$ curl -s --cacert /srv/etc/ca_cert.pem https://ctl:6817/metrics/nodes | grep -c '^slurm_nodes 4'; curl -s ctl:6817/metrics | wc -c
| 1
| 0
root$ kill $(cat tap.pid); [ $(stat -c %s /srv/wire) -gt 20000 ]; grep -ac -e topsecret -e sluice.v1 -e MUNGE -e slurm_nodes /srv/wire
| 0
? 1
alice$ head -c 50000000 /dev/urandom >large; srun cat <large | (sleep 1; cmp - large)
# A step goes on through a restart of its node's daemon, and dies with its srun.
alice$ (srun -w n1 sh -c 'touch up; until [ -e go ]; do sleep 0.1; done; echo after'; echo "status $?") &>log &
> srun -w n1 sh -c 'touch up2; exec sleep 9051' &>/dev/null & echo $! >srun.pid; await 'ls up up2'
root$ daemon kill n1; nsenter --net=/run/net-n1 daemon start n1
alice$ touch go; await 'cat log' 'after status 0'; kill -KILL $(cat srun.pid); await "! pgrep -f '^sleep 9051'"; await 'pgrep -c sluice-tls' 4
alice$ with() { (grep -v TLS $SLURM_CONF; printf '%s\n' "$@") >own.conf; SLURM_CONF=~/own.conf squeue -h 2>&1 | head -1; }
> with; with TLSType=tls/s2n TLSParameters=ca_cert_file=/srv/etc/other_cert.pem
| {*}The controller turned the connection away: it speaks only TLS, as its TLSType says
| {*}TLS: the other side's certificate is not trusted: {*}
# The controller's certificate has its name, and the nodes' has none.
alice$ (cat $SLURM_CONF; echo TLSParameters=ca_cert_file=/srv/etc/ca_cert.pem,verify_host) >own.conf; export SLURM_CONF=~/own.conf
> scontrol ping; srun true 2>&1 | grep -m1 -c 'not trusted: hostname mismatch'
| Slurmctld(primary) at ctl is UP
| 1
# A node fetches its configuration over TLS, and is known by its address.
root$ add-host d1 10.9.0.31; echo TLSParameters=slurmd_cert_file=/srv/etc/slurmd_cert.pem,slurmd_cert_key_file=/srv/etc/slurmd_cert_key.pem,ca_cert_file=/srv/etc/ca_cert.pem >>$SLURM_CONF; scontrol reconfigure
> nsenter --net=/run/net-d1 unshare --uts --mount sh -c 'hostname d1; mount --bind /run/munge-n1 /run/munge; env -u SLURM_CONF slurmd -Z --conf-server ctl --ca-cert-file /srv/etc/ca_cert.pem'
> await 'scontrol show node d1 | grep -o "NodeAddr=[^ ]*"' NodeAddr=10.9.0.31
