// Dense linear algebra in the graph: on scalars, which are small matrices, and on the columns of tall vectors.
//
// A call that ends in _each works on k problems side by side, one for each column. Their matrices are interleaved:
// column j k + c is column j of problem c. So a step of all k appends one block of columns.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Small matrices. Those of a call have one floating type, and one that is written is another object than the rest.

// C = A B, where a zero in B hides what it multiplies; and B = A^H.
KRY_API kry_status kry_dense_multiply(kry_context ctx, kry_scalar A, kry_scalar B, kry_scalar C);
KRY_API kry_status kry_dense_multiply_each(kry_context ctx, kry_scalar A, kry_scalar B, kry_scalar C);
KRY_API kry_status kry_dense_adjoint(kry_context ctx, kry_scalar A, kry_scalar B);
// Of any shape.
KRY_API kry_status kry_dense_set_identity(kry_context ctx, kry_scalar A);
// Of a square matrix, into one row.
KRY_API kry_status kry_dense_get_diagonal(kry_context ctx, kry_scalar A, kry_scalar diagonal);

// Replaces a Hermitian A, of which the upper triangle is read, by the triangular R with R^H R = A. Where a pivot of R
// would not be above `tolerance` times the root of A's diagonal entry, or is NaN, that row of R is 0.
KRY_API kry_status kry_dense_cholesky(kry_context ctx, double tolerance, kry_scalar A);
// Replaces the first m rows of B by R^-1 times them, for the upper triangle of the m x m matrix R. An unknown whose
// pivot is 0 is left out, and becomes 0.
KRY_API kry_status kry_dense_solve_upper(kry_context ctx, kry_scalar R, kry_scalar B);
KRY_API kry_status kry_dense_solve_upper_each(kry_context ctx, kry_scalar R, kry_scalar B);

// Makes a 2 k x k `band`, which has k diagonals under its main one, triangular. Column j of `rotations` (2 k x k) gets
// k pairs (c, s): the i-th takes the entries (a, b) in rows j and j + 1 + i to (c a + s b, c b - conj(s) a).
KRY_API kry_status kry_dense_givens(kry_context ctx, kry_scalar band, kry_scalar rotations);
// Applies the columns of `rotations` (2 k x m) in turn to B, which has at least m + k rows.
KRY_API kry_status kry_dense_rotate(kry_context ctx, kry_scalar rotations, kry_scalar B);
// The same two where each problem has one column, and one diagonal under the main one.
KRY_API kry_status kry_dense_givens_each(kry_context ctx, kry_scalar pairs, kry_scalar rotations);
KRY_API kry_status kry_dense_rotate_each(kry_context ctx, kry_scalar rotations, kry_scalar B);

// The least and the greatest eigenvalue of a real symmetric tridiagonal matrix, into the 2 x 1 `extremes`. Column i of
// `entries` (2 x m) has the i-th of the diagonal, and the square of the one after it. The squares of the diagonal must
// be in the range of a double too.
KRY_API kry_status kry_dense_extreme_eigenvalues(kry_context ctx, kry_scalar entries, kry_scalar extremes);

// These two are LAPACK's, in a host task, so a loop around them is stepped. The results are NaN if A is not finite.
//
// Replaces a Hermitian A, of which the upper triangle is read, by its eigenvectors. `values` is one row of any
// floating type, and ascends.
KRY_API kry_status kry_dense_eigen_hermitian(kry_context ctx, kry_scalar A, kry_scalar values);
// Orthonormal columns X that span the invariant subspace of A's eigenvalues of greatest modulus. If A is real, and they
// would part a conjugate pair, the last column is only orthogonal to the others.
KRY_API kry_status kry_dense_dominant_subspace(kry_context ctx, kry_scalar A, kry_scalar X);

// Tall matrices. A scalar may give the number of V's columns, and V may be in single precision beside a Y in double.
// G and H have a column for each of Y's, and at least a row for each of V's. H has Y's type, and a zero in it hides
// what it multiplies. Y may share entries with V.

// Collective. V^H Y, into the first rows of G. Its other rows stay.
KRY_API kry_status kry_vec_mdot(kry_context ctx, kry_vec V, kry_vec Y, kry_scalar G);
KRY_API kry_status kry_vec_mdot_each(kry_context ctx, kry_vec V, kry_vec Y, kry_scalar G);
// Collective. The same without conjugating, for one column.
KRY_API kry_status kry_vec_mtdot(kry_context ctx, kry_vec V, kry_vec y, kry_scalar g);
// Y = Y + a V H
KRY_API kry_status kry_vec_maxpy(kry_context ctx, kry_scalar a, kry_vec V, kry_scalar H, kry_vec Y);
KRY_API kry_status kry_vec_maxpy_each(kry_context ctx, kry_scalar a, kry_vec V, kry_scalar H, kry_vec Y);
// Y = V H. In place, a Y of more than 16 columns takes as much memory again.
KRY_API kry_status kry_vec_multiply(kry_context ctx, kry_vec V, kry_scalar H, kry_vec Y);
// Y = Y R^-1, for the upper triangle of R. A column whose pivot is 0 becomes 0.
KRY_API kry_status kry_vec_solve_upper(kry_context ctx, kry_scalar R, kry_vec Y);

// Collective. Replaces Y, of at most 1024 columns, by the Q of Y = Q R. R is square and triangular, with Y's type.
// A column depends on those before it if what they leave of it is rounding, or has a norm of at most `floor`, which is
// real, and 1 x 1 or one row. Its column of Q and its row of R are then 0, and the others are orthonormal. A column
// that is not finite is left out too, and shows in R. `rank` is a KRY_INT, or kry_no_scalar().
KRY_API kry_status kry_vec_qr(kry_context ctx, kry_scalar floor, kry_vec Y, kry_scalar R, kry_scalar rank);

#ifdef __cplusplus
}
#endif
