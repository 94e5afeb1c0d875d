add_subdirectory(sched)
add_subdirectory(core)
add_subdirectory(store)
add_subdirectory(rpc)

sluice_program(sluicectld MAIN main.cpp DESTINATION sbin LINKS slurmctld DEPENDS sluice_rpc)
