sluice_test(cli_test . sluice_cli_commands)
