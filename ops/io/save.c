// Matrices and vectors into files.
#include <stdlib.h>

#include "ops/io/writers.h"
#include "ops/matrix/matrix.h"
#include "runtime/core/common.h"

typedef struct {
  const char *call, *path;
  kry_save_options options;
} Save;

static Save save_for(const char *call, const char *path, const kry_save_options *options, size_t size) {
  Save save = {call, path};
  if (options) kry_copy_sized(options, size, &save.options, sizeof save.options);
  return save;
}

// `largest` is the largest integer that the file will hold.
[[nodiscard]] static kry_status settle_options(Save *save, int64_t largest) {
  kry_save_options *options = &save->options;
  if (!save->path) return missing(save->call, "path");
  if ((unsigned)options->format > KRY_FILE_PETSC) return kry_error(KRY_ERR_ARGUMENT, "%s: unknown format", save->call);
  if (options->index_bits != 0 && options->index_bits != 32 && options->index_bits != 64)
    return kry_error(KRY_ERR_ARGUMENT, "%s: indices have 32 or 64 bits, not %d", save->call, options->index_bits);

  bool has_market_name = name_ends_in(save->path, ".mtx") || name_ends_in(save->path, ".mm");
  if (options->format == KRY_FILE_BY_NAME) options->format = has_market_name ? KRY_FILE_MATRIX_MARKET : KRY_FILE_PETSC;
  if (options->index_bits == 0) options->index_bits = largest > INT32_MAX ? 64 : 32;
  if (options->format == KRY_FILE_PETSC && options->index_bits == 32 && largest > INT32_MAX)
    return kry_error(KRY_ERR_ARGUMENT, "%s: a size of %lld needs indices of 64 bits", save->path, (long long)largest);
  return KRY_OK;
}

[[nodiscard]] static kry_status write_matrix(kry_context ctx, kry_mat A, const Save *save, kry_status status,
                                             HeldMatrix *held) {
  const kry_save_options *options = &save->options;
  const Comm *comm = comm_for(ctx, A->rows);
  KRY_TRY(comm_agree(comm, status));
  kry_mat_facts facts = {0};
  if (options->uses_symmetry && options->format == KRY_FILE_MATRIX_MARKET) KRY_TRY(kry_mat_get_facts(ctx, A, &facts));
  Symmetry symmetry = facts.is_symmetric ? SYMMETRIC : facts.is_hermitian ? HERMITIAN : GENERAL;

  Output output;
  status = kry_vec_get_array(ctx, A->values, KRY_MEMORY_HOST, KRY_READ, &held->values, NULL);
  bool is_held = status == KRY_OK;
  status = output_open(comm, save->path, status, &output);
  if (status == KRY_OK) {
    if (options->format == KRY_FILE_PETSC)
      petsc_write_matrix(&output, options->index_bits, held);
    else
      market_write_matrix(&output, symmetry, held);
    status = output_close(&output);
  }
  if (is_held) KRY_TRY(kry_vec_restore_array(ctx, A->values, &held->values));
  return status;
}

kry_status kry_mat_save_sized(kry_context ctx, kry_mat A, const char *path, const kry_save_options *options,
                              size_t size) {
  Save save = save_for("kry_mat_save", path, options, size);
  KRY_TRY(context_check_not_recording(ctx, save.call));
  KRY_TRY(begin_with(ctx, save.call, "A", A));
  HeldMatrix held = {A->structure, .row = allocate(A->structure->longest_row, sizeof(Entry))};
  int64_t largest = max64(max64(kry_layout_rows(A->rows), kry_layout_rows(A->columns)), A->structure->entries);
  kry_status status = write_matrix(ctx, A, &save, held.row ? settle_options(&save, largest) : out_of_memory(), &held);
  free(held.row);
  return status;
}

kry_status kry_mat_save(kry_context ctx, kry_mat A, const char *path) {
  return kry_mat_save_with(ctx, A, path, NULL);
}

[[nodiscard]] static kry_status copy_own_rows(kry_context ctx, kry_vec v, Save *save, kry_array *own) {
  if (!v) return missing(save->call, "v");
  kry_layout layout = kry_vec_layout(v);
  KRY_TRY(check_layout(ctx, save->call, "v", layout));
  KRY_TRY(settle_options(save, kry_layout_rows(layout)));
  int64_t rows = kry_layout_local_rows(layout), columns = max64(kry_vec_column_count(v), 0);
  *own = (kry_array){allocate(rows * columns, type_size(kry_vec_type(v))), rows, columns, rows, kry_vec_type(v)};
  return own->data ? kry_vec_get_values(ctx, v, own->data) : out_of_memory();
}

kry_status kry_vec_save_sized(kry_context ctx, kry_vec v, const char *path, const kry_save_options *options,
                              size_t size) {
  Save save = save_for("kry_vec_save", path, options, size);
  kry_layout layout = kry_vec_layout(v);
  KRY_TRY(context_check_not_recording(ctx, save.call));
  KRY_TRY(begin_on(ctx, save.call, layout));
  kry_array own = {0};
  Output output;
  kry_status status = output_open(comm_for(ctx, layout), path, copy_own_rows(ctx, v, &save, &own), &output);
  if (status == KRY_OK) {
    if (save.options.format == KRY_FILE_PETSC)
      petsc_write_vector(&output, save.options.index_bits, kry_layout_rows(layout), own);
    else
      market_write_vector(&output, kry_layout_rows(layout), own);
    status = output_close(&output);
  }
  free(own.data);
  return status;
}

kry_status kry_vec_save(kry_context ctx, kry_vec v, const char *path) {
  return kry_vec_save_with(ctx, v, path, NULL);
}
