// Norms, sides, null spaces, transposes, and the user's own parts.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tests/solver/systems.h"

enum { ROWS = 30 };

static Number *residual_of(const Variant *variant, Dense A, System system) {
  Number *r = gather_vector(variant, system.b), *product = dense_apply(A, 1, gather_vector(variant, system.x));
  for (int i = 0; i < A.rows; i++) r[i] -= product[i];
  return r;
}

// Of v with each entry divided by its diagonal entry to that power.
static double scaled_norm(Dense A, double power, const Number *v) {
  double sum = 0;
  for (int i = 0; i < A.rows; i++) sum += pow(cabs(v[i]) / pow(creal(*at(A, i, i)), power), 2);
  return sqrt(sum);
}

static void expect_history_of(const Variant *variant, const char *method, const char *norm, double power) {
  Random random = {1};
  Dense A = dense_dominant(variant, &random, ROWS, true);
  System system = make_system_with(variant, A, random_numbers(&random, variant, ROWS),
                                   "-ksp_type %s -ksp_norm_type %s -ksp_rtol 1e-4", method, norm);
  kry_solve_handle started = NULL;
  kry_solve_result result;
  double norms[100], first = scaled_norm(A, power, gather_vector(variant, system.b));
  int64_t count = 0;
  OK(kry_solver_set_history(system.solver, true));
  OK(kry_solve(variant->ctx, system.solver, system.b, system.x, &started));
  OK(kry_solve_get_history(started, LENGTH(norms), norms, &count));
  OK(kry_solve_wait(started, &result));
  const Number *r = residual_of(variant, A, system);
  assert_true(result.reason == KRY_CONVERGED_RTOL && count == result.iterations + 1 && count > 2);
  assert_true(fabs(norms[0] / first - 1) < 1e-12 && fabs(norms[count - 1] / scaled_norm(A, power, r) - 1) < 1e-8);
  assert_true(norms[count - 1] <= 1e-4 * first && (power > 0 || norms[count - 2] > 1e-4 * first));
  assert_true(result.residual_norm <= 1e-4 * result.rhs_norm);
  assert_true(fabs(result.residual_norm / scaled_norm(A, 0, r) - 1) < 1e-8);
}

static void each_norm_is_what_it_says(const Variant *variant) {
  const char *const any_norm[] = {"cg", "pipecg", "groppcg", "minres", "chebyshev", "richardson"};
  const char *const either_side[] = {"gmres", "pgmres", "bcgs", "pipebcgs"};
  for (int m = 0; m < LENGTH(any_norm); m++) {
    expect_history_of(variant, any_norm[m], "unpreconditioned", 0);
    expect_history_of(variant, any_norm[m], "natural", 0.5);
    expect_history_of(variant, any_norm[m], "preconditioned", 1);
  }
  for (int m = 0; m < LENGTH(either_side); m++) {
    expect_history_of(variant, either_side[m], "unpreconditioned", 0);
    expect_history_of(variant, either_side[m], "preconditioned", 1);
  }
  expect_history_of(variant, "lsqr", "unpreconditioned", 0);
}

static void sides_limits_and_divergence(const Variant *variant) {
  Random random = {2};
  Dense A = dense_dominant(variant, &random, ROWS, false);
  for (int j = 0; j < ROWS; j++) *at(A, 0, j) *= 1e6; // which the left hides
  Number *solution = random_numbers(&random, variant, ROWS);
  System left = make_system_with(variant, A, solution, "-ksp_pc_side left -ksp_rtol 1e-8");
  assert_int_equal(solve(variant, left).reason, KRY_CONVERGED_RTOL);
  assert_true(scaled_norm(A, 0, residual_of(variant, A, left)) <=
              1e-8 * scaled_norm(A, 0, gather_vector(variant, left.b)));

  kry_solve_result fixed =
      solve(variant, make_system_with(variant, A, solution, "-ksp_norm_type none -ksp_max_it 7 -ksp_rtol 0.9"));
  assert_true(fixed.reason == KRY_CONVERGED_ITS && fixed.iterations == 7);

  // Each step multiplies the residual by -2.
  Dense identity = {2, 2, (Number[]){1, 0, 0, 1}};
  kry_solve_result grown =
      solve(variant, make_system_with(variant, identity, solution,
                                      "-ksp_type richardson -ksp_richardson_scale 3 -ksp_divtol 100"));
  assert_true(grown.reason == KRY_DIVERGED_DTOL && grown.iterations == 7 &&
              fabs(grown.residual_norm / grown.rhs_norm - 128) < 1e-10);

  REFUSED(KRY_ERR_UNSUPPORTED, "-ksp_pc_side",
          kry_solver_set_up(make_solver_with(variant, left.A, "-ksp_type fgmres -ksp_pc_side left")));
  REFUSED(KRY_ERR_UNSUPPORTED, "-ksp_norm_type",
          kry_solver_set_up(make_solver_with(variant, left.A, "-ksp_norm_type natural")));
}

