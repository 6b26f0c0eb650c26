// A wrong null space would have a part of b ignored, and the solve would still converge.
#include <math.h>
#include <stdlib.h>

#include "ops/solver/null_space.h"

static kry_scalar norms_of(Workspace *work, kry_vec v) {
  kry_scalar norms = work_dense(work, KRY_F64, 1, kry_vec_column_count(v));
  kry_vec_norm(work->ctx, v, norms);
  return norms;
}

// A shell may have been written for one column.
static void multiply_column(kry_context ctx, kry_mat A, kry_vec X, int64_t column, kry_vec Y) {
  kry_vec x = NULL, y = NULL;
  kry_vec_columns_view(ctx, X, kry_int(column), kry_int(1), &x);
  kry_vec_columns_view(ctx, Y, kry_int(column), kry_int(1), &y);
  kry_mat_mult(ctx, A, x, y);
  kry_vec_destroy(x);
  kry_vec_destroy(y);
}

// For each column n: |A n| |v|, or an estimate of |A^H n| |v| that needs no adjoint, since n^H A v = (A^H n)^H v.
static kry_scalar record_leaks(Workspace *work, kry_mat A, bool of_adjoint, kry_vec basis, kry_vec v, kry_vec Av) {
  kry_context ctx = work->ctx;
  int64_t count = kry_vec_column_count(basis);
  kry_scalar leaks = work_dense(work, KRY_F64, 1, count);
  if (of_adjoint) {
    kry_scalar parts = work_dense(work, kry_mat_type(A), 1, count);
    kry_vec_mdot(ctx, Av, basis, parts);
    kry_scalar_abs(ctx, parts, leaks);
    kry_scalar_mul(ctx, leaks, kry_real(sqrt((double)kry_layout_rows(kry_mat_column_layout(A)))), leaks);
    return leaks;
  }
  kry_vec images = work_vector(work, kry_mat_row_layout(A), kry_mat_type(A), count);
  for (int64_t column = 0; column < count; column++) multiply_column(ctx, A, basis, column, images);
  kry_scalar_mul(ctx, norms_of(work, images), norms_of(work, v), leaks);
  return leaks;
}

static kry_scalar record_share(Workspace *work, kry_mat A, bool of_adjoint, kry_vec basis) {
  kry_context ctx = work->ctx;
  kry_vec v = work_vector(work, kry_mat_column_layout(A), kry_mat_type(A), 1);
  kry_vec Av = work_vector(work, kry_mat_row_layout(A), kry_mat_type(A), 1);
  kry_scalar share = work_dense(work, KRY_F64, 1, 1);
  kry_vec_random(ctx, kry_int(1), v);
  kry_vec_shift(ctx, kry_real(-0.5), v);
  kry_mat_mult(ctx, A, v, Av);
  kry_scalar_greatest(ctx, record_leaks(work, A, of_adjoint, basis, v, Av), share, kry_no_scalar());
  kry_scalar_div(ctx, share, norms_of(work, Av), share);
  return share;
}

[[nodiscard]] static kry_status measure(kry_context ctx, kry_mat A, bool of_adjoint, kry_vec basis, double *value) {
  Workspace *work = calloc(1, sizeof *work);
  kry_status status = work ? kry_graph_begin(ctx) : kry_error(KRY_ERR_MEMORY, "out of host memory");
  kry_scalar share = {0};
  kry_graph graph = NULL;
  if (work && status == KRY_OK) {
    workspace_begin(work, ctx);
    share = record_share(work, A, of_adjoint, basis);
    workspace_end(work);
    status = kry_graph_end(ctx, &graph);
  }
  if (kry_layout_ranks(kry_mat_row_layout(A)) > 1) status = kry_context_agree(ctx, status);
  if (status == KRY_OK) status = kry_graph_launch(ctx, graph);
  if (status == KRY_OK) status = kry_scalar_get_real(ctx, share, value);
  kry_graph_destroy(graph);
  if (work) workspace_clear(work);
  free(work);
  return status;
}

kry_status null_space_check(kry_context ctx, const char *prefix, kry_mat A, bool of_adjoint, NullSpace *space) {
  if (!null_space_is_unchecked(space)) return KRY_OK;
  kry_option_name option = kry_prefixed(prefix, "-ksp_null_space_tol");
  double share = 0, limit = kry_type_real(kry_mat_type(A)) == KRY_F32 ? 1e-4 : 1e-7;
  KRY_TRY(kry_options_get_real(ctx, option.text, &limit));
  KRY_TRY(measure(ctx, A, of_adjoint, space->basis, &share));
  if (share > limit)
    return kry_error(KRY_ERR_ARGUMENT,
                     "the null space given for %s is not one: a vector in it keeps %.1e of what a random one does, "
                     "and -ksp_null_space_tol is %g",
                     of_adjoint ? "A^H" : "A", share, limit);
  space->is_checked = !isnan(share);
  return KRY_OK;
}

bool null_space_is_unchecked(const NullSpace *space) {
  return space->basis && !space->is_checked;
}
