// Richardson's iteration: x = x + scale M^-1 r.
#include "ops/solver/methods/steps.h"

static void record_cycle(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  double scale = 1;
  kry_context_refuse(ctx, kry_options_get_real(ctx, kry_prefixed(cycle->prefix, "-ksp_richardson_scale").text, &scale));
  kry_vec r = cycle->r, z = kry_cycle_vector(cycle, 1), product = kry_cycle_vector(cycle, 1);
  kry_scalar norm = real_scalar(cycle);

  kry_pc_apply(ctx, cycle->pc, r, z);
  begin_smoothing_loop(cycle);
  kry_mat_mult(ctx, cycle->A, z, product);
  kry_vec_axpy(ctx, kry_real(scale), z, cycle->x);
  kry_vec_axpy(ctx, kry_real(-scale), product, r);
  kry_pc_apply(ctx, cycle->pc, r, z);
  kry_cycle_norm(cycle, r, z, norm);
  kry_cycle_end_iteration(cycle, norm);
  kry_loop_end(ctx);
  if (cycle->only_smooths) kry_vec_axpy(ctx, kry_real(scale), z, cycle->x);
}

const kry_method method_richardson = {"richardson", record_cycle, KRY_METHOD_ANY_NORM | KRY_METHOD_SMOOTHS};
