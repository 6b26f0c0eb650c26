// A small sum over few ranks, for which nothing else can run meanwhile. It takes log2(ranks) swaps. Open MPI's
// MPI_Iallreduce takes twice as many steps, and MPI_Allreduce would hold on to the core while it waits.
#pragma once

#include "runtime/comm/comm.h"

// The same on all ranks.
bool butterfly_suits(const Comm *comm, Sums sums);
// Leaves the same bits on every rank.
[[nodiscard]] kry_status butterfly_sum(const Comm *comm, Sums sums);
