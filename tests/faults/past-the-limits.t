# Past a limit, the refusal is clear. Each command has 200 MB and five seconds of CPU to give it.
conf: SlurmctldParameters=max_host_connections=40
alice$ echo 'ulimit -v 200000 -t 5; "$@" 2>&1 >/dev/null | tail -2 | cut -c1-150' >capped
alice$ { echo '#!/bin/sh'; head -c 5000000 /dev/zero | tr '\0' '#'; } >large.sh; bash capped sbatch large.sh; yes '#!/bin/sh' | bash capped sbatch
| sbatch: error: Batch job submission failed: Pathname of a file, directory or other parameter too long
| sbatch: hint: the script has 5000010 bytes, and max_script_size is 4194304
| sbatch: error: the script on standard input: larger than 33554432 bytes
alice$ for i in $(seq 200); do printf 'V%s=%0100000d\0' $i 0; done >environment; bash capped sbatch --export-file=environment --wrap true
| sbatch: error: Batch job submission failed: Pathname of a file, directory or other parameter too long
| sbatch: hint: the request has 200{*} bytes, and the limit is 16777216
alice$ bash capped scontrol show hostnames 'n[1-99999999999]'; bash capped sbatch -w 'a[1-9999]b[1-9999]c[1-9999]' --wrap true
| Invalid hostlist: n[1-99999999999]
| scontrol: hint: it has over 1048576 names
| sbatch: error: Batch job submission failed: Invalid node name specified
| sbatch: hint: Invalid hostlist: a[1-9999]b[1-9999]c[1-9999]; it has over 1048576 names
alice$ bash capped sbatch -a 0-4000000000 --wrap true
| sbatch: error: Batch job submission failed: Invalid job array specification
| sbatch: hint: write indexes as in 0-15, 1,3,7 or 0-99:2%10; MaxArraySize allows up to index 1000
alice$ bash capped sbatch -C "$(printf '(%.0s' $(seq 20000))intel$(printf ')%.0s' $(seq 20000))" --wrap true
> bash capped sbatch -C "$(printf '[intel|amd]&%.0s' $(seq 9000))ssd" --wrap true
> { printf '#!/bin/sh\n#SBATCH -d afterany'; printf ':1%.0s' $(seq 1000000); } >job.sh; bash capped sbatch job.sh
| sbatch: error: Batch job submission failed: Invalid feature specification
| sbatch: hint: parentheses nest 32 deep at most
| sbatch: error: Batch job submission failed: Pathname of a file, directory or other parameter too long
| sbatch: hint: the constraint is longer than 65536 bytes
| sbatch: error: Batch job submission failed: Job dependency problem
| sbatch: hint: it is longer than 1048576 bytes
alice$ printf 'Include loop.conf\nInclude loop.conf\n' >loop.conf; SLURM_CONF=loop.conf bash capped squeue
| squeue: error: /srv/home/alice/loop.conf line 1: too many nested Include lines
| squeue: hint: does /srv/home/alice/loop.conf include itself?
alice$ python3 - <<'END'
> import socket, subprocess
> held = [socket.create_connection(("127.0.0.1", 6817)) for _ in range(60)]
> for one in held:
>     one.send(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
>     one.recv(1)
> subprocess.run("squeue")
> END
> await squeue
! slurm_load_jobs error: The controller turned the connection away: 127.0.0.1 has 40 connections, which is max_host_connections
# The API refuses a user who is over the rate, and commands slow down instead.
root$ echo SlurmctldParameters=rl_enable,rl_bucket_size=2,rl_refill_rate=4 >>$SLURM_CONF; scontrol reconfigure
alice$ for i in $(seq 10); do sbatch -Q -H -J slowed --wrap true; done; squeue -h -n slowed | wc -l
| 10
root$ awk '/VmHWM/ { print ($2 < 200000) }' /proc/$(cat /run/slurmctld.pid)/status
| 1
