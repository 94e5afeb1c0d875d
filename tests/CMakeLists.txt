_sluice_header_target(sluice_test_headers ${SLUICE_COMMON_HEADERS} <gmock/gmock.h> <gtest/gtest.h>)

add_subdirectory(common)
add_subdirectory(ctld)
add_subdirectory(noded)
add_subdirectory(mpi)
add_subdirectory(cli)
add_subdirectory(bench)
