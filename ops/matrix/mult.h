// Products whose arguments have been checked.
#pragma once

#include "ops/matrix/matrix.h"

// One or two blocks that share a matrix's values.
typedef struct {
  const SparseBlock *own, *ghost; // `ghost` may be NULL
  kry_vec values;
  int piece_count;
  bool has_pieces;      // on any rank
  Buffer *partial_sums; // for one column; NULL if each product makes its own
} Factor;

// The views are fixed, and y shares no entries with the others. `ghosts` is NULL without a ghost block.
[[nodiscard]] kry_status factor_multiply(kry_context ctx, const Factor *factor, View x, Buffer *ghosts, View y);
[[nodiscard]] kry_status factor_residual(kry_context ctx, const Factor *factor, View b, View x, Buffer *ghosts, View r);

// y = A^T x, for such views.
[[nodiscard]] kry_status multiply_transposed(kry_context ctx, kry_mat A, View x, View y);
// kry_mat_mult, with another pattern for A's own block unless `own` is NULL.
[[nodiscard]] kry_status multiply_with_block(kry_context ctx, kry_mat A, const SparseBlock *own, kry_vec x, kry_vec y);
