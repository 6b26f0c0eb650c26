// Between matrices and multivectors, on the host.
#include <stdlib.h>

#include "ops/matrix/matrix.h"

typedef struct {
  int64_t *start;
  int32_t *column_of;
  void *values;
} Nonzeros;

[[nodiscard]] static kry_status find_nonzeros(kry_array dense, Nonzeros *found) {
  Block block = block_make(dense.data, dense.rows, dense.columns, dense.stride, dense.type);
  int64_t count = 0;
  for (int64_t column = 0; column < dense.columns; column++)
    for (int64_t row = 0; row < dense.rows; row++) count += value_is_true(block_get(block, row, column));
  KRY_TRY(check_matrix_size(dense.rows, count, dense.type));
  *found = (Nonzeros){allocate(dense.rows + 1, sizeof(int64_t)), allocate(count, sizeof(int32_t)),
                      allocate(count, type_size(dense.type))};
  if (!found->start || !found->column_of || !found->values) return out_of_memory();
  for (int64_t row = 0, at = 0; row < dense.rows; row++) {
    for (int column = 0; column < dense.columns; column++) {
      if (!value_is_true(block_get(block, row, column))) continue;
      found->column_of[at] = column;
      value_store(block_get(block, row, column), found->values, at++, dense.type);
    }
    found->start[row + 1] = at;
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status check_width(const char *call, kry_vec dense, kry_layout columns) {
  if (kry_vec_column_count(dense) == kry_layout_rows(columns)) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: dense has %lld columns, and the matrix %lld", call,
                   (long long)kry_vec_column_count(dense), (long long)kry_layout_rows(columns));
}

[[nodiscard]] static kry_status read_dense(kry_context ctx, const char *call, kry_vec dense, kry_layout columns,
                                           Shape *shape, Nonzeros *found) {
  if (!dense) return missing(call, "dense");
  KRY_TRY(shape_from_options(ctx, call, kry_vec_layout(dense), columns, kry_vec_type(dense), shape));
  KRY_TRY(check_width(call, dense, columns));
  kry_array array;
  KRY_TRY(kry_vec_get_array(ctx, dense, KRY_MEMORY_HOST, KRY_READ, &array, NULL));
  kry_status status = find_nonzeros(array, found);
  KRY_TRY(kry_vec_restore_array(ctx, dense, &array));
  return status;
}

kry_status kry_mat_import_dense(kry_context ctx, kry_vec dense, kry_layout columns, kry_mat *A) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  KRY_TRY(begin_on(ctx, __func__, columns));
  Shape shape = {0};
  Nonzeros found = {0};
  kry_mat made = NULL;
  kry_status status = comm_agree(comm_for(ctx, columns), A ? read_dense(ctx, __func__, dense, columns, &shape, &found)
                                                           : missing(__func__, "A"));
  Rows rows = {kry_layout_local_rows(shape.rows), found.start, found.column_of, .is_narrow = true};
  if (status == KRY_OK) status = matrix_from_rows(ctx, __func__, shape, kry_vec_type(dense), rows, found.values, &made);
  if (made) matrix_set_numbering(kry_vec_layout(dense), columns, made);
  free(found.start);
  free(found.column_of);
  free(found.values);
  return matrix_hand_over(ctx, status, made, A);
}

typedef struct {
  kry_array values, dense;
} Spreading;

static void spread_row(void *argument, int part, int row, int length, const Entry *entries) {
  const Spreading *spreading = argument;
  kry_array dense = spreading->dense;
  for (int64_t column = 0, k = 0; column < dense.columns; column++) {
    bool is_there = k < length && entries[k].column == column;
    Value value = is_there ? value_load(spreading->values.data, entries[k++].position, dense.type) : value_real(0);
    value_store(value, dense.data, row + column * dense.stride, dense.type);
  }
}

kry_status kry_mat_export_dense(kry_context ctx, kry_mat A, kry_vec dense) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  KRY_TRY(check_matrix(ctx, __func__, "A", A));
  Call check;
  call_begin(&check, ctx, &(Operation){.name = __func__});
  call_vector_along(&check, A, ALONG_ROWS, "dense", dense, KRY_WRITE);
  KRY_TRY(check.status);
  KRY_TRY(check_width(__func__, dense, A->columns));

  Spreading spreading;
  KRY_TRY(kry_vec_get_array(ctx, A->values, KRY_MEMORY_HOST, KRY_READ, &spreading.values, NULL));
  kry_status status = kry_vec_get_array(ctx, dense, KRY_MEMORY_HOST, KRY_WRITE, &spreading.dense, NULL);
  if (status == KRY_OK) {
    status = structure_visit(A->structure, spread_row, &spreading);
    kry_vec_restore_array(ctx, dense, &spreading.dense);
  }
  kry_vec_restore_array(ctx, A->values, &spreading.values);
  return status;
}
