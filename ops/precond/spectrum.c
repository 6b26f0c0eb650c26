// The ends of the spectrum of M^-1 A. The coefficients of conjugate gradients give Lanczos's matrix.
#include <float.h>

#include "ops/precond/types.h"

enum { MAX_STEPS = 1000 };

typedef struct {
  kry_vec r, q, z, p;
  kry_scalar rz, next_rz, rz_share, inverse_alpha, step, beta, carried;
  kry_scalar dot, j, has_run_out;
  kry_scalar lanczos, diagonal, beside, filled; // and three views of it
} Work;

// In a recording, so a failure shows at its end.
static void create_work(kry_context ctx, kry_mat A, int64_t steps, Work *work) {
  kry_type type = kry_mat_type(A);
  kry_vec *const vectors[] = {&work->r, &work->q, &work->z, &work->p};
  kry_scalar *const reals[] = {&work->rz,   &work->next_rz, &work->rz_share, &work->inverse_alpha,
                               &work->step, &work->beta,    &work->carried};
  for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
    kry_vec_create(ctx, kry_mat_row_layout(A), type, 1, vectors[k]);
  for (size_t k = 0; k < sizeof reals / sizeof *reals; k++) kry_scalar_create(ctx, KRY_F64, reals[k]);
  kry_scalar_create(ctx, kry_type_real(type) == type ? KRY_F64 : KRY_C64, &work->dot);
  kry_scalar_create(ctx, KRY_INT, &work->j);
  kry_scalar_create(ctx, KRY_BOOL, &work->has_run_out);
  kry_scalar_create_dense(ctx, KRY_F64, 2, steps, &work->lanczos);
  kry_scalar_block_view(ctx, work->lanczos, kry_int(0), kry_int(1), work->j, kry_int(1), &work->diagonal);
  kry_scalar_block_view(ctx, work->lanczos, kry_int(1), kry_int(1), work->j, kry_int(1), &work->beside);
  kry_scalar_block_view(ctx, work->lanczos, kry_int(0), kry_int(2), kry_int(0), work->j, &work->filled);
}

static void destroy_work(const Work *work) {
  const kry_vec vectors[] = {work->r, work->q, work->z, work->p};
  const kry_scalar scalars[] = {
      work->rz,  work->next_rz, work->rz_share,    work->inverse_alpha, work->step,     work->beta,   work->carried,
      work->dot, work->j,       work->has_run_out, work->lanczos,       work->diagonal, work->beside, work->filled};
  for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++) kry_vec_destroy(vectors[k]);
  for (size_t k = 0; k < sizeof scalars / sizeof *scalars; k++) kry_scalar_destroy(scalars[k]);
}

static void real_dot(kry_context ctx, const Work *work, kry_vec x, kry_vec y, kry_scalar result) {
  kry_vec_dot(ctx, x, y, work->dot);
  kry_scalar_real_part(ctx, work->dot, result);
}

static void record_step(kry_context ctx, kry_pc pc, kry_mat A, const Work *work) {
  kry_mat_mult(ctx, A, work->p, work->q);
  real_dot(ctx, work, work->p, work->q, work->inverse_alpha);
  kry_scalar_div(ctx, work->inverse_alpha, work->rz, work->inverse_alpha);
  kry_scalar_div(ctx, kry_real(-1), work->inverse_alpha, work->step);
  kry_vec_axpy(ctx, work->step, work->q, work->r);
  kry_pc_apply(ctx, pc, work->r, work->z);
  real_dot(ctx, work, work->r, work->z, work->next_rz);
  kry_scalar_div(ctx, work->next_rz, work->rz, work->beta);
  kry_scalar_copy(ctx, work->next_rz, work->rz);
  kry_vec_aypx(ctx, work->beta, work->z, work->p);

  kry_scalar_add(ctx, work->inverse_alpha, work->carried, work->diagonal);
  kry_scalar_mul(ctx, work->beta, work->inverse_alpha, work->carried);
  kry_scalar_mul(ctx, work->carried, work->inverse_alpha, work->beside);
}

// A random r in which all rows have a like share of r^H M^-1 r. Otherwise a few rows could decide the estimate.
static void record_start(kry_context ctx, kry_pc pc, const Work *work) {
  kry_formula balance = NULL;
  kry_vec_random(ctx, kry_int(1), work->r);
  kry_vec_shift(ctx, kry_real(0.5), work->r);
  kry_pc_apply(ctx, pc, work->r, work->z);
  if (kry_context_refuse(ctx, kry_formula_create("r = z ? (r - 1) / sqrt(abs(z)) : 0", &balance)) != KRY_OK) return;
  kry_formula_apply(ctx, balance, 2, (kry_binding[]){kry_bind_vec("r", work->r), kry_bind_vec("z", work->z)});
  kry_formula_destroy(balance);
}

static void record(kry_context ctx, kry_pc pc, kry_mat A, int64_t steps, const Work *work, kry_scalar extremes) {
  double precision = kry_type_real(kry_mat_type(A)) == KRY_F32 ? FLT_EPSILON : DBL_EPSILON;
  record_start(ctx, pc, work);
  kry_pc_apply(ctx, pc, work->r, work->p);
  real_dot(ctx, work, work->r, work->p, work->rz);
  kry_scalar_copy(ctx, kry_real(1), work->rz_share);
  kry_scalar_copy(ctx, kry_real(0), work->carried);
  kry_scalar_copy(ctx, kry_real(0), work->lanczos);

  kry_loop_begin(ctx, steps);
  kry_loop_index(ctx, work->j);
  record_step(ctx, pc, A, work);
  kry_scalar_add(ctx, work->j, kry_int(1), work->j);
  // What is left once the space has run out is rounding.
  kry_scalar_mul(ctx, work->rz_share, work->beta, work->rz_share);
  kry_scalar_less(ctx, kry_real(100 * precision * precision), work->rz_share, work->has_run_out);
  kry_scalar_not(ctx, work->has_run_out, work->has_run_out);
  kry_loop_break_if(ctx, work->has_run_out);
  kry_loop_end(ctx);
  kry_dense_extreme_eigenvalues(ctx, work->filled, extremes);
}

[[nodiscard]] static kry_status check(const char *call, kry_pc pc, kry_mat A, int64_t steps) {
  if (!pc || !A) return kry_error(KRY_ERR_ARGUMENT, "%s: %s is NULL", call, pc ? "A" : "pc");
  if (steps >= 1 && steps <= MAX_STEPS) return KRY_OK;
  return kry_error(KRY_ERR_ARGUMENT, "%s: steps must be from 1 to %d, not %lld", call, MAX_STEPS, (long long)steps);
}

kry_status kry_pc_estimate_spectrum(kry_context ctx, kry_pc pc, kry_mat A, int64_t steps, kry_scalar extremes) {
  Work work = {0};
  kry_graph graph = NULL;
  KRY_TRY(kry_context_refuse(ctx, check(__func__, pc, A, steps)));
  KRY_TRY(kry_graph_begin(ctx));
  create_work(ctx, A, steps, &work);
  record(ctx, pc, A, steps, &work, extremes);
  destroy_work(&work);
  KRY_TRY(kry_graph_end(ctx, &graph));
  kry_status status = kry_graph_launch(ctx, graph);
  kry_graph_destroy(graph);
  return status;
}
