#pragma once

#include "ops/matrix/matrix.h"
#include "ops/matrix/sweep_rows.h"

// The arguments have been checked. Rows without a diagonal entry are taken to have 0 there, and do not gain one.
[[nodiscard]] kry_status matrix_sweep(kry_context ctx, Sweep sweep, kry_vec v, kry_mat A);
