# An allocation goes with the srun or salloc that it was made for, but not with the controller.
alice$ salloc -w n1 --exclusive sh -c 'touch up; until [ -e go ]; do sleep 0.1; done; srun hostname' &>kept &
> await 'ls up'; srun -w n1 true &>/dev/null & await-job 2 PENDING; kill -KILL $!; await-job 2 CANCELLED
alice$ srun -Q -w n1 echo waited &>waited & await-job 3 PENDING
root$ daemon kill ctl; daemon start ctl; await-job 1 RUNNING
alice$ touch go; await-job 3 COMPLETED; grep -x n1 kept; cat waited; await-job 1 COMPLETED
| n1
| waited
alice$ salloc -Q sh -c 'touch again; exec sleep 600' &>/dev/null & await 'ls again'; kill -KILL $!; await-job 4 CANCELLED
