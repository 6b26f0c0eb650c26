// Solves in another precision than the data's.
#include <math.h>

#include "tests/solver/systems.h"

enum { ROWS = 40 };

static kry_solve_result solve_with(const Variant *variant, Dense A, int columns, double rtol, const char *options) {
  kry_solver solver = make_solver_with(variant, make_sparse(variant, A), "-ksp_rtol %g %s", rtol, options);
  return solve_columns(variant, solver, A, dense_uniform(variant, &(Random){9}, A.rows, columns), rtol,
                       NULL)[columns - 1];
}

// Its entries are no floats.
static Dense inexact_matrix(const Variant *variant, bool is_hermitian) {
  Dense A = dense_dominant(variant, &(Random){1}, ROWS, is_hermitian);
  for (int k = 0; k < ROWS * ROWS; k++) A.entries[k] /= 3;
  return A;
}

static void single_cycles_reach_double_accuracy(const Variant *variant) {
  const char *const options[] = {
      "-ksp_type cg -ksp_precision mixed",
      "-ksp_type cg -ksp_precision single -pc_type gamg -pc_gamg_coarse_eq_limit 4",
      "-ksp_type bcgs -ksp_precision single -ksp_pc_side left -mat_ordering_type rcm",
      "-ksp_type hpddm -ksp_hpddm_type bgcrodr -ksp_hpddm_precision single -ksp_gmres_restart 4",
      "-ksp_type lsqr -ksp_precision mixed -pc_type jacobi",
      "-ksp_type chebyshev -ksp_precision single"};
  for (int k = 0; k < LENGTH(options); k++) {
    kry_solve_result result = solve_with(variant, inexact_matrix(variant, true), 1 + k % 2 * 2, 1e-13, options[k]);
    assert_true(result.reason > 0 && result.iterations > 0 && result.converted_iterations == result.iterations);
  }
}

static void a_direct_solve_is_refined(const Variant *variant) {
  Dense A = inexact_matrix(variant, false);
  kry_solve_result result = solve_with(variant, A, 1, 1e-14, "-ksp_type preonly -pc_type lu -ksp_precision mixed");
  assert_true(result.reason > 0 && result.iterations <= 3 && result.converted_iterations == result.iterations);
  result = solve_with(variant, A, 1, 1e-14, "-ksp_type preonly -pc_type lu -ksp_precision single");
  assert_true(result.reason == KRY_DIVERGED_ITS && result.residual_norm > 1e-9 && result.residual_norm < 1e-5);
}

// Floats do not see the small eigenvalue of its first two rows, or see it far too large.
static Dense beyond_floats(void) {
  Dense A = dense_identity(ROWS);
  *at(A, 0, 1) = *at(A, 1, 0) = 1 - 0x1p-24 * 0.51;
  for (int i = 2; i < ROWS; i++) *at(A, i, i) = 1 + i % 3;
  *at(A, 2, 3) = *at(A, 3, 2) = sqrt(3) * (1 - 1e-9);
  return A;
}

static void mixed_precision_falls_back_when_it_stalls(const Variant *variant) {
  const char *const options[] = {"-ksp_type cg -pc_type none -ksp_precision mixed",
                                 "-ksp_type gmres -pc_type none -ksp_precision mixed"};
  for (int k = 0; k < 2 * LENGTH(options); k++) {
    kry_solve_result result = solve_with(variant, beyond_floats(), 1 + k % 2, 1e-6, options[k / 2]);
    assert_true(result.reason > 0 && result.converted_iterations > 0 &&
                result.converted_iterations < result.iterations);
    assert_true(result.iterations < 200);
  }
  kry_solve_result result =
      solve_with(variant, beyond_floats(), 1, 1e-6, "-ksp_type gmres -pc_type none -ksp_precision single");
  assert_true(result.reason < 0 && result.iterations < 200);

  for (int sign = -1; sign <= 1; sign += 2) {
    Dense A = inexact_matrix(variant, true);
    for (int k = 0; k < ROWS * ROWS; k++) A.entries[k] *= pow(1e60, sign);
    result = solve_with(variant, A, 1, 1e-10, "-ksp_type cg -pc_type jacobi -ksp_precision mixed");
    assert_true(result.reason > 0 && result.converted_iterations <= 1);
  }
}

