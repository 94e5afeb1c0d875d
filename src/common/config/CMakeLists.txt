sluice_library(sluice_config . sluice_base sluice_notation sluice_proto)
