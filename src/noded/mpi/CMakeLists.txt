# Debian keeps PMIx's headers in a folder of their own.
find_path(PMIX_INCLUDE_DIR pmix_server.h REQUIRED
          PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/pmix2/include)
find_library(PMIX_LIBRARY pmix REQUIRED)

sluice_library(sluice_mpi . sluice_base sluice_proto ${PMIX_LIBRARY})
target_include_directories(sluice_mpi SYSTEM PRIVATE ${PMIX_INCLUDE_DIR})
sluice_program(sluice-pmi MAIN main.cpp DESTINATION sbin DEPENDS sluice_mpi)
