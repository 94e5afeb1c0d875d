sluice_test(mpi_test . sluice_mpi)
