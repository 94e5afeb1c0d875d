find_package(benchmark REQUIRED)

# Built with the tests so that it keeps compiling, and run by hand.
add_executable(planner_bench planner_bench.cpp ../ctld/sched/test_cluster.cpp)
_sluice_configure(planner_bench sluice_headers)
target_include_directories(planner_bench PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(planner_bench PRIVATE sluice_sched benchmark::benchmark)

add_executable(fill_store fill_store.cpp)
_sluice_configure(fill_store sluice_headers)
target_link_libraries(fill_store PRIVATE sluice_store sluice_daemon)

add_executable(load load/main.cpp load/fleet.cpp)
_sluice_configure(load sluice_headers)
target_include_directories(load PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(load PRIVATE sluice_noded)
