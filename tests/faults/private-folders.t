# A job's /tmp lives under BasePath, and its removal follows none of the user's links.
conf: NamespaceType=namespace/tmpfs
conf: namespace.conf: AutoBasePath=true
conf: namespace.conf: BasePath=/srv/base/%n
conf: namespace.conf: NodeName=n2 BasePath=none
root$ mkdir /srv/kept; touch /srv/kept/file /tmp/of-the-host
alice$ sbatch -Q -w n1 --wrap 'ln -s /srv/kept /tmp/link; mkdir -p /tmp/locked/$(seq -s/ 300); chmod 0 /tmp/locked
> ls /tmp >seen; sleep 600'; await 'cat seen' 'link locked'
root$ daemon restart n1; ls /srv/base/n1/*/0
| link
| locked
alice$ echo sent >file; sbcast -j 1 file /tmp/file; srun --jobid=1 cat /tmp/file; ls /tmp/file
| sent
! ls: cannot access '/tmp/file': No such file or directory
? 2
alice$ scancel 1; await 'squeue -h | wc -l' 0; ls /srv/base/n1 /srv/kept; srun -w n2 ls /tmp/of-the-host
| /srv/base/n1:
|
| /srv/kept:
| file
| /tmp/of-the-host
