// For the user's own code, in C or CUDA, that adds into an assembled pattern.
//
//   __global__ void assemble(kry_locator locator, double *values) { kry_add_entry(locator, row, column, 1.0, values); }
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Where this rank's entries are among the matrix's values. Row first_row + i has those from row_start[i] up to
// row_start[i + 1], with ascending global columns.
typedef struct {
  int64_t first_row, rows;
  const int64_t *row_start, *column_of;
  const int32_t *position_of;
} kry_locator;

// Not in a recording. Its arrays are in that memory, and last until the matrix gets a new pattern or storage, or is
// destroyed: work that uses them must have ended by then.
KRY_API kry_status kry_mat_get_locator(kry_context ctx, kry_mat A, kry_memory memory, kry_locator *locator);

// The values as a vector, borrowed from the matrix, for a task's access or kry_vec_get_array. Its order is the
// storage's, and entries that the locator does not name must stay zero. NULL for a shell. A new pattern or
// storage copies them out of a placed array, which is then given back, and calls on their earlier views are refused.
KRY_API kry_vec kry_mat_values(kry_mat A);

#ifdef __CUDACC__
#define KRY_EVERYWHERE __host__ __device__
#else
#define KRY_EVERYWHERE
#endif

// -1 if the entry is not in the pattern, or its row is another rank's.
static inline KRY_EVERYWHERE int32_t kry_locate(kry_locator locator, int64_t row, int64_t column) {
  row -= locator.first_row;
  if (row < 0 || row >= locator.rows) return -1;
  for (int64_t low = locator.row_start[row], high = locator.row_start[row + 1]; low < high;) {
    int64_t middle = low + (high - low) / 2;
    if (locator.column_of[middle] == column) return locator.position_of[middle];
    if (locator.column_of[middle] < column)
      low = middle + 1;
    else
      high = middle;
  }
  return -1;
}

#ifdef __cplusplus
}
#endif

#ifdef __CUDACC__
// Atomic, so the order of the additions, and with it the last bits, may vary. False if there is no such entry.
template <class Real>
__device__ bool kry_add_entry(kry_locator locator, int64_t row, int64_t column, Real value, Real *values) {
  int32_t position = kry_locate(locator, row, column);
  if (position >= 0) atomicAdd(values + position, value);
  return position >= 0;
}

// For a complex matrix, whose values are given as pairs of reals.
template <class Real>
__device__ bool kry_add_entry(kry_locator locator, int64_t row, int64_t column, Real real, Real imaginary,
                              Real *values) {
  int64_t position = kry_locate(locator, row, column);
  if (position < 0) return false;
  atomicAdd(values + 2 * position, real);
  atomicAdd(values + 2 * position + 1, imaginary);
  return true;
}
#endif
