sluice_library(sluice_core . sluice_sched sluice_accounts sluice_config sluice_job)
