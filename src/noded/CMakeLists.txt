sluice_library(sluice_spool spool sluice_auth sluice_proto)
sluice_library(sluice_cgroup cgroup sluice_base sluice_proto)
sluice_library(sluice_node_wire wire sluice_base sluice_proto)
sluice_library(sluice_launch launch sluice_spool sluice_node_wire sluice_config sluice_job hwloc)
sluice_library(sluice_shepherd shepherd sluice_cgroup sluice_spool sluice_node_wire)
sluice_library(sluice_custody custody sluice_launch sluice_daemon)
add_subdirectory(host)
sluice_library(sluice_noded . sluice_host sluice_cgroup sluice_custody sluice_link sluice_tls
               sluice_http2 hwloc)

sluice_program(sluiced MAIN main.cpp DESTINATION sbin LINKS slurmd
               DEPENDS sluice_noded sluice_lazy_descriptors)

# Wholly static, so that a running job keeps no shared library's data in memory.
sluice_program(sluice-shepherd MAIN shepherd/main.cpp DESTINATION sbin
               DEPENDS sluice_shepherd sluice_lazy_descriptors)
if(NOT SLUICE_SANITIZE)
  target_link_options(sluice-shepherd PRIVATE -static -no-pie)
endif()
sluice_program(sluice-pam-session MAIN session/main.cpp DESTINATION sbin
               DEPENDS sluice_base sluice_proto pam)
sluice_program(sluice-tls MAIN tls/main.cpp DESTINATION sbin DEPENDS sluice_tls)
add_dependencies(sluiced sluice-shepherd sluice-pam-session sluice-tls)
add_subdirectory(mpi)
