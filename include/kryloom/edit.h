// Changing a matrix. These calls are collective, run on the context's device, and can be recorded.
//
// One that needs entries which the pattern lacks adds them, and that it cannot do in a recording. Graphs that were
// recorded with the old pattern are then refused. As for vectors, a zero coefficient overwrites. Zeros
// that kry_mat_scale or kry_mat_axpy multiplies by Inf or NaN stay zero, whether or not they are in the pattern.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Keeps the pattern.
KRY_API kry_status kry_mat_zero_entries(kry_context ctx, kry_mat A);
// A = a A
KRY_API kry_status kry_mat_scale(kry_context ctx, kry_scalar a, kry_mat A);
// A = diag(left) A diag(right). Either may be NULL.
KRY_API kry_status kry_mat_diagonal_scale(kry_context ctx, kry_vec left, kry_vec right, kry_mat A);
// A = A + a B, for equal layouts and types.
KRY_API kry_status kry_mat_axpy(kry_context ctx, kry_scalar a, kry_mat B, kry_mat A);
// A = B, for equal layouts and any types. Entries that B lacks become zero.
KRY_API kry_status kry_mat_copy(kry_context ctx, kry_mat B, kry_mat A);

// A = A + a I, and A = A + diag(d). Like the next two, they are for a matrix whose two layouts are equal.
KRY_API kry_status kry_mat_shift(kry_context ctx, kry_scalar a, kry_mat A);
KRY_API kry_status kry_mat_add_diagonal(kry_context ctx, kry_vec d, kry_mat A);

// For boundary conditions: zeroes the listed rows, which may be any rank's, and puts `diagonal` on their diagonal.
// Negative rows are ignored. With x and b, which may both be NULL, it changes b so that the solution equals x there.
// Without them, and with a literal 0 as `diagonal`, the matrix may have any layouts.
KRY_API kry_status kry_mat_zero_rows(kry_context ctx, int64_t count, const int64_t *rows, kry_scalar diagonal,
                                     kry_vec x, kry_vec b, kry_mat A);
// The same for those columns too, which keeps a symmetry.
KRY_API kry_status kry_mat_zero_rows_columns(kry_context ctx, int64_t count, const int64_t *rows, kry_scalar diagonal,
                                             kry_vec x, kry_vec b, kry_mat A);

#ifdef __cplusplus
}
#endif
