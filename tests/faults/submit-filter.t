# job_submit.lua sees every submission and update, and may change or refuse it.
root$ echo JobSubmitPlugins=lua >>/srv/etc/slurm.conf; scontrol reconfigure 2>&1 | grep -o 'cannot open.*'
| cannot open /srv/etc/job_submit.lua: No such file or directory
root$ cat >/srv/etc/job_submit.lua <<'END'
> function slurm_job_submit(job, partitions, uid)
>   if job.name == "broken" then return job.nothing.at_all end
>   if job.time_limit == slurm.NO_VAL then
>     slurm.log_user("%s, give a time limit", job.user_name)
>     return slurm.ESLURM_MISSING_TIME_LIMIT
>   end
>   if job.gres and job.gres:match("gpu") then
>     job.partition = "gpu"
>     slurm.log_user("sent to gpu, for up to %d minutes", partitions.gpu.max_time)
>   end
>   if job.name == "review" then job.priority = 0 end
>   job.admin_comment = "seen"
>   job.environment.SITE = "here"
>   return slurm.SUCCESS
> end
> function slurm_job_modify(changes, job, partitions, uid)
>   if changes.min_cpus ~= slurm.NO_VAL then return slurm.ERROR end
>   if changes.comment and job.name == "review" then
>     slurm.log_user("job %u is under review", job.job_id)
>     return slurm.ESLURM_ACCESS_DENIED
>   end
>   if changes.comment then changes.comment = changes.comment .. " for " .. job.job_id end
>   return slurm.SUCCESS
> end
> END
> scontrol reconfigure 2>/dev/null
alice$ sbatch --wrap true
! sbatch: error: alice, give a time limit
! sbatch: error: Batch job submission failed: Time limit specification required, but not provided
? 1
alice$ sbatch -W -t1 --gres=gpu:1 --wrap 'echo $SITE $SLURM_JOB_PARTITION'; cat slurm-1.out; scontrol show job 1 | field AdminComment
| Submitted batch job 1
| here gpu
| AdminComment=seen
! sbatch: sent to gpu, for up to 720 minutes
alice$ srun -t1 --gres=gpu:1 printenv SLURM_JOB_PARTITION
| gpu
! srun: sent to gpu, for up to 720 minutes
root$ sbatch -t1 -J broken --wrap true; grep -c "attempt to index a nil value" /srv/log/slurmctld.log
| 1
! sbatch: error: Batch job submission failed: Unspecified error
# The filter's hold is an administrator's.
alice$ sbatch -Q -t1 -J review --wrap true; squeue -h -j 3 -o %r; scontrol update job 3 comment=x 2>&1 | grep -o 'job 3 is under review'
| JobHeldAdmin
| job 3 is under review
alice$ sbatch -Q -t1 -H --wrap true; sbatch -Q -t1 -H --wrap true; scontrol update job 4,5 comment=mine; squeue -h -j 3,4,5 -o %k
| (null)
| mine for 4
| mine for 5
# An edit counts at once, unless it does not load.
root$ echo 'this is not Lua' >>/srv/etc/job_submit.lua; sbatch --wrap true 2>&1 | head -n1
> sed -i '$d; s/give a/please give a/' /srv/etc/job_submit.lua; sbatch --wrap true 2>&1 | head -n1
| sbatch: error: root, give a time limit
| sbatch: error: root, please give a time limit
