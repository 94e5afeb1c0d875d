# Logins through a real sshd, whose keys and PAM files exist only within the cluster.
root$ mkdir -p /srv/ssh/pam.d /run/sshd; cd /srv/ssh; ssh-keygen -q -t ed25519 -N '' -f host; ssh-keygen -q -t ed25519 -N '' -f key
> for user in alice bob root; do install -o $user -m 600 key key.$user; done
> cat >sshd_config <<END
> ListenAddress 127.0.0.11
> HostKey /srv/ssh/host
> AuthorizedKeysFile /srv/ssh/key.pub
> StrictModes no
> UsePAM yes
> PidFile none
> END
> cat >pam.d/sshd <<END
> auth required pam_permit.so
> account required /srv/prefix/lib/security/pam_sluice_adopt.so
> session required pam_permit.so
> END
> cat >login <<'END'
> #!/bin/sh
> exec ssh -F none -i "/srv/ssh/key.$(id -un)" -o BatchMode=yes -o UserKnownHostsFile=/srv/ssh/known n1 "$@" </dev/null
> END
> chmod +x login; echo "n1 $(cat host.pub)" >known
> unshare --uts --mount sh -ec 'hostname n1; mount --bind /srv/ssh/pam.d /etc/pam.d
>   exec /usr/sbin/sshd -f /srv/ssh/sshd_config -E /srv/log/sshd.log'
> await '/srv/ssh/login id -un' root
# A job on another node is no ticket.
alice$ sbatch -Q -w n2 --wrap 'exec sleep 9001'; await "pgrep -f '^sleep 9001'"; /srv/ssh/login true 2>&1 | grep -o 'Access.*node'
| Access denied by pam_sluice_adopt: you have no active jobs on this node
alice$ sbatch -Q -w n1 --wrap 'exec sleep 9002'; await "pgrep -f '^sleep 9002'"
> /srv/ssh/login 'echo "in job $SLURM_JOB_ID"; setsid -f sleep 9003 </dev/null >/dev/null 2>&1'; await "pgrep -f '^sleep 9003'"
> sluice ps n1 --json | jq -c '.processes[] | select(.command == "sleep 9003") | [.owner, .job, .step]'
| in job 2
| ["job",2,"extern"]
bob$ /srv/ssh/login echo in 2>/dev/null
? 255
root$ /srv/ssh/login 'setsid -f sleep 9004 </dev/null >/dev/null 2>&1'
# An open login ends with the job too, and root's stays.
alice$ /srv/ssh/login 'exec sleep 9005' 2>/dev/null & await "pgrep -f '^sleep 9005'"
> scancel 2; await-job 2 CANCELLED; wait; pgrep -fa '^sleep 900' | cut -d' ' -f2-
| sleep 9001
| sleep 9004
# With several jobs the newest is taken, unless an option says otherwise.
alice$ for i in 3 4; do sbatch -Q -w n1 --wrap 'exec sleep 9006'; done; await "pgrep -fc '^sleep 9006'" 2; /srv/ssh/login 'echo $SLURM_JOB_ID'
| 4
root$ sed -i '/adopt/s/$/ action_unknown=deny/' /srv/ssh/pam.d/sshd
alice$ /srv/ssh/login true 2>&1 | grep -o 'you have several jobs'
| you have several jobs
# As a session module it adopts, and keeps nobody out.
root$ cp /srv/ssh/pam.d/sshd /srv/ssh/saved; printf '%s required %s\n' auth pam_permit.so account pam_permit.so session /srv/prefix/lib/security/pam_sluice_adopt.so >/srv/ssh/pam.d/sshd
alice$ /srv/ssh/login 'grep -o "job_4.*extern" /proc/self/cgroup'
| job_4-{*}/step_extern
bob$ /srv/ssh/login id -un
| bob
root$ cp /srv/ssh/saved /srv/ssh/pam.d/sshd; daemon stop n1; /srv/ssh/login id -un
| root
alice$ /srv/ssh/login true 2>&1 | grep -o 'Access.*answer'
| Access denied by pam_sluice_adopt: the node's daemon does not answer
# Without cgroups, and with a /tmp of the job's own.
root$ daemon start n1; scancel 3 4; await-job 3 CANCELLED; await-job 4 CANCELLED; daemon stop n1
> sed -i 's/^SlurmdParameters=.*/&,no_cgroups\nJobContainerType=job_container\/tmpfs/' "$SLURM_CONF"; daemon start n1
alice$ sbatch -Q -w n1 --wrap 'echo private >/tmp/note; exec sleep 9007'; await "pgrep -f '^sleep 9007'"; ls /tmp | grep -c note
> /srv/ssh/login 'cat /tmp/note; setsid -f sleep 9008 </dev/null >/dev/null 2>&1'
> /srv/ssh/login 'exec sleep 9009' 2>/dev/null &
> await "pgrep -fc '^sleep 900[89]'" 2; scancel 5; await-job 5 CANCELLED; wait; pgrep -fa '^sleep 900' | cut -d' ' -f2-
| 0
| private
| sleep 9001
| sleep 9004
