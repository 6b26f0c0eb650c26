// What the preconditioners of two triangles share. They work on a rank's diagonal block, which they may renumber, and
// give more entries.
#pragma once

#include "ops/precond/types.h"

// A square pattern on the host, with ascending columns.
typedef struct {
  int64_t rows;
  int64_t *start, *column_of;
} HostPattern;

[[nodiscard]] kry_status host_pattern_of(kry_context ctx, kry_mat private_matrix, HostPattern *pattern);
void host_pattern_free(HostPattern *pattern);

typedef struct {
  kry_mat block;
  bool is_copy;       // the block is not P itself
  kry_mat renumbered; // or NULL
  kry_mat filled;     // the same
  kry_triangle L, U;
  kry_scatter into_order, out_of_order;
  kry_vec work;
  kry_vec ordered; // in place of that, for several columns
} Factors;

// Refuses factors of that many entries, if a rank may not hold them or the machine has no memory to build them.
[[nodiscard]] kry_status check_factor_size(const char *name, double entries, int bytes_for_an_entry);

[[nodiscard]] kry_status factors_begin(const Source *source, Factors *factors);
// Row i of the renumbered matrix is rows[i] of the block, and alike for the columns.
[[nodiscard]] kry_status factors_renumber(kry_context ctx, const int64_t *rows, const int64_t *columns,
                                          Factors *factors);
// The last of the three matrices that there is.
kry_mat factors_matrix(const Factors *factors);
// From the matrix as it is. `lower` has KRY_TRIANGLE_ flags.
[[nodiscard]] kry_status factors_make_triangles(kry_context ctx, unsigned lower, Factors *factors);

// New values of P go into the matrices, and then from there into the triangles.
[[nodiscard]] kry_status factors_refresh_matrices(kry_context ctx, const Factors *factors);
[[nodiscard]] kry_status factors_refresh_triangles(kry_context ctx, const Factors *factors);
// z = U^-1 diag(middle) L^-1 r, in the block's numbering. `middle` may be NULL.
[[nodiscard]] kry_status factors_solve(kry_context ctx, Factors *factors, kry_vec middle, kry_vec r, kry_vec z);
void factors_free(Factors *factors);
