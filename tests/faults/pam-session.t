# UsePAM: the job runs within a session of the service "slurm", and under its limits.
conf: UsePAM=1
root$ mkdir /srv/pam; echo 'alice - nofile 321' >/srv/limits.conf
> printf '#!/bin/sh\necho $PAM_TYPE $PAM_USER >>/srv/sessions\n' >/srv/note; chmod +x /srv/note
> cat >/srv/pam/slurm <<'END'
> auth required pam_permit.so
> session requisite pam_succeed_if.so quiet user != bob
> session required pam_limits.so conf=/srv/limits.conf
> session required pam_exec.so /srv/note
> END
> nsenter -m -t "$(cat /run/slurmd-n1.pid)" mount --bind /srv/pam /etc/pam.d
alice$ sbatch -Q -W -w n1 --wrap 'ulimit -Hn; srun sh -c "ulimit -Hn"; cat /srv/sessions'; cat slurm-1.out
> await 'tail -n1 /srv/sessions' 'close_session alice'
| 321
| 321
| open_session alice
# A user who is turned down loses the job, and the node stays in service.
bob$ sbatch -Q -W -w n1 --wrap 'touch ran'; ls; sacct -nPX -j 2 -o state; await 'sinfo -h -n n1 -p batch -o %t' idle
> scontrol show job 2 | grep -o 'cannot open a PAM session for bob'
| FAILED
| cannot open a PAM session for bob
bob$ for i in 1 2 3; do srun -w n1 touch ran 2>/dev/null && echo ran; done; ls; await 'sinfo -h -n n1 -p batch -o %t' idle
