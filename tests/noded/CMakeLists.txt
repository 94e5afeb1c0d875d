sluice_test(noded_test . sluice_noded sluice_shepherd)
add_dependencies(noded_test sluice-shepherd)
set_source_files_properties(attempts_test.cpp steps_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS SHEPHERD_PATH="$<TARGET_FILE:sluice-shepherd>")
