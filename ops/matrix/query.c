// What the graph can compute of a matrix: its diagonal, its norms and its distance from symmetry.
#include <kryloom/derive.h>
#include <kryloom/edit.h>

#include "ops/matrix/sweep.h"

[[nodiscard]] static kry_status get_diagonal(kry_context ctx, const char *call, kry_mat A, kry_vec diagonal) {
  KRY_TRY(check_operator(ctx, call, "A", A));
  KRY_TRY(check_equal_layouts(call, A));
  KRY_TRY(check_column(ctx, call, A, ALONG_ROWS, "diagonal", diagonal, KRY_WRITE));
  if (A->structure) return matrix_sweep(ctx, GET_DIAGONAL, diagonal, A);
  if (A->shell.get_diagonal) return shell_has_run(ctx, A, A->shell.get_diagonal(ctx, A->shell.data, diagonal));
  return kry_error(KRY_ERR_UNSUPPORTED, "%s: A is a shell without get_diagonal", call);
}

kry_status kry_mat_get_diagonal(kry_context ctx, kry_mat A, kry_vec diagonal) {
  return kry_context_refuse(ctx, get_diagonal(ctx, __func__, A, diagonal));
}

[[nodiscard]] static kry_status check_norm(kry_context ctx, const char *call, kry_mat A, kry_scalar result) {
  KRY_TRY(check_matrix(ctx, call, "A", A));
  return check_number(ctx, call, A, "result", result, KRY_WRITE);
}

kry_status kry_mat_norm_frobenius(kry_context ctx, kry_mat A, kry_scalar result) {
  KRY_TRY(kry_context_refuse(ctx, check_norm(ctx, __func__, A, result)));
  return kry_vec_norm(ctx, A->values, result);
}

typedef struct {
  kry_mat moduli;
  kry_vec ones, sums;
} Summing;

[[nodiscard]] static kry_status largest_sum(kry_context ctx, kry_mat A, Axis summed, Summing *made, kry_scalar result) {
  KRY_TRY(matrix_on(ctx, A->structure, A->type, &made->moduli));
  KRY_TRY(values_create(ctx, summed == ALONG_ROWS ? A->rows : A->columns, A->type, WITHOUT_MEMORY, &made->ones));
  KRY_TRY(values_create(ctx, summed == ALONG_ROWS ? A->columns : A->rows, A->type, WITHOUT_MEMORY, &made->sums));
  KRY_TRY(kry_vec_copy(ctx, A->values, made->moduli->values));
  KRY_TRY(kry_vec_abs(ctx, made->moduli->values));
  KRY_TRY(kry_vec_set(ctx, kry_real(1), made->ones));
  KRY_TRY((summed == ALONG_ROWS ? kry_mat_mult_transpose : kry_mat_mult)(ctx, made->moduli, made->ones, made->sums));
  return kry_vec_norm_infinity(ctx, made->sums, result);
}

[[nodiscard]] static kry_status induced_norm(kry_context ctx, const char *call, kry_mat A, Axis summed,
                                             kry_scalar result) {
  Summing made = {0};
  kry_status status = check_norm(ctx, call, A, result);
  if (status == KRY_OK) status = largest_sum(ctx, A, summed, &made, result);
  kry_mat_destroy(made.moduli);
  kry_vec_destroy(made.ones);
  kry_vec_destroy(made.sums);
  return kry_context_refuse(ctx, status);
}

kry_status kry_mat_norm_1(kry_context ctx, kry_mat A, kry_scalar result) {
  return induced_norm(ctx, __func__, A, ALONG_ROWS, result);
}

kry_status kry_mat_norm_infinity(kry_context ctx, kry_mat A, kry_scalar result) {
  return induced_norm(ctx, __func__, A, ALONG_COLUMNS, result);
}

static bool is_square(kry_mat A) {
  return kry_layout_rows(A->rows) == kry_layout_rows(A->columns);
}

[[nodiscard]] static kry_status check_mirror(const char *call, kry_mat A, double tolerance, const bool *is_close) {
  if (!is_close) return missing(call, "the result");
  if (!(tolerance >= 0)) return kry_error(KRY_ERR_ARGUMENT, "%s: the tolerance must be at least 0", call);
  return is_square(A) ? check_equal_layouts(call, A) : KRY_OK;
}

[[nodiscard]] static kry_status test_mirror(kry_context ctx, const char *call, kry_mat A, bool conjugates,
                                            double tolerance, bool *is_close) {
  KRY_TRY(context_check_not_recording(ctx, call));
  KRY_TRY(begin_with(ctx, call, "A", A));
  KRY_TRY(comm_agree(comm_for(ctx, A->rows), check_mirror(call, A, tolerance, is_close)));
  *is_close = false;
  if (!is_square(A)) return KRY_OK;

  kry_mat difference = NULL;
  kry_scalar largest = {0};
  double distance = 0;
  kry_status status = (conjugates ? kry_mat_adjoint : kry_mat_transpose)(ctx, A, &difference);
  kry_mat_detach(difference);
  if (status == KRY_OK) status = kry_mat_axpy(ctx, kry_real(-1), A, difference);
  if (status == KRY_OK) status = kry_scalar_create(ctx, KRY_F64, &largest);
  if (status == KRY_OK) status = kry_vec_norm_infinity(ctx, difference->values, largest);
  if (status == KRY_OK) status = kry_scalar_get_real(ctx, largest, &distance);
  *is_close = status == KRY_OK && distance <= tolerance;
  kry_scalar_destroy(largest);
  kry_mat_destroy(difference);
  return status;
}

kry_status kry_mat_is_symmetric(kry_context ctx, kry_mat A, double tolerance, bool *is_symmetric) {
  return test_mirror(ctx, __func__, A, false, tolerance, is_symmetric);
}

kry_status kry_mat_is_hermitian(kry_context ctx, kry_mat A, double tolerance, bool *is_hermitian) {
  return test_mirror(ctx, __func__, A, true, tolerance, is_hermitian);
}