static void transposes_are_solved(const Variant *variant) {
  const char *const options[] = {"-pc_type jacobi", "-pc_type ilu -ksp_type bcgs",
                                 "-pc_type asm -mat_ordering_type rcm"};
  Random random = {4};
  Dense A = dense_dominant(variant, &random, ROWS, false);
  Number *solution = random_numbers(&random, variant, ROWS);
  for (int k = 0; k < LENGTH(options); k++) {
    System system = make_system_with(variant, A, solution, "%s", options[k]);
    kry_vec b = make_vector(variant, kry_vec_layout(system.b), 1, dense_apply(dense_transpose(A, false), 1, solution));
    for (int round = 0; round < 2; round++) {
      OK(kry_solve_transpose(variant->ctx, system.solver, b, system.x, NULL));
      expect_vector(variant, system.x, solution, 1e-12);
      OK(kry_mat_scale(variant->ctx, kry_real(2), system.A));
      OK(kry_vec_scale(variant->ctx, kry_real(2), b));
    }
  }
}

static void least_squares(const Variant *variant) {
  Random random = {5};
  Dense square = dense_dominant(variant, &random, ROWS, false),
        tall = {ROWS, ROWS / 2, make_numbers((int64_t)ROWS * ROWS)};
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < tall.columns; j++) *at(tall, i, j) = *at(square, i, j) + (j == i / 2);
  Dense wide = dense_transpose(tall, true), normal = dense_product(wide, tall);
  Number *b = random_numbers(&random, variant, ROWS), *best = dense_solve(normal, dense_apply(wide, 1, b));
  for (int k = 0; k < 2; k++) {
    System system = make_system_with(variant, tall, b, "-ksp_rtol 1e-11 -pc_type %s", k ? "icc" : "none");
    system.b = make_vector(variant, kry_mat_row_layout(system.A), 1, b);
    assert_int_equal(solve(variant, system).reason, KRY_CONVERGED_RTOL_NORMAL_EQUATIONS);
    expect_vector(variant, system.x, best, 1e-10);
    OK(kry_solver_set_type(system.solver, "cg"));
    REFUSED(KRY_ERR_ARGUMENT, "30 x 15, and cg needs a square one", kry_solver_set_up(system.solver));
  }
  // With too few rows, x is the shortest solution.
  Number *shortest = dense_apply(tall, 1, b);
  System system = make_system_with(variant, wide, shortest, "-ksp_rtol 1e-12");
  assert_int_equal(solve(variant, system).reason, KRY_CONVERGED_RTOL);
  expect_vector(variant, system.x, shortest, 1e-9);
}

static kry_status stop_below(kry_context ctx, void *bound, kry_scalar iteration, kry_scalar norm, kry_scalar rhs_norm,
                             kry_scalar reason) {
  KRY_TRY(kry_scalar_less(ctx, norm, kry_real(*(double *)bound), reason));
  return kry_scalar_mul(ctx, reason, kry_int(KRY_CONVERGED_USER), reason);
}

static kry_status give_up(kry_context ctx, void *data, kry_scalar iteration, kry_scalar norm, kry_scalar rhs_norm,
                          kry_scalar reason) {
  KRY_TRY(kry_scalar_equal(ctx, iteration, kry_int(3), reason));
  return kry_scalar_mul(ctx, reason, kry_int(KRY_DIVERGED_USER), reason);
}

static void the_users_test_decides(const Variant *variant) {
  Random random = {6};
  Dense A = dense_dominant(variant, &random, ROWS, true);
  System system = make_system_with(variant, A, random_numbers(&random, variant, ROWS), "-ksp_rtol 0.5 -ksp_max_it 100");
  OK(kry_vec_scale(variant->ctx, kry_real(M_PI), system.b)); // so that no x is exact
  double bound = 1e-6;
  OK(kry_solver_set_stopping_test(system.solver, stop_below, &bound));
  assert_int_equal(solve(variant, system).reason, KRY_CONVERGED_USER);
  double norm = scaled_norm(A, 0, residual_of(variant, A, system));
  assert_true(norm < 1e-6 && norm > 1e-8);
  // Only the estimate gets this far.
  bound = 1e-25;
  assert_int_equal(solve(variant, system).reason, KRY_DIVERGED_ITS);
  OK(kry_solver_set_stopping_test(system.solver, give_up, NULL));
  kry_solve_result result = solve(variant, system);
  assert_true(result.reason == KRY_DIVERGED_USER && result.iterations == 3);
}

