// The direct solve on the coarsest level. A small matrix is inverted, so that its solve is one product.
#include <math.h>

#include "ops/precond/multigrid/multigrid.h"

enum { MAX_DENSE_ROWS = 512 };

static double size_of(Number entry) {
  return fabs(creal(entry)) + fabs(cimag(entry));
}

static void scale_both_sides(int size, const double *scales, Number *block) {
  for (int i = 0; i < size; i++)
    for (int j = 0; j < size; j++) block[i * size + j] = block[i * size + j] * scales[i] * scales[j];
}

// Without C's checks for infinities, which would take most of the time.
static Number times(Number a, Number b) {
  return CMPLX(creal(a) * creal(b) - cimag(a) * cimag(b), creal(a) * cimag(b) + cimag(a) * creal(b));
}

// One step of Gauss-Jordan, in place.
static void eliminate(int size, int pivot, Number *block) {
  Number *pivot_row = block + (ptrdiff_t)pivot * size, inverse = 1 / pivot_row[pivot];
  pivot_row[pivot] = 1;
  for (int j = 0; j < size; j++) pivot_row[j] = times(pivot_row[j], inverse);
  for (Number *row = block; row < block + (ptrdiff_t)size * size; row += size) {
    Number factor = row[pivot];
    if (row == pivot_row || factor == 0) continue;
    row[pivot] = 0;
    for (int j = 0; j < size; j++) row[j] -= times(factor, pivot_row[j]);
  }
}

// Pivots on the largest diagonal entry. What is left when those are only rounding is a null space, and there it takes
// the identity for the matrix, so that the result is definite.
static void invert(int size, double least_pivot, Number *block) {
  double scales[MAX_DENSE_ROWS] = {0};
  bool is_done[MAX_DENSE_ROWS] = {false};
  for (int i = 0; i < size; i++) scales[i] = block[i * size + i] != 0 ? 1 / sqrt(cabs(block[i * size + i])) : 0;
  scale_both_sides(size, scales, block);
  for (int step = 0; step < size; step++) {
    int best = -1;
    for (int i = 0; i < size; i++)
      if (!is_done[i] && (best < 0 || size_of(block[i * size + i]) > size_of(block[best * size + best]))) best = i;
    if (size_of(block[best * size + best]) < least_pivot) block[best * size + best] = 1;
    eliminate(size, best, block);
    is_done[best] = true;
  }
  scale_both_sides(size, scales, block);
}

static void invert_doubles(int size, Number *block) {
  invert(size, 1e-11, block);
}

static void invert_floats(int size, Number *block) {
  invert(size, 1e-5, block);
}

kry_status coarsest_build(kry_context ctx, kry_mat A, Coarsest *coarsest) {
  kry_layout layout = kry_mat_row_layout(A);
  int64_t rows = kry_layout_rows(layout), all[MAX_DENSE_ROWS];
  if (rows > MAX_DENSE_ROWS) return kry_pc_create_prefixed(ctx, "mg_coarse_", "lu", A, &coarsest->sparse);
  int64_t count = kry_layout_ranks(layout) == 1 || kry_context_rank(ctx) == 0 ? rows : 0;
  for (int64_t row = 0; row < count; row++) all[row] = row;
  KRY_TRY(kry_mat_private_submatrix(ctx, A, count, all, count, all, &coarsest->gathered));
  coarsest->dense = (Inverses){rows, kry_type_real(kry_mat_type(A)) == KRY_F32 ? invert_floats : invert_doubles};
  return inverses_create(ctx, A, coarsest->gathered, &coarsest->dense);
}

kry_status coarsest_refresh(kry_context ctx, const Coarsest *coarsest) {
  if (coarsest->sparse) return kry_pc_refresh(ctx, coarsest->sparse);
  KRY_TRY(kry_mat_refresh(ctx, coarsest->gathered));
  return inverses_refresh(ctx, coarsest->gathered, &coarsest->dense);
}

kry_status coarsest_solve(kry_context ctx, const Coarsest *coarsest, kry_vec b, kry_vec x) {
  return coarsest->sparse ? kry_pc_apply(ctx, coarsest->sparse, b, x)
                          : kry_mat_mult(ctx, coarsest->dense.inverse, b, x);
}

void coarsest_free(const Coarsest *coarsest) {
  kry_mat_destroy(coarsest->gathered);
  inverses_free(&coarsest->dense);
  kry_pc_destroy(coarsest->sparse);
}
