sluice_library(sluice_tls . sluice_config Threads::Threads ${CMAKE_DL_LIBS})
