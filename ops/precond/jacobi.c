// Jacobi: z = r / diag(P).
#include "ops/precond/types.h"

kry_status find_zero_diagonal(kry_context ctx, kry_mat P, int64_t *row) {
  kry_vec diagonal = NULL;
  kry_scalar least = {0}, place = {0};
  double modulus = 0;
  kry_status status = kry_vec_create(ctx, kry_mat_row_layout(P), kry_mat_type(P), 1, &diagonal);
  if (status == KRY_OK) status = kry_scalar_create(ctx, KRY_F64, &least);
  if (status == KRY_OK) status = kry_scalar_create(ctx, KRY_INT, &place);
  if (status == KRY_OK) status = kry_mat_get_diagonal(ctx, P, diagonal);
  status = agree_on(ctx, P, status);
  if (status == KRY_OK) status = kry_vec_abs(ctx, diagonal);
  if (status == KRY_OK) status = kry_vec_min(ctx, diagonal, least, place);
  if (status == KRY_OK) status = kry_scalar_get_real(ctx, least, &modulus);
  *row = -1;
  if (status == KRY_OK && modulus == 0) status = kry_scalar_get_int(ctx, place, row);
  kry_vec_destroy(diagonal);
  kry_scalar_destroy(least);
  kry_scalar_destroy(place);
  return status;
}

[[nodiscard]] static kry_status refresh(kry_context ctx, kry_mat P, void *data) {
  kry_vec *inverse = data;
  KRY_TRY(kry_mat_get_diagonal(ctx, P, *inverse));
  return kry_vec_reciprocal(ctx, *inverse);
}

[[nodiscard]] static kry_status build(const Source *source, void *inverse) {
  int64_t row = -1;
  KRY_TRY(find_zero_diagonal(source->ctx, source->P, &row));
  if (row >= 0)
    return kry_error(KRY_ERR_PRECONDITIONER, "jacobi: the diagonal is zero in row %lld (counting from 0)",
                     (long long)row);
  KRY_TRY(kry_vec_create(source->ctx, kry_mat_row_layout(source->P), kry_mat_type(source->P), 1, inverse));
  return refresh(source->ctx, source->P, inverse);
}

[[nodiscard]] static kry_status apply(kry_context ctx, void *inverse, kry_vec r, kry_vec z) {
  return kry_vec_pointwise_multiply(ctx, *(kry_vec *)inverse, r, z);
}

static void destroy(void *inverse) {
  kry_vec_destroy(*(kry_vec *)inverse);
}

const PcType pc_jacobi = {"jacobi", sizeof(kry_vec), build, refresh, apply, destroy, .is_symmetric = true};
