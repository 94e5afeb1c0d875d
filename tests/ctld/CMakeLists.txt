sluice_test(sched_test sched sluice_sched)

add_library(sluice_test_controller STATIC test_controller.cpp)
_sluice_configure(sluice_test_controller sluice_headers)
target_include_directories(sluice_test_controller PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sluice_test_controller PUBLIC sluice_store)

sluice_test(core_test core sluice_test_controller)
sluice_test(store_test store sluice_test_controller)
sluice_test(rpc_test rpc sluice_rpc)
sluice_test(sim_test sim sluice_sim)
sluice_test(accounts_test accounts sluice_accounts)
