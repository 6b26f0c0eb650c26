// MPI_Finalize comes while a solve is running. Afterwards each rank prints how that ended.
#include <kryloom.h>
#include <stdio.h>

static kry_status solve_through_the_end(kry_context ctx) {
  kry_mat A;
  kry_vec b, x;
  kry_solver solver;
  kry_solve_handle solve;
  kry_solve_result result;
  KRY_TRY(kry_mat_create_gallery(ctx, "poisson7", 32, KRY_F64, &A));
  KRY_TRY(kry_vec_create(ctx, kry_mat_row_layout(A), KRY_F64, 1, &b));
  KRY_TRY(kry_vec_duplicate(ctx, b, &x));
  KRY_TRY(kry_vec_set(ctx, kry_real(1), b));
  KRY_TRY(kry_solver_create(ctx, A, &solver));
  KRY_TRY(kry_solver_set_type(solver, "richardson")); // which outlasts MPI_Finalize by far
  KRY_TRY(kry_solve(ctx, solver, b, x, &solve));
  MPI_Finalize();
  KRY_TRY(kry_solve_wait(solve, &result));
  puts(kry_reason_name(result.reason));
  kry_solver_destroy(solver);
  kry_vec_destroy(b);
  kry_vec_destroy(x);
  kry_mat_destroy(A);
  return kry_finalize(ctx);
}

int main(int argc, char **argv) {
  kry_context ctx;
  if (kry_init(&argc, &argv, MPI_COMM_WORLD, &ctx) == KRY_OK && solve_through_the_end(ctx) == KRY_OK) return 0;
  fprintf(stderr, "%s\n", kry_error_message());
  return 1;
}
