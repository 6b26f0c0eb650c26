// The heat equation by Crank and Nicolson's implicit steps. The whole run, with its solves, is one recorded loop.
// It starts from the lowest mode, and prints how much of that is left.
#include <math.h>

#include "square.h"

enum { STEPS = 100 };

static const double step = 1e-3;

static kry_status set_lowest_mode(kry_context ctx, kry_vec u) {
  kry_array array;
  double wave = acos(-1) * spacing;
  int64_t first = kry_layout_first_row(kry_vec_layout(u));
  KRY_TRY(kry_vec_get_array(ctx, u, KRY_MEMORY_HOST, KRY_WRITE, &array, NULL));
  for (int64_t k = 0; k < array.rows; k++) {
    int64_t i = (first + k) % SIDE + 1, j = (first + k) / SIDE + 1;
    ((double *)array.data)[k] = sin(wave * (double)i) * sin(wave * (double)j);
  }
  return kry_vec_restore_array(ctx, u, &array);
}

// For I + step L / 2. The solver keeps the matrix.
static kry_status create_solver(kry_context ctx, kry_mat L, kry_solver *solver) {
  kry_mat A;
  KRY_TRY(kry_mat_duplicate(ctx, L, &A));
  KRY_TRY(kry_mat_scale(ctx, kry_real(step / 2), A));
  KRY_TRY(kry_mat_shift(ctx, kry_real(1), A));
  KRY_TRY(kry_solver_create(ctx, A, solver));
  kry_mat_destroy(A);
  KRY_TRY(kry_solver_set_tolerances(*solver, 1e-10, 0, 1000));
  KRY_TRY(kry_solver_set_initial_guess_nonzero(*solver, true));
  return kry_solver_set_from_options(*solver);
}

static kry_status march(kry_context ctx, kry_mat L, kry_solver solver, kry_vec u) {
  kry_vec b;
  kry_scalar flag;
  kry_solve_handle solve = NULL;
  kry_solve_result last;
  KRY_TRY(kry_vec_duplicate(ctx, u, &b));
  KRY_TRY(kry_scalar_create(ctx, KRY_BOOL, &flag));

  kry_loop_begin(ctx, STEPS);
  kry_mat_mult(ctx, L, u, b);
  kry_vec_aypx(ctx, kry_real(-step / 2), u, b);
  kry_solve(ctx, solver, b, u, &solve);
  kry_solve_has_converged(ctx, solve, flag);
  kry_scalar_not(ctx, flag, flag);
  kry_loop_break_if(ctx, flag);
  KRY_TRY(kry_loop_end(ctx));

  kry_vec_destroy(b);
  kry_scalar_destroy(flag);
  KRY_TRY(kry_solve_wait(solve, &last));
  return last.reason > 0 ? KRY_OK : kry_error(KRY_ERR_STATE, "a step ended with %s", kry_reason_name(last.reason));
}

static kry_status run(kry_context ctx, kry_mat L) {
  kry_vec u;
  kry_solver solver;
  kry_scalar peak;
  double left;
  KRY_TRY(kry_vec_create(ctx, kry_mat_row_layout(L), KRY_F64, 1, &u));
  KRY_TRY(kry_scalar_create(ctx, KRY_F64, &peak));
  KRY_TRY(set_lowest_mode(ctx, u));
  KRY_TRY(create_solver(ctx, L, &solver));
  KRY_TRY(march(ctx, L, solver, u));
  KRY_TRY(kry_vec_norm_infinity(ctx, u, peak));
  KRY_TRY(kry_scalar_get_real(ctx, peak, &left));
  if (kry_context_rank(ctx) == 0) printf("%.10f\n", left);
  kry_scalar_destroy(peak);
  kry_solver_destroy(solver);
  kry_vec_destroy(u);
  return KRY_OK;
}

int main(int argc, char **argv) {
  return run_on_square(argc, argv, run);
}
