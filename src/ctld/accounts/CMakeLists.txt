sluice_library(sluice_accounts . sluice_job)
