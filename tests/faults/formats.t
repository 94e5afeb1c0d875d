# What a release of format 1 stored opens whole. tests/formats/make says what it holds.
# The nodes may have booted since it was made, which must not keep them down.
conf: ReturnToService=2
conf: PreemptType=preempt/partition_prio
conf: PreemptMode=CANCEL
conf: PartitionName=urgent Nodes=n4 PriorityTier=2
root$ daemon stop n1 n2 n3 n4 ctl; rm -r /srv/state/* /srv/spool/*; tar -C /srv -xf /srv/kit/formats/1.tar.gz; daemon start ctl
> echo 'sacct -naXDP -S 2020-01-01 -j $(seq -s, 22) -o jobid,jobname,state,exitcode,account,qos,comment' >jobs; sh jobs
| 1|timeout|TIMEOUT|0:0|lab|normal|
| 2|completed|COMPLETED|0:0|lab|fast|café
| 3|failed|FAILED|3:0|lab|normal|
| 4|out-of-memory|OUT_OF_MEMORY|0:125|lab|normal|
| 5|cancelled|CANCELLED by 0|0:0|lab|normal|
| 6|deadline|DEADLINE|0:0|lab|normal|
| 7|preempted|PREEMPTED|0:0|lab|normal|
| 8|preemptor|COMPLETED|0:0|lab|normal|
| 9|node-fail|NODE_FAIL|0:0|lab|normal|
| 10|requeued|REQUEUED|0:0|lab|normal|
| 10|requeued|PENDING|0:0|lab|normal|
| 11|suspended|SUSPENDED|0:0|lab|normal|
| 12|running|RUNNING|0:0|lab|normal|
| 13|ends-in-the-spool|RUNNING|0:0|lab|normal|
| 14|completing|CANCELLED by 0|0:0|lab|normal|
| 15|dependent|PENDING|0:0|lab|normal|
| 16_[1-3%1]|array|PENDING|0:0|lab|normal|
| 17+0|het|PENDING|0:0|lab|normal|
| 17+1|het|PENDING|0:0|lab|normal|
root$ sacct -nP -j 2.0 -o jobid,jobname,state; scontrol write batch_script 3 - | tail -1; sshare -nP -A lab -o account,rawshares | head -1
> sacctmgr -nP show assoc user=alice format=account,maxjobs,qos; sinfo -h -R -o '%N %E'; scontrol show res | grep -o 'ReservationName=[^ ]*'; strigger --get -n | grep -m1 -c /bin/true
| 2.0|true|COMPLETED
| exit 3
| lab|3
| lab|50|fast,normal
| n4 broken
| ReservationName=later
| 1
# A spool has the end of a job that the controller had not heard of, even after a reboot.
root$ cat /proc/sys/kernel/random/uuid >boot; mount --bind boot /proc/sys/kernel/random/boot_id
> daemon start n1 n2 n3 n4; await 'sacct -nXP -j 13 -o state,exitcode' 'FAILED|7:0'
alice$ touch go; scontrol release $(squeue -h -t PD -o %A); await 'squeue -h | wc -l' 0; sort runs
| array 1
| array 2
| array 3
| dependent
| het
# It moves to PostgreSQL too.
root$ sh jobs >before; split-hosts; two-controllers; sh jobs | head -$(wc -l <before) | cmp - before
