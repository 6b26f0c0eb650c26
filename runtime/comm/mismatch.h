// Refuses a mixture of Open MPI and MPICH, which many machines have side by side.
#pragma once

#include <kryloom/status.h>

// The other's functions would crash on this one's handles. MPI need not have started.
[[nodiscard]] kry_status check_mpi_library(void);
// Under the other's launcher, every process would take itself for the only one. MPI must have started.
[[nodiscard]] kry_status check_mpi_launcher(void);
