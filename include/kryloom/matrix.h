// Sparse matrices, divided over the ranks by rows: asking about them, and applying them. assembly.h makes them.
//
// A matrix has a pattern, which lives on the host and is set up at once, and values, which live in the graph like a
// vector's. If its layouts are private, so is the matrix, and calls that are marked collective are not.
#pragma once

#include <kryloom/arrays.h>

#ifdef __cplusplus
extern "C" {
#endif

// Takes another reference, which one more kry_mat_destroy gives up. Returns A.
KRY_API kry_mat kry_mat_retain(kry_mat A);
KRY_API void kry_mat_destroy(kry_mat A);

// The layouts are borrowed from the matrix. That of the columns is the layout of the x in A x.
KRY_API kry_layout kry_mat_row_layout(kry_mat A);
KRY_API kry_layout kry_mat_column_layout(kry_mat A);
KRY_API kry_type kry_mat_type(kry_mat A);

// How a rank stores a block: its own columns are the diagonal block, and all others the off-diagonal one.
typedef enum {
  KRY_STORAGE_AUTO = 0,
  KRY_STORAGE_CSR = 1,
  KRY_STORAGE_SELL = 2, // slices of 32 rows: without indices where they are banded, and for a GPU without padding
  KRY_STORAGE_ELL = 3,  // slices of one width
  KRY_STORAGE_HYB = 4,  // slices of limited width, and CSR for the ends of longer rows
  KRY_STORAGE_BSR = 5,  // slices with an index for each square block of 2 to 8 rows; without a block size, SELL
} kry_storage;

KRY_API const char *kry_storage_name(kry_storage storage);

// Collective, and not in a recording. Graphs that use A must be recorded again. New matrices follow
// -mat_storage_format, and derived ones their source.
KRY_API kry_status kry_mat_set_storage(kry_context ctx, kry_storage diagonal, kry_storage off_diagonal, kry_mat A);

// What the pattern says. A shell has no entries.
typedef struct {
  int64_t rows, columns, entries;
  uint64_t pattern_version; // changes with the pattern or the storage
  // Of this rank.
  int64_t local_entries;
  int64_t local_bytes; // that a product reads of the matrix
  kry_storage diagonal_storage, off_diagonal_storage;
  int64_t block_size; // of the diagonal block's storage
  bool is_shell, is_definite_shell;
  int64_t ranks_with_gpu_storage; // on which the storage was chosen to suit a GPU
} kry_mat_info;

KRY_API kry_status kry_mat_get_info_sized(kry_mat A, kry_mat_info *info, size_t size);
static inline kry_status kry_mat_get_info(kry_mat A, kry_mat_info *info) {
  return kry_mat_get_info_sized(A, info, sizeof *info);
}

// What the values say, of the whole matrix.
typedef struct {
  double frobenius_norm;
  bool is_symmetric, is_hermitian; // exactly so
  bool has_positive_diagonal;
} kry_mat_facts;

// Collective, and not in a recording. It waits for the values, and reads them on the host.
KRY_API kry_status kry_mat_get_facts_sized(kry_context ctx, kry_mat A, kry_mat_facts *facts, size_t size);
static inline kry_status kry_mat_get_facts(kry_context ctx, kry_mat A, kry_mat_facts *facts) {
  return kry_mat_get_facts_sized(ctx, A, facts, sizeof *facts);
}

// The same, but on the context's device: whether no entry is further than `tolerance` from its mirror image.
KRY_API kry_status kry_mat_is_symmetric(kry_context ctx, kry_mat A, double tolerance, bool *is_symmetric);
KRY_API kry_status kry_mat_is_hermitian(kry_context ctx, kry_mat A, double tolerance, bool *is_hermitian);

// The name of a passive field of an element operator that shares entries with v, or NULL.
KRY_API const char *kry_mat_field_in(kry_mat A, kry_vec v);

// It changes whenever this rank's values may have, by plain calls or launched ones. 0 for a user's shell.
KRY_API uint64_t kry_mat_version(kry_mat A);

// Collective. Whether any rank's values may differ from those at `*version`, which starts as 0 and is brought up to
// date. Always so for a user's shell, and in a recording; and once after any task has failed, since
// that may have been the one to follow them.
KRY_API kry_status kry_mat_has_changed(kry_context ctx, kry_mat A, uint64_t *version, bool *has_changed);

// For a matrix whose two layouts are equal, into one column.
KRY_API kry_status kry_mat_get_diagonal(kry_context ctx, kry_mat A, kry_vec diagonal);
// Collective. The largest sum of moduli in a column, the largest in a row, and the 2-norm of all the entries.
KRY_API kry_status kry_mat_norm_1(kry_context ctx, kry_mat A, kry_scalar result);
KRY_API kry_status kry_mat_norm_infinity(kry_context ctx, kry_mat A, kry_scalar result);
KRY_API kry_status kry_mat_norm_frobenius(kry_context ctx, kry_mat A, kry_scalar result);

// Products are collective, and their vectors may be the same. Up to 16 columns (8 complex) share one pass over A.
// y = A x
KRY_API kry_status kry_mat_mult(kry_context ctx, kry_mat A, kry_vec x, kry_vec y);
// y = A^T x and y = A^H x, through an index into A's values that the first call builds. Many products are faster with
// kry_mat_transpose.
KRY_API kry_status kry_mat_mult_transpose(kry_context ctx, kry_mat A, kry_vec x, kry_vec y);
KRY_API kry_status kry_mat_mult_adjoint(kry_context ctx, kry_mat A, kry_vec x, kry_vec y);
// The same three plus z.
KRY_API kry_status kry_mat_mult_add(kry_context ctx, kry_mat A, kry_vec x, kry_vec z, kry_vec y);
KRY_API kry_status kry_mat_mult_transpose_add(kry_context ctx, kry_mat A, kry_vec x, kry_vec z, kry_vec y);
KRY_API kry_status kry_mat_mult_adjoint_add(kry_context ctx, kry_mat A, kry_vec x, kry_vec z, kry_vec y);
// r = b - A x. Unless A is a shell it is summed in twice the precision, so that cancellation cannot make it look small.
KRY_API kry_status kry_mat_residual(kry_context ctx, kry_mat A, kry_vec b, kry_vec x, kry_vec r);

// As for vectors, in arrays.h.
KRY_API kry_status kry_mat_bind_to_cpu(kry_context ctx, bool is_bound, kry_mat A);
KRY_API bool kry_mat_is_bound_to_cpu(kry_mat A);
KRY_API kry_status kry_mat_get_offload_mask(kry_context ctx, kry_mat A, kry_offload_mask *mask);

#ifdef __cplusplus
}
#endif
