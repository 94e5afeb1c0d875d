sluice_library(sluice_notation . sluice_base)