static void conjugate_gradients_keep_their_pace(const Variant *variant) {
  kry_mat A = make_gallery(variant, "poisson7", 16);
  kry_vec b = make_vector(variant, kry_mat_row_layout(A), 1, NULL),
          x = make_vector(variant, kry_vec_layout(b), 1, NULL);
  OK(kry_vec_random(variant->ctx, kry_int(1), b));
  kry_solver solver = make_solver(variant, A, "cg", "jacobi", 1e-12);
  int64_t in_double = solve_and_wait(variant, solver, b, x).iterations;
  OK(kry_solver_set_precision(solver, KRY_PRECISION_MIXED));
  assert_int_in_range(solve_and_wait(variant, solver, b, x).converted_iterations, in_double - 1, in_double * 11 / 10);
}

static void floats_are_solved_in_doubles(const Variant *variant) {
  Variant single = *variant;
  single.type = kry_type_in(variant->type, KRY_PRECISION_SINGLE);
  single.epsilon = 0x1p-23;
  Dense A = dense_dominant(&single, &(Random){1}, ROWS, false);
  kry_solve_result result = solve_with(&single, A, 2, 2e-7, "-ksp_type gmres -ksp_precision double");
  assert_true(result.reason > 0 && result.converted_iterations == result.iterations);
  // No x in floats is that good.
  result = solve_with(&single, A, 2, 1e-12, "-ksp_type gmres -ksp_precision double");
  assert_true(result.reason == KRY_DIVERGED_BREAKDOWN && result.iterations < 100);
}

static void parts_are_stored_in_single(const Variant *variant) {
  const char *const options[] = {"-ksp_type gmres -ksp_gmres_basis_precision single",
                                 "-ksp_type bgmres -ksp_gmres_basis_precision single",
                                 "-ksp_type gcrodr -ksp_gmres_basis_precision single -ksp_gmres_restart 6",
                                 "-ksp_type fgmres -pc_type ilu -pc_precision single"};
  Dense A = inexact_matrix(variant, false);
  for (int k = 0; k < LENGTH(options); k++) {
    kry_solve_result result = solve_with(variant, A, 1 + k % 2, 1e-13, options[k]);
    assert_true(result.reason > 0 && result.iterations < 40 && result.converted_iterations == 0);
  }
  Dense no_float = {1, 1, (Number[]){0.7}};
  kry_solve_result rounded =
      solve_with(variant, no_float, 1, 1e-13, "-ksp_type preonly -pc_type jacobi -pc_precision single");
  assert_true(rounded.residual_norm > 1e-10 * rounded.rhs_norm && rounded.residual_norm < 1e-6 * rounded.rhs_norm);
}

static void pipelined_methods_bear_a_single_preconditioner(const Variant *variant) {
  const char *const methods[] = {"groppcg", "pipecg", "pipecgrr", "pipebcgs"};
  kry_mat A = make_gallery(variant, "poisson7", 8);
  kry_vec b = make_vector(variant, kry_mat_row_layout(A), 1, NULL),
          x = make_vector(variant, kry_vec_layout(b), 1, NULL);
  OK(kry_vec_random(variant->ctx, kry_int(1), b));
  for (int m = 0; m < LENGTH(methods); m++) {
    kry_solver solver = make_solver_with(variant, A, "-ksp_type %s -pc_precision single -ksp_rtol 1e-12", methods[m]);
    kry_solve_result result = solve_and_wait(variant, solver, b, x);
    assert_true(result.reason > 0 && result.iterations < 100);
  }
}

