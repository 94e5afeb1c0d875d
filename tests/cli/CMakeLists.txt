sluice_test(cli_test . sluice_cli_commands)
add_test(NAME compatibility_page
         COMMAND ${PROJECT_SOURCE_DIR}/scripts/compatibility --check $<TARGET_FILE:sluice>)
