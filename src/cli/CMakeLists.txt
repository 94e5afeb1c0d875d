sluice_import_static(nghttp2)
find_package(nlohmann_json 3.9 REQUIRED)

sluice_library(sluice_cli_client client sluice_auth sluice_job static::nghttp2)
sluice_library(sluice_cli_format format sluice_job)
sluice_library(sluice_cli_options options sluice_cli_format sluice_config)
sluice_library(sluice_cli_accounts accounts sluice_cli_client sluice_cli_options)
sluice_library(sluice_cli_reports reports sluice_cli_client sluice_cli_format)
sluice_library(sluice_cli_steps steps sluice_cli_client sluice_cli_options)
sluice_library(sluice_cli_commands commands sluice_cli_accounts sluice_cli_reports sluice_cli_steps)
add_subdirectory(local)

sluice_program(sluice MAIN main.cpp DESTINATION bin
               LINKS sacct sbatch scancel scontrol sfree sinfo sprio squeue
                     sacctmgr sboost sburst seff sreport sscript sshare
                     salloc sattach sbcast srun sstat
               DEPENDS sluice_cli_commands sluice_cli_local)
# Start-up is most of what a command costs, and most of start-up is the dynamic linker's work.
target_link_options(sluice PRIVATE -no-pie -static-libstdc++ -static-libgcc)
