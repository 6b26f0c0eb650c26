// Boundary conditions. Rows and columns are zeroed by scaling them with a vector of zeros and ones.
#include <stdlib.h>

#include <kryloom/edit.h>

#include "ops/matrix/edit.h"
#include "ops/matrix/sweep.h"

typedef struct {
  kry_context ctx;
  const char *call;
  bool zeroes_columns;
  kry_scalar diagonal;
  kry_vec x, b;
  kry_mat A;

  bool *is_fixed; // for each of this rank's rows
  kry_vec is_free, scratch;
} Condition;

static bool sets_diagonal(const Condition *condition) {
  Argument diagonal;
  scalar_as_argument(condition->diagonal, &diagonal);
  return diagonal.view.buffer || value_is_true(diagonal.literal);
}

[[nodiscard]] static kry_status check(const Condition *condition) {
  kry_context ctx = condition->ctx;
  const char *call = condition->call;
  KRY_TRY(check_editable(ctx, call, condition->A));
  KRY_TRY(check_number(ctx, call, condition->A, "diagonal", condition->diagonal, KRY_READ));
  if (condition->zeroes_columns || condition->b || sets_diagonal(condition))
    KRY_TRY(check_equal_layouts(call, condition->A));
  if (!condition->x && !condition->b) return KRY_OK;
  KRY_TRY(check_column(ctx, call, condition->A, ALONG_COLUMNS, "x", condition->x, KRY_READ));
  KRY_TRY(check_column(ctx, call, condition->A, ALONG_ROWS, "b", condition->b, KRY_READ_WRITE));
  const View *x = &condition->x->view, *b = &condition->b->view;
  if (!view_equal(x, b) && !views_may_overlap(x, b)) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: x and b may share entries, and must not", call);
}

[[nodiscard]] static kry_status mark_rows(const int64_t *rows, int count, Condition *condition) {
  kry_mat A = condition->A;
  int64_t own_rows = kry_layout_local_rows(A->rows);
  condition->is_fixed = allocate(own_rows, sizeof(bool));
  if (!condition->is_fixed) return out_of_memory();
  for (int k = 0; k < count; k++) condition->is_fixed[rows[k] - kry_layout_first_row(A->rows)] = true;
  KRY_TRY(values_create(condition->ctx, A->rows, A->type, WITHOUT_MEMORY, &condition->scratch));
  KRY_TRY(values_create(condition->ctx, A->rows, A->type, ZEROED, &condition->is_free));
  Buffer *mask = condition->is_free->view.buffer;
  mask->fresh = false;
  for (int64_t row = 0; row < own_rows; row++)
    value_store(value_real(!condition->is_fixed[row]), mask->host, row, A->type);
  return KRY_OK;
}

[[nodiscard]] static kry_status find_rows(int64_t count, const int64_t *rows, Condition *condition) {
  kry_layout layout = kry_mat_row_layout(condition->A);
  KRY_TRY(begin_on(condition->ctx, condition->call, layout));
  const Comm *comm = comm_for(condition->ctx, layout);
  int64_t *listed = NULL, *arrived = NULL, kept = 0;
  int arrived_count = 0;
  kry_status status = check(condition);
  if (status == KRY_OK) status = expand_indices(condition->call, "rows", layout, 0, &count, rows, &listed);
  for (int64_t k = 0; k < count && status == KRY_OK; k++)
    if (listed[k] >= 0) listed[kept++] = listed[k];
  status = comm_agree(comm, status);
  if (status == KRY_OK)
    status = send_to_owners(comm, layout, kept, listed, sizeof *listed, (void **)&arrived, &arrived_count);
  if (status == KRY_OK) status = comm_agree(comm, mark_rows(arrived, arrived_count, condition));
  free(listed);
  free(arrived);
  return status;
}

// y = free ? otherwise : factor * x, where a missing x is 1 and a missing `otherwise` is 0.
[[nodiscard]] static kry_status set_fixed_rows(const Condition *condition, kry_scalar factor, kry_vec x,
                                               kry_vec otherwise, kry_vec y) {
  const kry_binding bindings[] = {
      kry_bind_vec("y", y), kry_bind_vec("free", condition->is_free), kry_bind_scalar("factor", factor),
      x ? kry_bind_vec("x", x) : kry_bind_scalar("x", kry_real(1)),
      otherwise ? kry_bind_vec("otherwise", otherwise) : kry_bind_scalar("otherwise", kry_real(0))};
  return apply_formula(condition->ctx, "y = free ? otherwise : factor * x", LENGTH(bindings), bindings);
}

[[nodiscard]] static kry_status impose(const Condition *condition) {
  kry_context ctx = condition->ctx;
  kry_mat A = condition->A;
  kry_vec x = condition->x, b = condition->b, scratch = condition->scratch;
  if (sets_diagonal(condition)) KRY_TRY(matrix_cover_diagonal(ctx, condition->call, KRY_OK, condition->is_fixed, A));
  if (b && condition->zeroes_columns) {
    KRY_TRY(set_fixed_rows(condition, kry_real(-1), x, NULL, scratch));
    KRY_TRY(kry_mat_mult_add(ctx, A, scratch, b, b));
  }
  if (b) KRY_TRY(set_fixed_rows(condition, condition->diagonal, x, b, b));
  KRY_TRY(matrix_sweep(ctx, SCALE_ROWS, condition->is_free, A));
  if (condition->zeroes_columns) KRY_TRY(matrix_sweep(ctx, SCALE_COLUMNS, condition->is_free, A));
  if (!sets_diagonal(condition)) return KRY_OK;
  KRY_TRY(set_fixed_rows(condition, condition->diagonal, NULL, NULL, scratch));
  return matrix_sweep(ctx, ADD_DIAGONAL, scratch, A);
}

[[nodiscard]] static kry_status serve(int64_t count, const int64_t *rows, Condition condition) {
  kry_status status = find_rows(count, rows, &condition);
  if (status == KRY_OK) status = impose(&condition);
  free(condition.is_fixed);
  kry_vec_destroy(condition.is_free);
  kry_vec_destroy(condition.scratch);
  return kry_context_refuse(condition.ctx, status);
}

kry_status kry_mat_zero_rows(kry_context ctx, int64_t count, const int64_t *rows, kry_scalar diagonal, kry_vec x,
                             kry_vec b, kry_mat A) {
  return serve(count, rows, (Condition){ctx, __func__, false, diagonal, x, b, A});
}

kry_status kry_mat_zero_rows_columns(kry_context ctx, int64_t count, const int64_t *rows, kry_scalar diagonal,
                                     kry_vec x, kry_vec b, kry_mat A) {
  return serve(count, rows, (Condition){ctx, __func__, true, diagonal, x, b, A});
}
