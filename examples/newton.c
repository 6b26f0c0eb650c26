// Bratu's equation, -Laplace(u) = 6 exp(u), by Newton's method. Each step gives the Jacobian new values, and multigrid
// follows them without a new set-up. It prints each step's residual, and then the greatest u.
#include "square.h"

enum { MOST_STEPS = 20 };

typedef struct {
  kry_mat L, J;
  kry_vec u, residual, slope, change;
  kry_scalar number;
  kry_formula reaction;
  kry_solver solver;
} Newton;

static kry_status create(kry_context ctx, Newton *newton) {
  kry_vec *const vectors[] = {&newton->u, &newton->residual, &newton->slope, &newton->change};
  for (int k = 0; k < 4; k++) KRY_TRY(kry_vec_create(ctx, kry_mat_row_layout(newton->L), KRY_F64, 1, vectors[k]));
  KRY_TRY(kry_vec_set(ctx, kry_real(0), newton->u));
  KRY_TRY(kry_scalar_create(ctx, KRY_F64, &newton->number));
  KRY_TRY(kry_formula_create("slope = -6 * exp(u); r = r + slope; size = norm(r)", &newton->reaction));
  KRY_TRY(kry_mat_duplicate(ctx, newton->L, &newton->J));
  KRY_TRY(kry_solver_create(ctx, newton->J, &newton->solver));
  KRY_TRY(kry_solver_set_pc_type(newton->solver, "gamg"));
  KRY_TRY(kry_solver_set_tolerances(newton->solver, 1e-8, 0, 100));
  return kry_solver_set_from_options(newton->solver);
}

static void destroy(const Newton *newton) {
  const kry_vec vectors[] = {newton->u, newton->residual, newton->slope, newton->change};
  for (int k = 0; k < 4; k++) kry_vec_destroy(vectors[k]);
  kry_scalar_destroy(newton->number);
  kry_formula_destroy(newton->reaction);
  kry_solver_destroy(newton->solver);
  kry_mat_destroy(newton->J);
}

static kry_status find_residual(kry_context ctx, const Newton *newton, double *size) {
  const kry_binding bindings[] = {kry_bind_vec("u", newton->u), kry_bind_vec("r", newton->residual),
                                  kry_bind_vec("slope", newton->slope), kry_bind_scalar("size", newton->number)};
  KRY_TRY(kry_mat_mult(ctx, newton->L, newton->u, newton->residual));
  KRY_TRY(kry_formula_apply(ctx, newton->reaction, 4, bindings));
  return kry_scalar_get_real(ctx, newton->number, size);
}

// Nothing here waits for the solve: the next residual shows what came of it.
static kry_status take_step(kry_context ctx, const Newton *newton) {
  KRY_TRY(kry_mat_copy(ctx, newton->L, newton->J));
  KRY_TRY(kry_mat_add_diagonal(ctx, newton->slope, newton->J));
  KRY_TRY(kry_solve(ctx, newton->solver, newton->residual, newton->change, NULL));
  return kry_vec_axpy(ctx, kry_real(-1), newton->change, newton->u);
}

static kry_status iterate(kry_context ctx, const Newton *newton) {
  for (int step = 0; step < MOST_STEPS; step++) {
    double size;
    KRY_TRY(find_residual(ctx, newton, &size));
    if (kry_context_rank(ctx) == 0) printf("%.2e\n", size);
    if (size < 1e-8) return KRY_OK;
    KRY_TRY(take_step(ctx, newton));
  }
  return kry_error(KRY_ERR_STATE, "Newton's method has not converged");
}

static kry_status run(kry_context ctx, kry_mat L) {
  Newton newton = {.L = L};
  double peak = 0;
  kry_status status = create(ctx, &newton);
  if (status == KRY_OK) status = iterate(ctx, &newton);
  if (status == KRY_OK) status = kry_vec_norm_infinity(ctx, newton.u, newton.number);
  if (status == KRY_OK) status = kry_scalar_get_real(ctx, newton.number, &peak);
  if (status == KRY_OK && kry_context_rank(ctx) == 0) printf("%.6f\n", peak);
  destroy(&newton);
  return status;
}

int main(int argc, char **argv) {
  return run_on_square(argc, argv, run);
}
