// Direct solves with triangular and tridiagonal matrices. The solves can be recorded, and take any number of columns;
// b may be x. A pivot of zero gives Inf or NaN.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kry_triangle_s *kry_triangle;

enum {
  KRY_TRIANGLE_LOWER = 0,
  KRY_TRIANGLE_UPPER = 1,
  KRY_TRIANGLE_UNIT = 2,      // its diagonal is taken as 1
  KRY_TRIANGLE_TRANSPOSE = 4, // solves are with the transpose of that triangle
  KRY_TRIANGLE_ADJOINT = 8,   // or with its conjugate transpose
};

// Collective. Analyses one triangle of a matrix whose two layouts are equal, and copies its values.
KRY_API kry_status kry_triangle_create(kry_context ctx, kry_mat A, unsigned flags, kry_triangle *T);
KRY_API void kry_triangle_destroy(kry_triangle T);
// Collective, and can be recorded. Copies the matrix's values again.
KRY_API kry_status kry_triangle_refresh(kry_context ctx, kry_triangle T);
// Collective. Ranks that need each other's rows take turns.
KRY_API kry_status kry_triangle_solve(kry_context ctx, kry_triangle T, kry_vec b, kry_vec x);

// Can be recorded. Replaces the values of two triangles by the incomplete LU factors of their sum plus diag(shifts), on
// their own patterns. L is unit and lower and U upper, as they are solved with, and both are of private matrices. Gives
// U's diagonal in `pivots`, which may be `shifts`.
KRY_API kry_status kry_triangle_factor(kry_context ctx, kry_vec shifts, kry_triangle L, kry_triangle U, kry_vec pivots);

// Independent systems in a rank's rows of some vectors. Equation i of system s is in row
// s * system_stride + i * row_stride: the strides are (size or more, 1), or interleaved, (1, count or more).
typedef struct {
  int64_t count, size;
  int64_t system_stride, row_stride;
} kry_batch;

// Not collective. Solves lower[i] x[i - 1] + diagonal[i] x[i] + upper[i] x[i + 1] = b[i] with partial pivoting. The
// three have one column; a system's first `lower` and last `upper` are not read. Other rows of x stay.
KRY_API kry_status kry_tridiagonal_solve(kry_context ctx, kry_batch batch, kry_vec lower, kry_vec diagonal,
                                         kry_vec upper, kry_vec b, kry_vec x);

#ifdef __cplusplus
}
#endif
