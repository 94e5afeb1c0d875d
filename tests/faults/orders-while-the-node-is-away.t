# What is decided while a node's daemon is dead takes effect when it returns.
alice$ sbatch -Q -w n1 --wrap 'echo $$ >first; exec sleep 600'; sbatch -Q -w n1 --wrap 'echo $$ >second; exec sleep 600'
> await 'cat first second | wc -l' 2
root$ daemon kill n1; scancel 1; scontrol suspend 2; daemon start n1
alice$ await-job 1 CANCELLED; test ! -e /proc/$(cat first) && await 'grep "^State:.T" /proc/$(cat second)/status'
# A job that is cancelled before its script has started never starts.
root$ printf '#!/bin/sh\ncd /srv/home/root; /bin/touch began; until [ -e go ]; do /bin/sleep 0.1; done\n' >prolog; chmod +x prolog
> echo Prolog=$PWD/prolog >>/srv/etc/slurm.conf; scontrol reconfigure; await 'grep "slurm.conf again" /srv/log/slurmd-n2.log'
alice$ sbatch -Q -w n2 --wrap 'touch ran'; await 'ls /srv/home/root/began'; scancel 3
alice$ sbatch -Q -w n2 --wrap true; await 'pgrep -c ^prolog' 2
root$ touch go; await-job 3 CANCELLED; await-job 4 COMPLETED; test ! -e /srv/home/alice/ran
