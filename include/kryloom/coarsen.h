// What multigrid needs of a matrix: its near-null space, and aggregates of its nodes. A node is one of the blocks of
// the row layout. The calls with a context are collective, wait, and cannot be recorded.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Up to 32 vectors that A nearly maps to zero, in any precision, or NULL for none. They are copied. Duplicates,
// transposes, reorderings and the diagonal block keep them. Without any, each component of a node is taken to be
// constant.
KRY_API kry_status kry_mat_set_near_null_space(kry_context ctx, kry_vec modes, kry_mat A);
// Sets the translations and rotations of a rigid body. The dimension, 1 to 3, must be the block size. `coordinates` has
// a number for each of this rank's rows: x, y and z of the first node, and so on.
KRY_API kry_status kry_mat_set_coordinates(kry_context ctx, int dimension, const double *coordinates, kry_mat A);
// In double precision, borrowed until they are set again; or NULL.
KRY_API kry_vec kry_mat_near_null_space(kry_mat A);

// The strength of a link between two nodes is the Frobenius norm of their block, once A's diagonal is scaled to 1.
typedef struct {
  double threshold;          // a strong link is above this,
  double relative_threshold; // and at least this share of its node's strongest
  int64_t rows_for_a_rank;   // the coarse rows go to fewer ranks, so that each has about this many or more
} kry_aggregation;

// Divides each rank's nodes, of up to 32 rows, into aggregates along strong links. A node without any is left out,
// and so is one whose diagonal is 1000 times the rest of its rows.
//
// T has a block of columns for each aggregate, which spans the near-null space there. If A has one, T has the coarse
// one, for its columns. F is A with its weak entries added to the diagonal, and is derived from A; or NULL, for A
// itself. Weak entries stay if A has blocks or a near-null space, except in a row that is far longer than the others.
KRY_API kry_status kry_mat_aggregate_sized(kry_context ctx, kry_mat A, const kry_aggregation *settings, size_t size,
                                           kry_mat *T, kry_mat *F);
static inline kry_status kry_mat_aggregate(kry_context ctx, kry_mat A, const kry_aggregation *settings, kry_mat *T,
                                           kry_mat *F) {
  return kry_mat_aggregate_sized(ctx, A, settings, sizeof *settings, T, F);
}

#ifdef __cplusplus
}
#endif
