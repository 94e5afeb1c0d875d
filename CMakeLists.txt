cmake_minimum_required(VERSION 3.25)
project(sluice VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(proto)
add_subdirectory(src/common)
add_subdirectory(src/ctld)
add_subdirectory(src/noded)
add_subdirectory(src/cli)
add_subdirectory(src/pam)

option(SLUICE_TESTS "Build the tests and benchmarks" ON)
if(SLUICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
