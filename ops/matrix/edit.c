// Changing a matrix, mostly as a vector of values.
#include <stdlib.h>

#include <kryloom/edit.h>

#include "ops/matrix/edit.h"
#include "ops/matrix/sweep.h"

kry_status apply_formula(kry_context ctx, const char *text, int count, const kry_binding *bindings) {
  kry_formula formula = NULL;
  KRY_TRY(kry_formula_create(text, &formula));
  kry_status status = kry_formula_apply(ctx, formula, count, bindings);
  kry_formula_destroy(formula);
  return status;
}

kry_status kry_mat_zero_entries(kry_context ctx, kry_mat A) {
  KRY_TRY(kry_context_refuse(ctx, check_editable(ctx, __func__, A)));
  return kry_vec_set(ctx, kry_real(0), A->values);
}

kry_status kry_mat_scale(kry_context ctx, kry_scalar a, kry_mat A) {
  KRY_TRY(kry_context_refuse(ctx, check_editable(ctx, __func__, A)));
  KRY_TRY(kry_context_refuse(ctx, check_number(ctx, __func__, A, "a", a, KRY_READ)));
  // Padding must stay zero, which Inf * 0 is not.
  const kry_binding bindings[] = {kry_bind_scalar("a", a), kry_bind_vec("A", A->values)};
  return kry_context_refuse(ctx, apply_formula(ctx, "A = a && A ? a * A : 0", LENGTH(bindings), bindings));
}

[[nodiscard]] static kry_status scale_by_vectors(kry_context ctx, const char *call, kry_vec left, kry_vec right,
                                                 kry_mat A) {
  KRY_TRY(check_editable(ctx, call, A));
  if (left) KRY_TRY(check_column(ctx, call, A, ALONG_ROWS, "left", left, KRY_READ));
  if (right) KRY_TRY(check_column(ctx, call, A, ALONG_COLUMNS, "right", right, KRY_READ));
  if (left) KRY_TRY(matrix_sweep(ctx, SCALE_ROWS, left, A));
  return right ? matrix_sweep(ctx, SCALE_COLUMNS, right, A) : KRY_OK;
}

kry_status kry_mat_diagonal_scale(kry_context ctx, kry_vec left, kry_vec right, kry_mat A) {
  return kry_context_refuse(ctx, scale_by_vectors(ctx, __func__, left, right, A));
}

kry_status matrix_gather(kry_context ctx, const Gather *gather, kry_vec from, kry_mat A, kry_vec *gathered) {
  KRY_TRY(values_create(ctx, A->structure->of_values, kry_vec_type(from), WITHOUT_MEMORY, gathered));
  return gather_apply(ctx, gather, from, *gathered);
}

[[nodiscard]] static kry_status check_pair(kry_context ctx, const char *call, kry_mat B, kry_mat A) {
  KRY_TRY(check_matrix(ctx, call, "B", B));
  KRY_TRY(check_editable(ctx, call, A));
  if (kry_layout_equal(A->rows, B->rows) && kry_layout_equal(A->columns, B->columns)) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: B is %lld x %lld, and must have the layouts of A, which is %lld x %lld", call,
                   (long long)kry_layout_rows(B->rows), (long long)kry_layout_rows(B->columns),
                   (long long)kry_layout_rows(A->rows), (long long)kry_layout_rows(A->columns));
}

static bool is_new_addend(kry_mat B, kry_mat A) {
  return A && B && A->structure && B->structure && A->structure != B->structure && A->addend_id != B->structure->id;
}

// Finds the way from the values of B, if A needs one and has not kept it. That communicates, so a rank whose arguments
// were refused takes part, and all return its `checked`.
[[nodiscard]] static kry_status find_addend(kry_context ctx, const char *call, kry_status checked, kry_mat B,
                                            kry_mat A) {
  if (!is_new_addend(B, A)) return checked;
  KRY_TRY(begin_on(ctx, call, A->rows));
  const Comm *comm = comm_for(ctx, A->rows);
  Listing listing = {0};
  Gather gather = {0};
  kry_status status = comm_agree(comm, checked == KRY_OK ? listing_of(B->structure, &listing) : checked);
  if (status == KRY_OK) status = matrix_cover(ctx, call, &listing, A);
  if (status == KRY_OK) status = gather_into(comm, B->structure->of_values, &listing, A->structure, &gather);
  listing_free(&listing);
  gather_free(status == KRY_OK ? &A->from_addend : &gather);
  KRY_TRY(status);
  A->from_addend = gather;
  A->addend_id = B->structure->id;
  return KRY_OK;
}

