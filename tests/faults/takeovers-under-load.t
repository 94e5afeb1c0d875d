# A controller that changes its role closes its port amid calls, and must live through that.
root$ split-hosts; two-controllers
> for user in 1 2 3 4 5 6; do (until [ -e stop ]; do scontrol ping; done &>/dev/null &); done
> for round in $(seq 30); do scontrol takeover $((round % 2)) && [ $(pgrep -cx slurmctld) = 2 ] || break; done
> touch stop; echo $round; await 'srun -N4 true'
| 30
