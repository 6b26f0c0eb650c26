// A program may call MPI_Finalize while its launches are still communicating. That call then waits for them.
#pragma once

#include "runtime/comm/comm.h"

// `key` is for mpi_end_forget, which must come before the communicator is destroyed.
[[nodiscard]] kry_status mpi_end_wait_for(const Comm *comm, int *key);
void mpi_end_forget(int *key);
