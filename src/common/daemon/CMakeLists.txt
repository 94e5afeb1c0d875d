sluice_library(sluice_daemon . sluice_base spdlog fmt)
