// Matrix Market and PETSc binary files, plain or gzipped. A file that is read is known by its contents. An error names
// the file, the place and the cause, on every rank.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  KRY_FILE_BY_NAME = 0, // Matrix Market if the name ends in .mtx or .mm, before any .gz, and otherwise PETSc's
  KRY_FILE_MATRIX_MARKET = 1,
  KRY_FILE_PETSC = 2,
} kry_file_format;

// Start from {0}, which is what NULL stands for. Matrix Market files ignore the stored type.
typedef struct {
  // A PETSc file does not name its type. Its size tells, but c32 looks like f64: that is taken for f64, and is refused
  // where c32 is asked for.
  bool has_stored_type;
  kry_type stored_type;
  int64_t object; // how many of a PETSc file's matrices and vectors to pass over
} kry_load_options;

// Start from {0}, which is what NULL stands for.
typedef struct {
  kry_file_format format;
  bool uses_symmetry; // Matrix Market: only the lower triangle of a matrix that is exactly symmetric or Hermitian
  int index_bits;     // PETSc: 32 or 64; 0 for 32 where they are enough
} kry_save_options;

typedef struct {
  int64_t rows, columns;
  const char *field; // "real", "integer", "pattern" or "complex"
  bool is_complex;
  int64_t stored_entries; // before expanding symmetry and summing repeats
  kry_file_format format;
  kry_type stored_type; // f64 or c64 for Matrix Market
  int index_bits;       // 0 for Matrix Market
  bool is_dense;        // an array, or PETSc's vector or dense matrix
} kry_file_info;

// Reads the header alone. It needs no context.
KRY_API kry_status kry_file_get_info_sized(const char *path, const kry_load_options *options, size_t options_size,
                                           kry_file_info *info, size_t size);
static inline kry_status kry_file_get_info_with(const char *path, const kry_load_options *options,
                                                kry_file_info *info) {
  return kry_file_get_info_sized(path, options, sizeof *options, info, sizeof *info);
}
static inline kry_status kry_file_get_info(const char *path, kry_file_info *info) {
  return kry_file_get_info_with(path, NULL, info);
}

// Collective. Each rank keeps its own even share of the rows, and never holds more.
KRY_API kry_status kry_mat_load(kry_context ctx, const char *path, kry_type type, kry_mat *A);
KRY_API kry_status kry_mat_load_sized(kry_context ctx, const char *path, kry_type type, const kry_load_options *options,
                                      size_t size, kry_mat *A);
static inline kry_status kry_mat_load_with(kry_context ctx, const char *path, kry_type type,
                                           const kry_load_options *options, kry_mat *A) {
  return kry_mat_load_sized(ctx, path, type, options, sizeof *options, A);
}

// Collective. Makes a vector with as many columns as the file, whose rows must be those of `layout`.
KRY_API kry_status kry_vec_load(kry_context ctx, const char *path, kry_layout layout, kry_type type, kry_vec *v);
KRY_API kry_status kry_vec_load_sized(kry_context ctx, const char *path, kry_layout layout, kry_type type,
                                      const kry_load_options *options, size_t size, kry_vec *v);
static inline kry_status kry_vec_load_with(kry_context ctx, const char *path, kry_layout layout, kry_type type,
                                           const kry_load_options *options, kry_vec *v) {
  return kry_vec_load_sized(ctx, path, layout, type, options, sizeof *options, v);
}

// The rest is collective unless the object is private, waits for the object, and cannot be recorded. A file is written
// whole or not at all, and gzipped if its name ends in .gz. Finite values read back exactly.
KRY_API kry_status kry_mat_save(kry_context ctx, kry_mat A, const char *path);
KRY_API kry_status kry_mat_save_sized(kry_context ctx, kry_mat A, const char *path, const kry_save_options *options,
                                      size_t size);
static inline kry_status kry_mat_save_with(kry_context ctx, kry_mat A, const char *path,
                                           const kry_save_options *options) {
  return kry_mat_save_sized(ctx, A, path, options, sizeof *options);
}

// As an array. For PETSc, one column is a vector, and several are a dense matrix.
KRY_API kry_status kry_vec_save(kry_context ctx, kry_vec v, const char *path);
KRY_API kry_status kry_vec_save_sized(kry_context ctx, kry_vec v, const char *path, const kry_save_options *options,
                                      size_t size);
static inline kry_status kry_vec_save_with(kry_context ctx, kry_vec v, const char *path,
                                           const kry_save_options *options) {
  return kry_vec_save_sized(ctx, v, path, options, sizeof *options);
}

// Draws A's pattern as SVG, under a title in UTF-8.
KRY_API kry_status kry_mat_save_spy(kry_context ctx, kry_mat A, const char *title, const char *path);
// The same for rank 0's history of residual norms, on a logarithmic scale.
KRY_API kry_status kry_save_history_plot(kry_context ctx, int64_t count, const double *norms, const char *title,
                                         const char *path);

#ifdef __cplusplus
}
#endif
