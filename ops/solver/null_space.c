#include "ops/solver/null_space.h"

void null_space_remove(Workspace *work, const NullSpace *space, bool is_conjugate, kry_vec v) {
  if (!space->basis) return;
  kry_scalar parts = work_dense(work, kry_vec_type(v), kry_vec_column_count(space->basis), kry_vec_column_count(v));
  if (is_conjugate) kry_vec_conjugate(work->ctx, v);
  kry_vec_mdot(work->ctx, space->basis, v, parts);
  kry_vec_maxpy(work->ctx, kry_real(-1), space->basis, parts, v);
  if (is_conjugate) kry_vec_conjugate(work->ctx, v);
}

typedef struct {
  kry_scalar factor, moduli, first_lost, is_lost;
} Scalars;

[[nodiscard]] static kry_status create_scalars(kry_context ctx, kry_type type, int64_t count, Scalars *scalars) {
  KRY_TRY(kry_scalar_create_dense(ctx, type, count, count, &scalars->factor));
  KRY_TRY(kry_scalar_create_dense(ctx, KRY_F64, 1, count, &scalars->moduli));
  KRY_TRY(kry_scalar_create(ctx, KRY_INT, &scalars->first_lost));
  return kry_scalar_create(ctx, KRY_F64, &scalars->is_lost);
}

[[nodiscard]] static kry_status fill(kry_context ctx, const char *name, kry_vec vectors, const Scalars *scalars,
                                     kry_vec basis) {
  double least_share = kry_type_real(kry_vec_type(vectors)) == KRY_F32 ? 1e-5 : 1e-13, is_lost = 0;
  int64_t column = 0;
  KRY_TRY(kry_vec_copy(ctx, vectors, basis));
  KRY_TRY(kry_vec_norm(ctx, basis, scalars->moduli));
  KRY_TRY(kry_scalar_mul(ctx, kry_real(least_share), scalars->moduli, scalars->moduli));
  KRY_TRY(kry_vec_qr(ctx, scalars->moduli, basis, scalars->factor, kry_no_scalar()));
  KRY_TRY(kry_vec_norm(ctx, basis, scalars->moduli));
  KRY_TRY(kry_scalar_not(ctx, scalars->moduli, scalars->moduli));
  KRY_TRY(kry_scalar_greatest(ctx, scalars->moduli, scalars->is_lost, scalars->first_lost));
  KRY_TRY(kry_scalar_get_real(ctx, scalars->is_lost, &is_lost));
  if (is_lost == 0) return KRY_OK;
  KRY_TRY(kry_scalar_get_int(ctx, scalars->first_lost, &column));
  return kry_error(KRY_ERR_ARGUMENT, "column %lld of %s is zero, is not finite, or depends on those before it",
                   (long long)column, name);
}

kry_status null_space_create(kry_context ctx, const char *name, kry_vec vectors, kry_layout layout, kry_type type,
                             NullSpace *space) {
  if (!vectors) return KRY_OK;
  if (kry_vec_type(vectors) != type || !kry_layout_equal(kry_vec_layout(vectors), layout))
    return kry_error(KRY_ERR_ARGUMENT, "%s does not have the type and layout that A needs", name);
  Scalars scalars = {0};
  kry_status status = kry_vec_duplicate(ctx, vectors, &space->basis);
  if (status == KRY_OK) status = create_scalars(ctx, type, kry_vec_column_count(vectors), &scalars);
  if (kry_layout_ranks(layout) > 1) status = kry_context_agree(ctx, status);
  if (status == KRY_OK) status = fill(ctx, name, vectors, &scalars, space->basis);
  const kry_scalar all[] = {scalars.factor, scalars.moduli, scalars.first_lost, scalars.is_lost};
  for (size_t k = 0; k < sizeof all / sizeof *all; k++) kry_scalar_destroy(all[k]);
  if (status != KRY_OK) null_space_clear(space);
  return status;
}

void null_space_clear(NullSpace *space) {
  kry_vec_destroy(space->basis);
  *space = (NullSpace){0};
}
