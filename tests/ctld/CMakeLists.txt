sluice_test(sched_test sched sluice_sched)

add_library(sluice_test_controller STATIC test_controller.cpp test_store.cpp)
_sluice_configure(sluice_test_controller sluice_headers)
target_include_directories(sluice_test_controller PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sluice_test_controller PUBLIC sluice_store)

sluice_test(core_test core sluice_test_controller)
sluice_test(store_test store sluice_test_controller)
add_test(NAME store_test_on_postgres
         COMMAND ${PROJECT_SOURCE_DIR}/tests/postgres/with $<TARGET_FILE:store_test> --gtest_brief=1)
get_test_property(store_test ENVIRONMENT environment)
set_tests_properties(store_test_on_postgres PROPERTIES ENVIRONMENT "${environment}")
sluice_test(rpc_test rpc sluice_rpc sluice_test_controller)
set_source_files_properties(rpc/rights_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            SLUICE_PROTOS="${PROJECT_SOURCE_DIR}/proto/sluice/v1")
sluice_test(sim_test sim sluice_sim)
sluice_test(accounts_test accounts sluice_accounts)
