conf: SlurmctldParameters=enable_configless
conf: NodeSet=spare Feature=spare
conf: PartitionName=spare Nodes=spare
alice$ mkfifo gate; sbatch -Q -w n2 --wrap 'cat gate'; await 'squeue -h -o %T' RUNNING
# A node that is added to slurm.conf needs a reconfigure, and no restart. This one sorts first.
root$ printf '%s\n' 'NodeName=a1 NodeAddr=127.0.0.1 Port=7005 Features=spare' >>/srv/etc/slurm.conf
> scontrol reconfigure && slurmd -N a1 && srun -Q -p spare printenv SLURMD_NODENAME
| a1
# With -Z a node joins by itself, and its features put it in a partition.
root$ slurmd -Z -N d1 --conf 'CPUs=3 RealMemory=2000 Port=7006 Feature=spare' && await 'sinfo -h -n d1 -p spare -o "%c %m %t"' '3 2000 idle'
> srun -Q -p spare -w d1 printenv SLURMD_NODENAME
| d1
# It needs no slurm.conf either, and has the hardware that it finds.
root$ env -u SLURM_CONF slurmd -Z --conf-server 127.0.0.1 --conf 'NodeName=d2 Port=7007 Feature=spare'
> await 'sinfo -h -n d2 -p spare -o "CPUs=%c %t"' "$(slurmd -C | grep -o 'CPUs=[0-9]*') idle"
# One that scontrol has made starts as any other.
root$ scontrol create NodeName=c1 NodeAddr=127.0.0.1 Port=7008 CPUs=2 RealMemory=1500 Features=spare
> slurmd -N c1 && await 'sinfo -h -n c1 -p spare -o "%c %m %t"' '2 1500 idle'; srun -Q -p spare -w c1 printenv SLURMD_NODENAME
| c1
# They outlast a reconfigure and a restart of the controller, as does the job from before.
root$ scontrol reconfigure; daemon restart ctl; srun -Q -p spare -N4 printenv SLURMD_NODENAME | sort
| a1
| c1
| d1
| d2
alice$ echo >gate; await 'sacct -nXP -j 1 -o State,NodeList' 'COMPLETED|n2'
root$ slurmd -Z -N d3 --conf CPUs=many
! slurmd: fatal: CPUs=many: expected a whole number from 0 to 65535
? 1
root$ slurmd -N d3 --conf CPUs=2
! slurmd: fatal: --conf needs -Z
? 1
