// The numbers of a level, as calls in the graph.
#include <float.h>
#include <math.h>

#include "ops/precond/multigrid/multigrid.h"

enum { ESTIMATE_STEPS = 10 };

// The estimate of the greatest eigenvalue is low.
static constexpr double safety = 1.1;
// As a share of 1 / that estimate.
static constexpr double prolongator_damping = 1.4;

[[nodiscard]] static kry_status apply_weights(kry_context ctx, void *weights, kry_vec r, kry_vec z) {
  return kry_vec_pointwise_multiply(ctx, weights, r, z);
}

// Sets the weights to 1 / (diagonal * greatest eigenvalue). A zero on the diagonal is a column that T does not use.
kry_status weigh_by_spectrum(kry_context ctx, const Level *level) {
  kry_pc jacobi = NULL;
  kry_scalar greatest = {0}, factor = {0};
  KRY_TRY(kry_mat_get_diagonal(ctx, level->A, level->weights));
  KRY_TRY(kry_vec_reciprocal(ctx, level->weights));
  kry_status status = kry_pc_create_shell(&(kry_pc_shell){level->weights, apply_weights}, &jacobi);
  if (status == KRY_OK) status = kry_pc_estimate_spectrum(ctx, jacobi, level->A, ESTIMATE_STEPS, level->extremes);
  if (status == KRY_OK)
    status = kry_scalar_block_view(ctx, level->extremes, kry_int(1), kry_int(1), kry_int(0), kry_int(1), &greatest);
  if (status == KRY_OK) status = kry_scalar_create(ctx, KRY_F64, &factor);
  if (status == KRY_OK) status = kry_scalar_div(ctx, kry_real(1 / safety), greatest, factor);
  if (status == KRY_OK) status = kry_vec_scale(ctx, factor, level->weights);
  kry_pc_destroy(jacobi);
  kry_scalar_destroy(greatest);
  kry_scalar_destroy(factor);
  return status;
}

// Each weight becomes 1 / the sum of its row's moduli, and keeps its sign.
kry_status weigh_by_row_sums(kry_context ctx, const Level *level) {
  kry_vec ones = level->narrow.work[0], sums = level->narrow.work[1];
  KRY_TRY(kry_mat_copy(ctx, level->A, level->moduli));
  KRY_TRY(kry_vec_abs(ctx, kry_mat_values(level->moduli)));
  KRY_TRY(kry_vec_set(ctx, kry_real(1), ones));
  KRY_TRY(kry_mat_mult(ctx, level->moduli, ones, sums));
  KRY_TRY(kry_vec_copy(ctx, level->weights, ones));
  KRY_TRY(kry_vec_abs(ctx, ones));
  KRY_TRY(kry_vec_pointwise_multiply(ctx, ones, sums, sums));
  KRY_TRY(kry_vec_reciprocal(ctx, sums));
  return kry_vec_pointwise_multiply(ctx, sums, level->weights, level->weights);
}

// P comes as F T, and becomes T after a step of Jacobi's.
kry_status smooth_prolongator(kry_context ctx, const Level *level) {
  kry_vec factors = level->narrow.work[0];
  KRY_TRY(kry_vec_axpby(ctx, kry_real(-prolongator_damping * safety), level->weights, kry_real(0), factors));
  KRY_TRY(kry_mat_diagonal_scale(ctx, factors, NULL, level->P));
  return kry_mat_axpy(ctx, kry_real(1), level->tentative, level->P);
}

[[nodiscard]] static kry_status apply_text(kry_context ctx, const char *text, kry_scalar a, kry_vec x, kry_vec y) {
  kry_formula formula = NULL;
  KRY_TRY(kry_formula_create(text, &formula));
  kry_status status = kry_formula_apply(
      ctx, formula, 3, (kry_binding[]){kry_bind_scalar("a", a), kry_bind_vec("x", x), kry_bind_vec("y", y)});
  kry_formula_destroy(formula);
  return status;
}

// An aggregate that holds a whole null vector has only rounding on its diagonal, of either sign; it gets its magnitude
// instead. The others get as much as rounding may have taken, so that a singular matrix does not turn indefinite.
kry_status guard_coarse_diagonal(kry_context ctx, const Level *level) {
  const Level *coarse = level + 1;
  double noise = 4 * (kry_type_real(kry_mat_type(level->A)) == KRY_F32 ? FLT_EPSILON : DBL_EPSILON);
  KRY_TRY(kry_mat_mult(ctx, level->shares, level->magnitudes, coarse->magnitudes));
  KRY_TRY(kry_mat_get_diagonal(ctx, coarse->A, coarse->narrow.x));
  KRY_TRY(apply_text(ctx, "y = abs(y) < 2 * a * abs(x) ? x : a * x", kry_real(noise), coarse->magnitudes,
                     coarse->narrow.x));
  return kry_mat_add_diagonal(ctx, coarse->narrow.x, coarse->A);
}

[[nodiscard]] static kry_status count_entries(kry_context ctx, kry_vec v, kry_scalar sum, double *count) {
  KRY_TRY(apply_text(ctx, "y = x ? a : 0", kry_real(1), v, v));
  KRY_TRY(kry_vec_norm_1(ctx, v, sum));
  return kry_scalar_get_real(ctx, sum, count);
}

// Counts the rows of R A P that some random columns reach. They are so few that, within the budget, half stay empty.
[[nodiscard]] static kry_status probe(kry_context ctx, const Level *level, double budget, kry_scalar sum,
                                      double *entries) {
  const Level *coarse = level + 1;
  double rows = (double)kry_layout_rows(kry_vec_layout(coarse->narrow.x)), picked = 0, reached = 0;
  KRY_TRY(kry_vec_random(ctx, kry_int(2), coarse->narrow.x));
  KRY_TRY(apply_text(ctx, "y = x < a ? x : 0", kry_real(fmax(0.7 * rows / budget, 8 / rows)), coarse->narrow.x,
                     coarse->narrow.x));
  KRY_TRY(kry_mat_mult(ctx, level->P, coarse->narrow.x, level->narrow.work[0]));
  KRY_TRY(kry_mat_mult(ctx, level->A, level->narrow.work[0], level->narrow.work[1]));
  KRY_TRY(kry_mat_mult(ctx, level->R, level->narrow.work[1], coarse->narrow.b));
  KRY_TRY(count_entries(ctx, coarse->narrow.x, sum, &picked));
  KRY_TRY(count_entries(ctx, coarse->narrow.b, sum, &reached));
  *entries = rows * rows * -log1p(-reached / (rows + 1)) / fmax(picked, 1);
  return KRY_OK;
}

kry_status estimate_coarse_entries(kry_context ctx, const Level *level, double budget, double *entries) {
  kry_scalar sum = {0};
  *entries = pow((double)kry_layout_rows(kry_mat_column_layout(level->P)), 2);
  if (*entries <= budget) return KRY_OK;
  kry_status status = agree_on(ctx, level->A, kry_scalar_create(ctx, KRY_F64, &sum));
  if (status == KRY_OK) status = probe(ctx, level, budget, sum, entries);
  kry_scalar_destroy(sum);
  return status;
}
