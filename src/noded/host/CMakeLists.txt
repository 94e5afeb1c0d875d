sluice_library(sluice_host . sluice_config)
