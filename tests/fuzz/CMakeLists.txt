sluice_library(sluice_fuzz_targets . sluice_sim sluice_cli_options sluice_mpi)
target_include_directories(sluice_fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR})
sluice_test(fuzz_seeds_test seeds sluice_fuzz_targets)

# Every build compiles it, so that it is linted too.
add_library(sluice_fuzz_main OBJECT main.cpp)
_sluice_configure(sluice_fuzz_main sluice_headers)
target_link_libraries(sluice_fuzz_main PUBLIC sluice_fuzz_targets)
if(SLUICE_SANITIZE MATCHES fuzzer)
  add_executable(fuzz $<TARGET_OBJECTS:sluice_fuzz_main>)
  target_link_libraries(fuzz PRIVATE sluice_fuzz_targets -fsanitize=fuzzer)
endif()
