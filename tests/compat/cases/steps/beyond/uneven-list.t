# A job of srun's own has room for a list that names some nodes more often than others.
alice$ srun -m arbitrary -w n2,n2,n2,n1 -l hostname | sort
| 0: n2
| 1: n2
| 2: n2
| 3: n1
alice$ srun -m arbitrary -n3 -w n1,n2 true
! srun: error: You requested 3 tasks, but the list of nodes has only 2
? 1