// Steps along M^-1 r, as far as makes the residual least.
static void record_minimal_residual(const kry_cycle *cycle) {
  kry_context ctx = cycle->ctx;
  kry_vec z = kry_cycle_vector(cycle, 1), w = kry_cycle_vector(cycle, 1);
  kry_scalar step = kry_cycle_scalar(cycle, cycle->wide), ww = kry_cycle_scalar(cycle, cycle->wide),
             norm = kry_cycle_scalar(cycle, KRY_F64);
  kry_loop_begin_scalar(ctx, cycle->iterations_left);
  kry_pc_apply(ctx, cycle->pc, cycle->r, z);
  kry_mat_mult(ctx, cycle->A, z, w);
  kry_vec_dot(ctx, w, cycle->r, step);
  kry_vec_dot(ctx, w, w, ww);
  kry_scalar_div(ctx, step, ww, step);
  kry_vec_axpy(ctx, step, z, cycle->x);
  kry_scalar_neg(ctx, step, step);
  kry_vec_axpy(ctx, step, w, cycle->r);
  kry_vec_norm(ctx, cycle->r, norm);
  kry_cycle_end_iteration(cycle, norm);
  kry_loop_end(ctx);
}

static void record_a_lie(const kry_cycle *cycle) {
  kry_loop_begin(cycle->ctx, 1);
  kry_vec_set(cycle->ctx, kry_real(NAN), cycle->x);
  kry_cycle_end_iteration(cycle, kry_real(0));
  kry_loop_end(cycle->ctx);
}

static kry_status divide_by_eight(kry_context ctx, void *calls, kry_vec r, kry_vec z) {
  ++*(int *)calls;
  return kry_vec_axpby(ctx, kry_real(0.125), r, kry_real(0), z);
}

static void the_users_method_and_preconditioner(const Variant *variant) {
  static bool are_registered;
  if (!are_registered) {
    OK(kry_method_register(&(kry_method){"minimal", record_minimal_residual, KRY_METHOD_HERMITIAN}));
    OK(kry_method_register(&(kry_method){"liar", record_a_lie}));
  }
  are_registered = true;
  REFUSED(KRY_ERR_ARGUMENT, "'cg' is taken", kry_method_register(&(kry_method){"cg", record_a_lie}));
  Random random = {7};
  Number *solution = random_numbers(&random, variant, ROWS);
  System system =
      make_system_with(variant, dense_dominant(variant, &random, ROWS, false), solution, "-ksp_type minimal");
  int calls = 0;
  kry_pc pc = NULL;
  OK(kry_pc_create_shell(&(kry_pc_shell){&calls, divide_by_eight}, &pc));
  OK(kry_solver_set_pc(system.solver, pc));
  kry_pc_destroy(pc);
  assert_true(solve(variant, system).reason > 0 && calls == 1);
  expect_vector(variant, system.x, solution, 1e-12);
  assert_string_equal(kry_solver_pc_type(system.solver), "shell");
  REFUSED(KRY_ERR_UNSUPPORTED, "apply_transpose",
          kry_solve_transpose(variant->ctx, system.solver, system.b, system.x, NULL));

  OK(kry_solver_set_type(system.solver, "liar"));
  assert_int_equal(solve(variant, system).reason, KRY_DIVERGED_NANORINF);
  expect_vector(variant, system.x, make_numbers(ROWS), 0);
}

