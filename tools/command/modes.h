// -coordinates and -near_null_space.
#pragma once

#include "tools/command/arguments.h"

// Reads only headers. The dimension stays 0 without coordinates.
[[nodiscard]] kry_status inspect_modes(const Arguments *arguments, int64_t rows, int *dimension);
// Before the matrix is read. A node has a row for each coordinate.
[[nodiscard]] kry_status suggest_block_size(kry_context ctx, int dimension);
[[nodiscard]] kry_status load_modes(kry_context ctx, const Arguments *arguments, int dimension, kry_mat A);
