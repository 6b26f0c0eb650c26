// Chebyshev's iteration, for a positive spectrum of M^-1 A. Its bounds are given, or estimated by a few steps of
// conjugate gradients.
#include "ops/solver/methods/steps.h"

enum { LEAST, GREATEST, MAX_STEPS = 1000 };

static kry_scalar kept(const kry_cycle *cycle, int which) {
  return kry_cycle_entry(cycle, cycle->kept, kry_int(which), kry_int(0));
}

typedef struct {
  double bounds[2], weights[4];
  int64_t steps;
} Options;

[[nodiscard]] static kry_status read_options(const kry_cycle *cycle, Options *options) {
  kry_context ctx = cycle->ctx;
  kry_option_name bounds = kry_prefixed(cycle->prefix, "-ksp_chebyshev_eigenvalues");
  kry_option_name steps = kry_prefixed(cycle->prefix, "-ksp_chebyshev_esteig_steps");
  *options = (Options){{0, 0}, {0, 0.1, 0, 1.1}, 10};
  KRY_TRY(kry_options_get_reals(ctx, bounds.text, 2, options->bounds));
  KRY_TRY(kry_options_get_reals(ctx, kry_prefixed(cycle->prefix, "-ksp_chebyshev_esteig").text, 4, options->weights));
  KRY_TRY(kry_options_get_int(ctx, steps.text, &options->steps));
  if (options->steps < 1 || options->steps > MAX_STEPS)
    return kry_error(KRY_ERR_ARGUMENT, "%s needs 1 to %d", steps.text, MAX_STEPS);
  double least = options->bounds[LEAST], greatest = options->bounds[GREATEST];
  if ((least != 0 || greatest != 0) && !(least < greatest && least * greatest > 0))
    return kry_error(KRY_ERR_ARGUMENT, "%s needs the least and then the greatest, of one sign", bounds.text);
  return KRY_OK;
}

static void record_set_up(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  Options options;
  if (kry_context_refuse(ctx, read_options(cycle, &options)) != KRY_OK) return;
  if (options.bounds[GREATEST] != 0) {
    for (int which = LEAST; which <= GREATEST; which++)
      kry_scalar_copy(ctx, kry_real(options.bounds[which]), kept(cycle, which));
    return;
  }
  kry_scalar extremes = kry_cycle_dense(cycle, KRY_F64, 2, 1), weights = kry_cycle_dense(cycle, KRY_F64, 2, 2);
  kry_pc_estimate_spectrum(ctx, cycle->pc, cycle->A, options.steps, extremes);
  kry_scalar_copy(ctx, kry_real(0), weights);
  for (int k = 0; k < 4; k++)
    kry_scalar_copy(ctx, kry_real(options.weights[k]), kry_cycle_entry(cycle, weights, kry_int(k / 2), kry_int(k % 2)));
  kry_dense_multiply(ctx, weights, extremes,
                     kry_cycle_block(cycle, cycle->kept, kry_int(0), kry_int(2), kry_int(0), kry_int(1)));
}

static void record_cycle(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  kry_vec r = cycle->r, z = kry_cycle_vector(cycle, 1), d = kry_cycle_vector(cycle, 1),
          product = kry_cycle_vector(cycle, 1);
  kry_scalar sum = real_scalar(cycle), width = real_scalar(cycle), rho = real_scalar(cycle), norm = real_scalar(cycle);
  kry_scalar of_z = real_scalar(cycle), of_d = real_scalar(cycle), flag = kry_cycle_scalar(cycle, KRY_BOOL);

  kry_scalar_add(ctx, kept(cycle, GREATEST), kept(cycle, LEAST), sum);
  kry_scalar_sub(ctx, kept(cycle, GREATEST), kept(cycle, LEAST), width);
  kry_scalar_div(ctx, width, sum, rho);
  divide_safely(ctx, kry_real(2), sum, of_z, flag);
  fail_unless(cycle, flag, KRY_DIVERGED_BREAKDOWN);
  kry_pc_apply(ctx, cycle->pc, r, d);
  kry_vec_scale(ctx, of_z, d);

  begin_smoothing_loop(cycle);
  // The next rho is width / (2 sum - rho width), and z's factor 4 rho / width.
  kry_scalar_mul(ctx, rho, width, of_z);
  kry_scalar_sub(ctx, sum, of_z, of_z);
  kry_scalar_add(ctx, sum, of_z, of_z);
  kry_scalar_copy(ctx, rho, of_d);
  kry_scalar_div(ctx, width, of_z, rho);
  kry_scalar_mul(ctx, rho, of_d, of_d);
  kry_scalar_div(ctx, kry_real(4), of_z, of_z);

  kry_mat_mult(ctx, cycle->A, d, product);
  kry_vec_axpy(ctx, kry_real(1), d, cycle->x);
  kry_vec_axpy(ctx, kry_real(-1), product, r);
  kry_pc_apply(ctx, cycle->pc, r, z);
  kry_cycle_norm(cycle, r, z, norm);
  kry_vec_axpby(ctx, of_z, z, of_d, d);
  kry_cycle_end_iteration(cycle, norm);
  kry_loop_end(ctx);
  if (cycle->only_smooths) kry_vec_axpy(ctx, kry_real(1), d, cycle->x);
}

const kry_method method_chebyshev = {"chebyshev", record_cycle, KRY_METHOD_ANY_NORM | KRY_METHOD_SMOOTHS,
                                     record_set_up};
