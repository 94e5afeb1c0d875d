# A node that has less than is configured says how much, and comes back with a good registration.
conf: NodeName=n1 Port=7001 CoreSpecCount=1 MemSpecLimit=100
root$ scontrol show node n1 | grep Spec
|    CoreSpecCount=1 CPUSpecList=3 MemSpecLimit=100
root$ mv /srv/dev/gpu1 /srv/dev/away; daemon restart n3; await 'sinfo -h -p gpu -n n3 -o %t' inval; sinfo -h -p gpu -n n3 -o %E
| gres/gpu count reported lower than configured (1 < 2); set NodeName=n3 Gres=gpu:a100:1
root$ mv /srv/dev/away /srv/dev/gpu1; scontrol reconfigure; await 'sinfo -h -p gpu -n n3 -o "%t %E"' 'idle none'
# AutoDetect, on a made-up driver that only this daemon sees.
root$ mkdir -p /srv/fake/dev; cp -a /dev/null /dev/urandom /srv/fake/dev
> gpu() { mkdir -p /srv/fake/driver/nvidia/gpus/$1; printf 'Model: \t Tesla V100-PCIE-32GB\nDevice Minor: \t %s\n' $2 >/srv/fake/driver/nvidia/gpus/$1/information; }
> gpu 0000:3b:00.0 5; gpu 0000:af:00.0 6; mknod /srv/fake/dev/nvidia5 c 1 5
> sed -i 's/^NodeName=n4.*/NodeName=n4 AutoDetect=nvml/' /srv/etc/gres.conf; daemon stop n4; scontrol reconfigure
> setsid unshare --mount sh -ec 'mount --bind /srv/fake/driver /proc/driver; mount --bind /srv/fake/dev /dev
>   slurmd -G -N n4 >/srv/found; exec slurmd -D -N n4' </dev/null >/dev/null 2>&1 &
> await 'sinfo -h -p gpu -n n4 -o %t' inval; sinfo -h -p gpu -n n4 -o %E; cat /srv/found
| gres/gpu count reported lower than configured (1 < 2); set NodeName=n4 Gres=gpu:v100:1
| Gres Name=gpu Type=v100 Count=2 File=/dev/nvidia5
root$ mknod /srv/fake/dev/nvidia6 c 1 7; scontrol reconfigure; await 'sinfo -h -p gpu -n n4 -o %t' idle
> srun -w n4 --gres=gpu:2 printenv CUDA_VISIBLE_DEVICES
| 5,6
# The corrected line, put in slurm.conf, is enough.
root$ sed -i 's/^SlurmdParameters=.*//; s/^NodeName=n2 .*/NodeName=n2 Port=7002 CoresPerSocket=1 RealMemory=900000000/' "$SLURM_CONF"
> scontrol reconfigure; await 'sinfo -h -p batch -n n2 -o %t' inval; sinfo -h -p batch -n n2 -o %E | tee reason
| Low RealMemory (reported:{*} < configured:900000000); set NodeName=n2 RealMemory={*}
root$ sed -i "s/RealMemory=900000000/$(grep -o 'RealMemory=.*' reason)/" "$SLURM_CONF"; scontrol reconfigure
> await 'sinfo -h -p batch -n n2 -o "%t %E"' 'idle none'
