add_subdirectory(sched)
add_subdirectory(accounts)
add_subdirectory(core)
add_subdirectory(store)
add_subdirectory(rpc)
add_subdirectory(sim)

sluice_program(sluicectld MAIN main.cpp DESTINATION sbin LINKS slurmctld DEPENDS sluice_rpc sluice_sim)
