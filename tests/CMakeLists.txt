_sluice_header_target(sluice_test_headers ${SLUICE_COMMON_HEADERS} <gmock/gmock.h> <gtest/gtest.h>)
if(SLUICE_SANITIZE)
  # Sanitized assertions are slow to optimise.
  set(SLUICE_TEST_OPTIONS -O0)
  target_compile_options(sluice_test_headers PRIVATE -O0)
  # A case of a property takes dozens of times as long.
  set(SLUICE_FEWER_CASES " max_success=10")
endif()

add_subdirectory(common)
add_subdirectory(ctld)
add_subdirectory(noded)
add_subdirectory(simulation)
add_subdirectory(mpi)
add_subdirectory(cli)
add_subdirectory(fuzz)
add_subdirectory(bench)
