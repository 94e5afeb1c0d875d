sluice_library(sluice_cli_local . sluice_config)
