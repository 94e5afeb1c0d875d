sluice_library(sluice_job . sluice_notation sluice_proto)
