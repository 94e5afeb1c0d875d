sluice_library(sluice_sched . sluice_notation)
