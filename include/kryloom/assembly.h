// Making matrices, and getting their entries back. All of these calls are collective, but for those without a context.
//
// Arrays are copied, and hold values of the matrix's type. Indices and values in GPU memory are read and written in the
// order of the context's stream. Entries in one place are summed, and zeros that are given stay in the pattern.
#pragma once

#include <kryloom/scatter.h>

#ifdef __cplusplus
extern "C" {
#endif

// This rank's rows: row i has the entries from row_start[i] up to row_start[i + 1]. Columns are global, from 0, in any
// order.
KRY_API kry_status kry_mat_create_csr(kry_context ctx, kry_layout rows, kry_layout columns, kry_type type,
                                      const int64_t *row_start, const int64_t *column_of, const void *values,
                                      kry_mat *A);

// The same three arrays, in other forms.
typedef struct {
  void *row_start, *column_of, *values;
  kry_memory memory;
  int index_bits; // 32 or 64
  int base;       // 0 or 1: what starts and columns count from
} kry_csr;

KRY_API kry_status kry_mat_import_csr_sized(kry_context ctx, kry_layout rows, kry_layout columns, kry_type type,
                                            const kry_csr *csr, size_t size, kry_mat *A);
static inline kry_status kry_mat_import_csr(kry_context ctx, kry_layout rows, kry_layout columns, kry_type type,
                                            const kry_csr *csr, kry_mat *A) {
  return kry_mat_import_csr_sized(ctx, rows, columns, type, csr, sizeof *csr, A);
}
// Not collective, and waits. Fills in the arrays that are not NULL, with ascending columns; kry_mat_get_info has their
// length.
KRY_API kry_status kry_mat_export_csr_sized(kry_context ctx, kry_mat A, const kry_csr *csr, size_t size);
static inline kry_status kry_mat_export_csr(kry_context ctx, kry_mat A, const kry_csr *csr) {
  return kry_mat_export_csr_sized(ctx, A, csr, sizeof *csr);
}

// From the entries of a multivector that are not zero. Waits for it.
KRY_API kry_status kry_mat_import_dense(kry_context ctx, kry_vec dense, kry_layout columns, kry_mat *A);
// Not collective, and waits. Into a multivector with A's rows, and as many columns.
KRY_API kry_status kry_mat_export_dense(kry_context ctx, kry_mat A, kry_vec dense);

// All are positive definite. "poisson7" and "poisson27" are diffusion with uneven weights on an m x m x m grid, and
// "anisotropic" is the first with 1000 times those along x. "elasticity" is a cube of m x m x m elements that is
// clamped on one face, with 3 m (m + 1)^2 rows, its block size and its rigid-body modes. "bp1" to "bp6"
// are kry_mat_create_bake_off's, with the option -degree (2).
KRY_API kry_status kry_mat_create_gallery(kry_context ctx, const char *name, int64_t m, kry_type type, kry_mat *A);
// How many rows that would have, at the default degree, or 0 if there is no such matrix.
KRY_API int64_t kry_gallery_rows(const char *name, int64_t m);

// By coordinates: the pattern once, with values of zero, and then values many times. The rows may be any rank's, and an
// entry with a negative index is ignored. `flags` may be KRY_INDEX_LOCAL.
KRY_API kry_status kry_mat_create_coo(kry_context ctx, kry_layout rows, kry_layout columns, kry_type type,
                                      int64_t count, const int64_t *row_of, const int64_t *column_of, unsigned flags,
                                      kry_mat *A);
// The layout of a vector with a value for each entry that this rank listed. Borrowed from the matrix.
KRY_API kry_layout kry_mat_coo_layout(kry_mat A);
// KRY_INSERT first sets all of A to zero. It runs on the context's device, and can be recorded.
KRY_API kry_status kry_mat_set_coo_values(kry_context ctx, kry_insert_mode mode, kry_vec values, kry_mat A);
// The same from an array. Not in a recording.
KRY_API kry_status kry_mat_set_coo_array(kry_context ctx, kry_insert_mode mode, kry_memory memory, const void *values,
                                         kry_mat A);

// By setting values on the host, in a new matrix without entries or in any other. Until kry_mat_assemble, the rank
// refuses other calls on the matrix, and a graph that was recorded earlier still has the former values.
KRY_API kry_status kry_mat_create(kry_context ctx, kry_layout rows, kry_layout columns, kry_type type, kry_mat *A);
// Makes room for the next assembly: counts[i] entries in this rank's row i, or `count` in each if `counts` is NULL.
// It only saves time.
KRY_API kry_status kry_mat_preallocate(kry_mat A, int64_t count, const int64_t *counts);
// A dense block, row after row, in any rank's rows. Negative indices are ignored. `flags` are KRY_INDEX_LOCAL and
// KRY_INDEX_BLOCKS. A rank's own calls take effect in order, and then those of other ranks.
KRY_API kry_status kry_mat_set_values(kry_mat A, kry_insert_mode mode, int64_t row_count, const int64_t *rows,
                                      int64_t column_count, const int64_t *columns, const void *values, unsigned flags);
// Not in a recording. It waits for A.
KRY_API kry_status kry_mat_assemble(kry_context ctx, kry_mat A);

enum {
  KRY_MAT_NO_OFF_RANK_ENTRIES = 1,     // a promise: they are refused, and assembly sends none
  KRY_MAT_IGNORE_OFF_RANK_ENTRIES = 2, // they are dropped
  KRY_MAT_NO_NEW_ENTRIES = 4,          // a call that would enlarge the pattern is refused: see below
};

// The same on all ranks. At first 0. Of new entries that were set on the host it is kry_mat_assemble that tells, and it
// then drops all that has been set since the last assembly.
KRY_API kry_status kry_mat_set_flags(kry_mat A, unsigned flags);

// A shell is a matrix that is known by its products. Each function makes Kryloom calls on `ctx`, which may be
// recording. x and y share no entries, and have the columns of the product, or of the solve.
typedef kry_status (*kry_mat_shell_product)(kry_context ctx, void *data, kry_vec x, kry_vec y);

typedef struct {
  void *data;
  kry_mat_shell_product mult;
  // The rest may be NULL.
  kry_mat_shell_product mult_transpose;
  kry_status (*get_diagonal)(kry_context ctx, void *data, kry_vec diagonal);
  // Called once the matrix and the graphs that use it are gone, and its tasks have run. The last to go waits for those.
  void (*destroy)(void *data);
  bool is_definite; // Hermitian and positive, so that cg is the default method
} kry_mat_shell;

KRY_API kry_status kry_mat_create_shell_sized(kry_context ctx, kry_layout rows, kry_layout columns, kry_type type,
                                              const kry_mat_shell *shell, size_t size, kry_mat *A);
static inline kry_status kry_mat_create_shell(kry_context ctx, kry_layout rows, kry_layout columns, kry_type type,
                                              const kry_mat_shell *shell, kry_mat *A) {
  return kry_mat_create_shell_sized(ctx, rows, columns, type, shell, sizeof *shell, A);
}

#ifdef __cplusplus
}
#endif
