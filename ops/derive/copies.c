// Duplicates and transposes.
#include "ops/derive/recipe.h"
#include "ops/matrix/modes.h"

[[nodiscard]] static kry_status convert(kry_context ctx, const char *call, kry_mat A, kry_type type, kry_mat *B,
                                        kry_mat *made) {
  KRY_TRY(begin_deriving(ctx, call, A, B));
  const Comm *comm = comm_for(ctx, A->rows);
  KRY_TRY(comm_agree(comm, check_matrix_type(call, type)));
  KRY_TRY(comm_agree(comm, matrix_on(ctx, A->structure, type, made)));
  kry_mat copy = *made;
  matrix_set_numbering(A->row_numbering, A->column_numbering, copy);
  copy->coo_layout = layout_retain(A->coo_layout);
  copy->from_coo = gather_share(&A->from_coo);
  KRY_TRY(comm_agree(comm, modes_share(ctx, A, copy)));
  return kry_vec_convert(ctx, A->values, copy->values);
}

kry_status kry_mat_convert(kry_context ctx, kry_mat A, kry_type type, kry_mat *B) {
  kry_mat made = NULL;
  kry_status status = convert(ctx, __func__, A, type, B, &made);
  return matrix_hand_over(ctx, status, made, B);
}

kry_status kry_mat_duplicate(kry_context ctx, kry_mat A, kry_mat *B) {
  kry_mat made = NULL;
  kry_status status = convert(ctx, __func__, A, kry_mat_type(A), B, &made);
  return matrix_hand_over(ctx, status, made, B);
}

[[nodiscard]] static kry_status transpose(kry_context ctx, const char *call, kry_mat A, bool conjugates, kry_mat *B) {
  KRY_TRY(kry_context_refuse(ctx, begin_deriving(ctx, call, A, B)));
  const Comm *comm = comm_for(ctx, A->rows);
  Listing listing = {0};
  kry_mat made = NULL;
  kry_status status = listing_of_transpose(comm, A->structure, &listing);
  if (status == KRY_OK)
    status = derive(ctx, comm, shape_like(ctx, A, A->columns, A->rows), &listing, A->structure->of_values,
                    (Recipe){{source_of(A)}, conjugates}, &made);
  if (status == KRY_OK) status = comm_agree(comm, modes_share(ctx, A, made));
  listing_free(&listing);
  return matrix_hand_over(ctx, status, made, B);
}

kry_status kry_mat_transpose(kry_context ctx, kry_mat A, kry_mat *B) {
  return transpose(ctx, __func__, A, false, B);
}

kry_status kry_mat_adjoint(kry_context ctx, kry_mat A, kry_mat *B) {
  return transpose(ctx, __func__, A, true, B);
}
