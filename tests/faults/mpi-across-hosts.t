# MPI jobs run on hosts that share nothing but a switch, started from yet another host.
root$ split-hosts
alice$ cat >ring.c <<'END'
> #include <mpi.h>
> #include <stdio.h>
> #include <stdlib.h>
> #include <unistd.h>
> /* Each rank tells the next one the name of its host. */
> int main(int argc, char **argv) {
>   int rank, size;
>   char own[64] = "", other[64];
>   MPI_Init(&argc, &argv);
>   MPI_Comm_rank(MPI_COMM_WORLD, &rank);
>   MPI_Comm_size(MPI_COMM_WORLD, &size);
>   gethostname(own, sizeof own);
>   MPI_Sendrecv(own, 64, MPI_CHAR, (rank + 1) % size, 0, other, 64, MPI_CHAR, (rank + size - 1) % size, 0,
>                MPI_COMM_WORLD, MPI_STATUS_IGNORE);
>   printf("%d on %s heard from %s\n", rank, own, other);
> #ifdef MPICH
>   /* Over TCP, this MPICH hangs in MPI_Finalize under its own mpiexec too. */
>   return system("touch heard.$SLURM_JOB_ID.$SLURM_PROCID; await 'ls heard.$SLURM_JOB_ID.* | wc -l' $SLURM_NTASKS") != 0;
> #else
>   return MPI_Finalize();
> #endif
> }
> END
> mpicc.mpich -o with-mpich ring.c; mpicc.openmpi -o with-openmpi ring.c
root$ cat >/srv/login <<'END'
> #!/bin/sh
> cd ~alice && exec nsenter --net=/run/net-login setpriv --reuid=alice --regid=alice --init-groups env HOME=$PWD "$@"
> END
> chmod +x /srv/login; /srv/login srun -N4 sh -c 'echo $(hostname) $(hostname -I)' | cut -d' ' -f1,2 | sort
| n1 10.9.0.11
| n2 10.9.0.12
| n3 10.9.0.13
| n4 10.9.0.14
root$ /srv/login UCX_TLS=tcp,self srun --mpi=pmi2 -N4 ./with-mpich | sort
| 0 on n1 heard from n4
| 1 on n2 heard from n1
| 2 on n3 heard from n2
| 3 on n4 heard from n3
root$ /srv/login OMPI_MCA_btl=tcp,self OMPI_MCA_pml=ob1 srun --mpi=pmix -N4 ./with-openmpi | sort
| 0 on n1 heard from n4
| 1 on n2 heard from n1
| 2 on n3 heard from n2
| 3 on n4 heard from n3
# Without a fence that collects data, each rank fetches its peers' addresses when it needs them.
root$ /srv/login OMPI_MCA_btl=tcp,self OMPI_MCA_pml=ob1 OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_pmix_base_collect_data=0 \
>   OMPI_MCA_mpi_add_procs_cutoff=0 srun --mpi=pmix -w 'n[2-4]' -N3 ./with-openmpi | sort
| 0 on n2 heard from n4
| 1 on n3 heard from n2
| 2 on n4 heard from n3
# The components of a heterogeneous step are one world.
root$ /srv/login UCX_TLS=tcp,self srun -Q --mpi=pmi2 -w n3 -n2 ./with-mpich : -w n1 ./with-mpich | sort
| 0 on n3 heard from n1
| 1 on n3 heard from n3
| 2 on n1 heard from n3
root$ /srv/login OMPI_MCA_btl=tcp,self OMPI_MCA_pml=ob1 srun -Q --mpi=pmix -w n3 -n2 ./with-openmpi : -w n1 ./with-openmpi | sort
| 0 on n3 heard from n1
| 1 on n3 heard from n3
| 2 on n1 heard from n3
