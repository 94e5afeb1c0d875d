# What a site needs beside the programs. The units find those in /usr/sbin or /usr/local/sbin.
set(part COMPONENT site-files)
install(DIRECTORY systemd/ DESTINATION lib/systemd/system ${part} FILES_MATCHING PATTERN *.service)
install(PROGRAMS systemd/sluice-hold-cgroup DESTINATION sbin ${part})
install(CODE [[
  set(units "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/systemd/system")
  file(CREATE_LINK sluicectld.service "${units}/slurmctld.service" SYMBOLIC)
  file(CREATE_LINK sluiced.service "${units}/slurmd.service" SYMBOLIC)]] ${part})

install(FILES slurm.conf DESTINATION share/sluice ${part})
install(PROGRAMS api_example.py strigger-webhook DESTINATION share/sluice ${part})
install(DIRECTORY ansible logrotate monitoring DESTINATION share/sluice ${part})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/proto/sluice/v1 DESTINATION share/sluice/proto/sluice ${part})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/sluice ${part})
