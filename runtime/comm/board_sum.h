// A sum on the board. Each rank posts its part, and later adds up all of them, so nothing need move meanwhile.
#pragma once

#include "runtime/comm/comm.h"

// The same on all ranks.
bool board_sum_suits(const Comm *comm, Sums sums);
// Only one may be in flight.
void board_sum_start(const Comm *comm, Sums sums);
// Leaves the same bits on every rank.
[[nodiscard]] kry_status board_sum_end(const Comm *comm, Sums sums);
