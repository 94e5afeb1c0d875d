sluice_library(sluice_metrics . sluice_core)