[[nodiscard]] static kry_status check_sum(kry_context ctx, const char *call, kry_scalar a, kry_mat B, kry_mat A) {
  KRY_TRY(check_pair(ctx, call, B, A));
  KRY_TRY(check_number(ctx, call, A, "a", a, KRY_READ));
  if (A->type == B->type) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: B is %s, but A is %s", call, kry_type_name(B->type), kry_type_name(A->type));
}

// Leaves `gathered` NULL if the values of B already lie as those of A do.
[[nodiscard]] static kry_status align_addend(kry_context ctx, const char *call, kry_status checked, kry_mat B,
                                             kry_mat A, kry_vec *gathered) {
  KRY_TRY(find_addend(ctx, call, checked, B, A));
  return A->structure == B->structure ? KRY_OK : matrix_gather(ctx, &A->from_addend, B->values, A, gathered);
}

kry_status kry_mat_axpy(kry_context ctx, kry_scalar a, kry_mat B, kry_mat A) {
  kry_vec gathered = NULL;
  kry_status status = align_addend(ctx, __func__, check_sum(ctx, __func__, a, B, A), B, A, &gathered);
  if (status == KRY_OK) {
    // Padding, and entries that B lacks, must stay as they are even if `a` is not finite.
    const kry_binding bindings[] = {kry_bind_scalar("a", a), kry_bind_vec("A", A->values),
                                    kry_bind_vec("B", gathered ? gathered : B->values)};
    status = apply_formula(ctx, "A = a && B ? A + a * B : A", LENGTH(bindings), bindings);
  }
  kry_vec_destroy(gathered);
  return kry_context_refuse(ctx, status);
}

kry_status kry_mat_copy(kry_context ctx, kry_mat B, kry_mat A) {
  kry_vec gathered = NULL;
  kry_status status = align_addend(ctx, __func__, check_pair(ctx, __func__, B, A), B, A, &gathered);
  if (status == KRY_OK) status = kry_vec_convert(ctx, gathered ? gathered : B->values, A->values);
  kry_vec_destroy(gathered);
  return kry_context_refuse(ctx, status);
}

kry_status matrix_cover_diagonal(kry_context ctx, const char *call, kry_status checked, const bool *is_needed,
                                 kry_mat A) {
  if (!A || !A->structure || A->structure->has_diagonal) return checked;
  KRY_TRY(begin_on(ctx, call, A->rows));
  int64_t rows = kry_layout_local_rows(A->rows);
  Listing listing = {0};
  kry_status status = checked == KRY_OK ? listing_create(rows, rows, &listing) : checked;
  for (int64_t row = 0, at = 0; row < rows && status == KRY_OK; row++) {
    if (!is_needed || is_needed[row]) listing.column_of[at++] = kry_layout_first_row(A->rows) + row;
    listing.start[row + 1] = at;
  }
  status = comm_agree(comm_for(ctx, A->rows), status);
  if (status == KRY_OK) status = matrix_cover(ctx, call, &listing, A);
  listing_free(&listing);
  return status;
}

[[nodiscard]] static kry_status check_diagonal(kry_context ctx, const char *call, kry_mat A) {
  KRY_TRY(check_editable(ctx, call, A));
  return check_equal_layouts(call, A);
}

kry_status kry_mat_add_diagonal(kry_context ctx, kry_vec d, kry_mat A) {
  kry_status status = check_diagonal(ctx, __func__, A);
  if (status == KRY_OK) status = check_column(ctx, __func__, A, ALONG_ROWS, "d", d, KRY_READ);
  status = matrix_cover_diagonal(ctx, __func__, status, NULL, A);
  if (status == KRY_OK) status = matrix_sweep(ctx, ADD_DIAGONAL, d, A);
  return kry_context_refuse(ctx, status);
}

kry_status kry_mat_shift(kry_context ctx, kry_scalar a, kry_mat A) {
  kry_vec d = NULL;
  kry_status status = check_diagonal(ctx, __func__, A);
  if (status == KRY_OK) status = check_number(ctx, __func__, A, "a", a, KRY_READ);
  if (status == KRY_OK) status = values_create(ctx, A->rows, A->type, WITHOUT_MEMORY, &d);
  status = matrix_cover_diagonal(ctx, __func__, status, NULL, A);
  if (status == KRY_OK) status = kry_vec_set(ctx, a, d);
  if (status == KRY_OK) status = matrix_sweep(ctx, ADD_DIAGONAL, d, A);
  kry_vec_destroy(d);
  return kry_context_refuse(ctx, status);
}