static void mixed_precision_wastes_few_iterations(const Variant *variant) {
  Dense tall = dense_uniform(variant, &(Random){3}, 3 * ROWS / 2, ROWS / 2);
  kry_solver solver = make_solver_with(variant, make_sparse(variant, tall), "-ksp_rtol 1e-10 -ksp_precision mixed");
  kry_solve_result result =
      *solve_columns(variant, solver, tall, dense_uniform(variant, &(Random){4}, tall.rows, 1), 0, NULL);
  assert_true(result.reason == KRY_CONVERGED_RTOL_NORMAL_EQUATIONS && result.iterations < 100);
  result = solve_with(variant, inexact_matrix(variant, false), 1, 0,
                      "-ksp_type preonly -ksp_norm_type none -ksp_precision mixed");
  assert_true(result.reason == KRY_CONVERGED_ITS && result.iterations == 1);
}

static kry_status halve(kry_context ctx, void *type, kry_vec r, kry_vec z) {
  if (kry_vec_type(r) != *(kry_type *)type) return kry_error(KRY_ERR_CALLBACK, "r has another type than the data");
  return kry_vec_axpby(ctx, kry_real(0.5), r, kry_real(0), z);
}

static void converted_copies_follow_their_matrix(const Variant *variant) {
  kry_context ctx = variant->ctx;
  const char *const options[] = {"-ksp_precision single", "-ksp_precision mixed", "-pc_precision single"};
  Dense A = inexact_matrix(variant, false);
  Number *solution = random_numbers(&(Random){2}, variant, ROWS);
  for (int k = 0; k < LENGTH(options); k++) {
    System system =
        make_system_with(variant, A, solution, "-ksp_type richardson -pc_type ilu -ksp_rtol 1e-12 %s", options[k]);
    int64_t iterations = solve(variant, system).iterations;
    OK(kry_solver_set_matrices(system.solver, make_sparse(variant, A), system.A));
    assert_int_equal(solve(variant, system).iterations, iterations);
    OK(kry_solver_set_matrices(system.solver, system.A, system.A));
    OK(kry_mat_scale(ctx, kry_real(-4), system.A));
    OK(kry_vec_scale(ctx, kry_real(-4), system.b));
    assert_int_equal(solve(variant, system).iterations, iterations);
    expect_vector(variant, system.x, solution, 1e-10);
    OK(kry_mat_mult_transpose(ctx, system.A, system.x, system.b));
    OK(kry_solve_transpose(ctx, system.solver, system.b, system.x, NULL));
    expect_vector(variant, system.x, solution, 1e-10);
  }

  System system = make_system_with(variant, A, solution, "-ksp_type gmres -ksp_rtol 1e-12 -ksp_precision single");
  kry_type type = variant->type;
  kry_pc shell = NULL;
  OK(kry_pc_create_shell(&(kry_pc_shell){&type, halve}, &shell));
  OK(kry_solver_set_pc(system.solver, shell));
  kry_pc_destroy(shell);
  assert_true(solve(variant, system).reason > 0);

  kry_mat no_entries = NULL;
  kry_layout layout = kry_mat_row_layout(system.A);
  OK(kry_mat_create_shell(ctx, layout, layout, type, &(kry_mat_shell){&type, halve}, &no_entries));
  OK(kry_solver_set_matrices(system.solver, keep_matrix(no_entries), NULL));
  REFUSED(KRY_ERR_UNSUPPORTED, "shell matrix", kry_solve(ctx, system.solver, system.b, system.x, NULL));
}

const Test precision_tests[] = {TEST(single_cycles_reach_double_accuracy, DOUBLES | FUSED_ONLY),
                                TEST(a_direct_solve_is_refined, DOUBLES | ONE_RANK),
                                TEST(mixed_precision_falls_back_when_it_stalls, F64_ONLY | FUSED_ONLY),
                                TEST(conjugate_gradients_keep_their_pace, F64_ONLY | FUSED_ONLY | ONE_RANK),
                                TEST(floats_are_solved_in_doubles, DOUBLES | FUSED_ONLY),
                                TEST(parts_are_stored_in_single, DOUBLES | FUSED_ONLY),
                                TEST(pipelined_methods_bear_a_single_preconditioner, ONCE),
                                TEST(mixed_precision_wastes_few_iterations, ONCE),
                                TEST(converted_copies_follow_their_matrix, F64_ONLY | FUSED_ONLY),
                                {0}};
