find_package(nlohmann_json 3.9 REQUIRED)

sluice_library(sluice_cli_client client sluice_http2 sluice_tls)
sluice_library(sluice_cli_format format sluice_job)
sluice_library(sluice_cli_options options sluice_cli_format sluice_config)
sluice_library(sluice_cli_accounts accounts sluice_cli_client sluice_cli_options)
sluice_library(sluice_cli_reports reports sluice_cli_client sluice_cli_format)
sluice_library(sluice_cli_steps steps sluice_cli_client sluice_cli_options)
sluice_library(sluice_cli_commands commands sluice_cli_accounts sluice_cli_reports sluice_cli_steps)
add_subdirectory(local)
add_subdirectory(site)

sluice_program(sluice MAIN main.cpp DESTINATION bin
               LINKS sacct sbatch scancel scontrol sfree sinfo sprio squeue
                     sacctmgr sboost sburst seff sreport sscript sshare
                     salloc sattach sbcast sdiag srun sstat strigger
               DEPENDS sluice_cli_commands sluice_cli_local sluice_cli_site sluice_lazy_descriptors)
# Start-up is most of what a command costs, and most of start-up is the dynamic linker's work.
target_link_options(sluice PRIVATE -no-pie -static-libstdc++ -static-libgcc)

set(manual ${PROJECT_BINARY_DIR}/manual)
add_custom_command(OUTPUT ${manual}/man5/sluice.conf.5 COMMENT "Writing the manual pages"
                   COMMAND ${PROJECT_SOURCE_DIR}/scripts/manual ${manual} $<TARGET_FILE:sluice>
                           $<TARGET_FILE:sluicectld> $<TARGET_FILE:sluiced>
                   DEPENDS sluice sluicectld sluiced completion.bash
                           ${PROJECT_SOURCE_DIR}/scripts/manual
                           ${PROJECT_SOURCE_DIR}/docs/man/descriptions.txt)
add_custom_target(sluice-manual ALL DEPENDS ${manual}/man5/sluice.conf.5)
install(DIRECTORY ${manual}/man1 ${manual}/man5 DESTINATION share/man COMPONENT manual-client)
install(FILES ${manual}/man8/sluicectld.8 DESTINATION share/man/man8 COMPONENT manual-controller)
install(FILES ${manual}/man8/sluiced.8 ${manual}/man8/pam_sluice_adopt.8
        DESTINATION share/man/man8 COMPONENT manual-node)
install(DIRECTORY ${manual}/completions DESTINATION share/bash-completion COMPONENT completion)
