# From the controller's system calls: a submission is written to the store's log, and that is synced,
# before the answer leaves. Each sync is held up, so an answer that did not wait would overtake it.
root$ strace -f -y -s 8192 -o trace -e trace=pwrite64,fsync,fdatasync,sendto -e inject=fsync,fdatasync:delay_enter=200ms -p $(cat /run/daemon-ctl.pid) >tracer 2>&1 &
> echo $! >tracer.pid; await 'grep attached tracer'
alice$ sbatch --parsable -H -J needle --wrap true
| 1
# The answer is a message of two bytes, which say that the job's id is 1.
root$ await 'grep -F "\\0\\2\\10\\1\\0" trace'; kill $(cat tracer.pid); await 'grep detached tracer'
root$ awk '/pwrite64.*sluice.db-wal.*needle/ && !written++ { print "written" }
>   written && /sync\(.*sluice.db-wal/ { syncing = $1 }
>   $1 == syncing && /sync.* = 0/ && !synced++ { print "synced" }
>   /sendto.*\\0\\2\\10\\1\\0/ && !answered++ { print "answered" }' trace
| written
| synced
| answered