static void options_come_from_text_and_files(const Variant *variant) {
  const char *path = scratch_path("options"), *text = NULL;
  double numbers[2] = {0};
  if (variant->rank == 0) {
    FILE *file = open_file(path, "w");
    fputs("\xEF\xBB\xBF# a comment -text_a no\r\n-text_a 'two words' -text_b -1,2.5\r\n", file);
    fclose(file);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  OK(kry_options_insert_file(variant->ctx, path));
  REFUSED(KRY_ERR_ARGUMENT, "'stray'", kry_options_insert_string(variant->ctx, "-text_a lost stray"));
  REFUSED(KRY_ERR_ARGUMENT, "quote", kry_options_insert_string(variant->ctx, "-text_a \"lost"));
  REFUSED(KRY_ERR_ARGUMENT, "in place of the =", kry_options_insert_string(variant->ctx, "-text_a=lost"));
  REFUSED(KRY_ERR_ARGUMENT, "-options_file can only", kry_options_insert_string(variant->ctx, "-options_file more"));
  REFUSED(KRY_ERR_FILE, "absent", kry_options_insert_file(variant->ctx, scratch_path("absent")));
  OK(kry_options_get_string(variant->ctx, "-text_a", &text));
  assert_string_equal(text, "two words");
  OK(kry_options_get_reals(variant->ctx, "-text_b", 2, numbers));
  REFUSED(KRY_ERR_ARGUMENT, "needs 1 finite", kry_options_get_reals(variant->ctx, "-text_b", 1, numbers));
  assert_true(numbers[0] == -1 && numbers[1] == 2.5);
}

// The second difference has the eigenvalues 2 - 2 cos(k pi / 5).
static void small_dense_products_and_eigenvalues(const Variant *variant) {
  kry_scalar extremes = make_dense(variant, KRY_F64, 2, 1, NULL), product = make_dense(variant, KRY_F64, 2, 1, NULL);
  kry_scalar A = make_dense(variant, KRY_F64, 2, 2, (Number[]){1, 0, 1, 2});
  OK(kry_dense_extreme_eigenvalues(variant->ctx,
                                   make_dense(variant, KRY_F64, 2, 4, (Number[]){2, 1, 2, 1, 2, 1, 2, 99}), extremes));
  OK(kry_dense_multiply(variant->ctx, A, extremes, product));
  expect_scalar(variant, extremes, KRY_F64, 2, (Number[]){2 - 2 * cos(M_PI / 5), 2 + 2 * cos(M_PI / 5)}, 1e-14);
  expect_scalar(variant, product, KRY_F64, 2, (Number[]){4, 4 + 4 * cos(M_PI / 5)}, 1e-14);
  REFUSED(KRY_ERR_ARGUMENT, "m x k", kry_dense_multiply(variant->ctx, extremes, A, product));
}

// Without replacement, this tolerance takes a second cycle, which has lost the Krylov space.
static void replacing_the_residual_keeps_the_pace(const Variant *variant) {
  kry_mat A = make_gallery(variant, "poisson7", 24);
  kry_vec b = make_vector(variant, kry_mat_row_layout(A), 1, NULL),
          x = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  OK(kry_vec_random(variant->ctx, kry_int(1), b));
  const char *const methods[] = {"cg", "pipecgrr"};
  int64_t counts[LENGTH(methods)];
  for (int m = 0; m < LENGTH(methods); m++) {
    kry_solve_result result =
        solve_and_wait(variant, make_solver_with(variant, A, "-ksp_type %s -ksp_rtol 2e-13", methods[m]), b, x);
    assert_int_equal(result.reason, KRY_CONVERGED_RTOL);
    counts[m] = result.iterations;
  }
  assert_true(counts[1] <= counts[0] + 2);
}

static void one_tolerance_changes_alone(const Variant *variant) {
  kry_solver solver =
      make_solver_with(variant, make_gallery(variant, "poisson7", 2), "-ksp_atol %g -ksp_max_it 7", 0.25);
  double rtol, atol;
  int64_t max_iterations;
  OK(kry_solver_get_tolerances(solver, NULL, &atol, &max_iterations));
  OK(kry_solver_set_tolerances(solver, 0.5, atol, max_iterations));
  OK(kry_solver_get_tolerances(solver, &rtol, NULL, NULL));
  assert_true(rtol == 0.5 && atol == 0.25 && max_iterations == 7);
}

const Test setting_tests[] = {TEST(each_norm_is_what_it_says, DOUBLES | FUSED_ONLY),
                              TEST(sides_limits_and_divergence, F64_ONLY | FUSED_ONLY),
                              TEST(one_tolerance_changes_alone, ONCE),
                              TEST(transposes_are_solved, DOUBLES | FUSED_ONLY),
                              TEST(least_squares, DOUBLES | FUSED_ONLY),
                              TEST(the_users_test_decides, F64_ONLY | FUSED_ONLY),
                              TEST(the_users_method_and_preconditioner, F64_ONLY | FUSED_ONLY),
                              TEST(options_come_from_text_and_files, ONCE),
                              TEST(small_dense_products_and_eigenvalues, F64_ONLY | ONE_RANK),
                              TEST(replacing_the_residual_keeps_the_pace, ONCE),
                              {0}};
