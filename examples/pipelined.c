// Ghysels and Vanroose's pipelined CG, for real matrices, as a method of one's own. docs/tutorial.md walks through it.
#include <math.h>

#include "square.h"

static void record_cycle(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  kry_vec x = cycle->x, r = cycle->r, u, w, m, n, z, q, s, p, *vectors[] = {&u, &w, &m, &n, &z, &q, &s, &p};
  kry_scalar gamma, former, delta, alpha, beta, norm, t,
      *scalars[] = {&gamma, &former, &delta, &alpha, &beta, &norm, &t};
  for (int k = 0; k < 8; k++) *vectors[k] = kry_cycle_vector(cycle, 1);
  for (int k = 0; k < 7; k++) *scalars[k] = kry_cycle_scalar(cycle, KRY_F64);

  kry_pc_apply(ctx, cycle->pc, r, u);
  kry_mat_mult(ctx, cycle->A, u, w);
  kry_scalar_copy(ctx, kry_real(INFINITY), former); // so the first beta is 0, which overwrites
  kry_scalar_copy(ctx, kry_real(1), alpha);

  kry_loop_begin_scalar(ctx, cycle->iterations_left);
  kry_vec_dot(ctx, r, u, gamma);
  kry_vec_dot(ctx, w, u, delta);
  kry_vec_norm(ctx, r, norm);
  kry_pc_apply(ctx, cycle->pc, w, m); // the three sums travel meanwhile
  kry_mat_mult(ctx, cycle->A, m, n);

  kry_scalar_div(ctx, gamma, former, beta);
  kry_scalar_copy(ctx, gamma, former);
  kry_scalar_mul(ctx, beta, gamma, t); // alpha = gamma / (delta - beta gamma / alpha)
  kry_scalar_div(ctx, t, alpha, t);
  kry_scalar_sub(ctx, delta, t, t);
  kry_scalar_div(ctx, gamma, t, alpha);
  kry_scalar_neg(ctx, alpha, t);

  kry_vec_aypx(ctx, beta, n, z);
  kry_vec_aypx(ctx, beta, m, q);
  kry_vec_aypx(ctx, beta, w, s);
  kry_vec_aypx(ctx, beta, u, p);
  kry_vec_axpy(ctx, alpha, p, x);
  kry_vec_axpy(ctx, t, s, r);
  kry_vec_axpy(ctx, t, q, u);
  kry_vec_axpy(ctx, t, z, w);
  kry_cycle_end_iteration(cycle, norm);
  kry_loop_end(ctx);
}

static kry_status run(kry_context ctx, kry_mat L) {
  kry_vec b;
  kry_solver solver;
  kry_solve_handle solve;
  kry_solve_result result;
  kry_plan_info plan;
  KRY_TRY(kry_method_register(&(kry_method){.name = "mine", .record_cycle = record_cycle}));
  KRY_TRY(kry_vec_create(ctx, kry_mat_row_layout(L), KRY_F64, 1, &b));
  KRY_TRY(kry_vec_set(ctx, kry_real(1), b));
  KRY_TRY(kry_solver_create(ctx, L, &solver));
  KRY_TRY(kry_solver_set_type(solver, "mine"));
  KRY_TRY(kry_solver_set_pc_type(solver, "jacobi"));
  KRY_TRY(kry_solver_set_from_options(solver));
  KRY_TRY(kry_solve(ctx, solver, b, b, &solve));
  KRY_TRY(kry_solve_wait(solve, &result));
  KRY_TRY(kry_solver_get_plan_info(solver, &plan));
  if (kry_context_rank(ctx) == 0)
    printf("%s after %d iterations; %d kernels, %d reduction(s), %d hidden\n", kry_reason_name(result.reason),
           (int)result.iterations, (int)plan.kernels, (int)plan.reductions, (int)plan.overlapped_reductions);
  kry_solver_destroy(solver);
  kry_vec_destroy(b);
  return KRY_OK;
}

int main(int argc, char **argv) {
  return run_on_square(argc, argv, run);
}
