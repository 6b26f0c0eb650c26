// The preconditioner, once.
#include "ops/solver/methods/steps.h"

static void record_cycle(const kry_cycle *cycle) {
  kry_vec z = kry_cycle_vector(cycle, 1);
  kry_pc_apply(cycle->ctx, cycle->pc, cycle->r, z);
  kry_vec_axpy(cycle->ctx, kry_real(1), z, cycle->x);
  if (cycle->only_smooths) return;
  // It has no estimate, so the residual is computed.
  kry_vec product = kry_cycle_vector(cycle, 1);
  kry_scalar norm = real_scalar(cycle);
  kry_mat_mult(cycle->ctx, cycle->A, z, product);
  kry_vec_axpy(cycle->ctx, kry_real(-1), product, cycle->r);
  bool needs_z = cycle->norm_type == KRY_NORM_PRECONDITIONED || cycle->norm_type == KRY_NORM_NATURAL;
  if (needs_z) kry_pc_apply(cycle->ctx, cycle->pc, cycle->r, z);
  kry_cycle_norm(cycle, cycle->r, z, norm);
  kry_loop_begin(cycle->ctx, 1);
  kry_cycle_end_iteration(cycle, norm);
  kry_loop_end(cycle->ctx);
}

const kry_method method_preonly = {"preonly", record_cycle,
                                   KRY_METHOD_ANY_NORM | KRY_METHOD_SMOOTHS | KRY_METHOD_ONE_ITERATION};
