sluice_library(sluice_link . sluice_auth sluice_proto crypto)
