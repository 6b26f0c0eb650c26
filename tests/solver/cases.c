// Inputs on which solvers go wrong, for every method that they apply to.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tests/solver/systems.h"

// Those up to KRYLOV_METHODS end when their space runs out.
static const char *const methods[] = {"cg",     "groppcg", "pipecg",   "pipecgrr", "minres",    "gmres",     "fgmres",
                                      "pgmres", "bcgs",    "pipebcgs", "lsqr",     "chebyshev", "richardson"};
enum { KRYLOV_METHODS = 11 };
static const Number T[] = {4, 1, 0, 1, 3, 1, 0, 1, 2}, T_rhs[] = {6, 10, 8}, T_solution[] = {1, 2, 3};

static bool is_any_of(const char *method, const char *names) {
  char word[32];
  snprintf(word, sizeof word, " %s ", method ? method : "");
  return strstr(names, word);
}

static bool needs_symmetry(const char *method) {
  return is_any_of(method, " cg groppcg pipecg pipecgrr minres chebyshev ");
}

static System make_system(const Variant *variant, int n, const Number *dense, const Number *b, const Number *guess,
                          const char *method) {
  kry_layout layout = make_layout(variant, n);
  kry_mat A = make_matrix(variant, layout, layout, dense);
  kry_solver solver =
      make_solver(variant, A, method, is_any_of(method, " richardson ") ? "jacobi" : "none", 100 * variant->epsilon);
  OK(kry_solver_set_initial_guess_nonzero(solver, guess != NULL));
  note_for_failure("%s", method ? method : "");
  return (System){solver, make_vector(variant, layout, 1, b), make_vector(variant, layout, 1, guess), A};
}

// The residuals on which PETSc and the hand-written solvers agree.
static void twenty_iterations_match_the_baseline(const Variant *variant) {
  const struct {
    const char *name;
    int side;
    double residual;
  } cases[] = {{"poisson7", 16, 3.958904531e-01},
               {"poisson7", 32, 1.032084942e+02},
               {"poisson7", 64, 1.123188623e+03},
               {"poisson27", 64, 4.379684349e+02}};
  for (int k = 0; k < (variant->is_complex ? 2 : LENGTH(cases)); k++) {
    kry_mat A = make_gallery(variant, cases[k].name, cases[k].side);
    System system = {make_solver(variant, A, "cg", "jacobi", 0), make_vector(variant, kry_mat_row_layout(A), 1, NULL),
                     make_vector(variant, kry_mat_row_layout(A), 1, NULL)};
    OK(kry_solver_set_tolerances(system.solver, 0, 0, 20));
    OK(kry_vec_set(variant->ctx, kry_real(1), system.b));
    kry_solve_result result = solve(variant, system);
    assert_int_equal(result.reason, KRY_DIVERGED_ITS);
    assert_int_equal(result.iterations, 20);
    assert_true(fabs(result.residual_norm / cases[k].residual - 1) < 2e-9);
    // The same program gives the same bits.
    assert_true(solve(variant, system).residual_norm == result.residual_norm);
  }
}

static void methods_find_a_known_solution(const Variant *variant) {
  const int rows = 70;
  Random random = {6};
  for (int m = 0; m < LENGTH(methods); m++) {
    Number *solution = random_numbers(&random, variant, rows);
    Dense A = dense_dominant(variant, &random, rows, needs_symmetry(methods[m]));
    // One task for each call is slow.
    double rtol = variant->fuses ? 100 * variant->epsilon : 1e-3;
    System system = make_system_with(
        variant, A, solution, "-ksp_type %s -pc_type jacobi -ksp_gmres_restart 4 -ksp_rtol %g", methods[m], rtol);
    kry_solve_result result = solve(variant, system);
    assert_int_equal(result.reason, KRY_CONVERGED_RTOL);
    assert_int_in_range(result.iterations, 2, 70);
    expect_vector(variant, system.x, solution, 20 * rtol);
  }
}

static void conjugates_are_in_their_places(const Variant *variant) {
  const Number C[] = {2 + I, 1, I, 3 - 2 * I}, b[] = {2 + 2 * I, 2 + 4 * I};
  for (int m = 0; m < KRYLOV_METHODS; m++) {
    if (needs_symmetry(methods[m])) continue;
    System system = make_system(variant, 2, C, b, NULL, methods[m]);
    assert_int_equal(solve(variant, system).iterations, 2);
    expect_vector(variant, system.x, (Number[]){1, I}, 1e-13);
  }
}

static void an_exact_preconditioner_takes_one_iteration(const Variant *variant) {
  for (int m = 0; m <= LENGTH(methods); m++) {
    const char *method = m < LENGTH(methods) ? methods[m] : "preonly";
    if (is_any_of(method, " chebyshev ")) continue; // its bounds lie around the one eigenvalue
    System system = make_system(variant, 3, T, T_rhs, NULL, method);
    OK(kry_solver_set_pc_type(system.solver, "ilu"));
    kry_solve_result result = solve(variant, system);
    assert_true(result.reason > 0 && result.iterations == 1);
    expect_vector(variant, system.x, T_solution, 1e-13);
    system.b = make_vector(variant, kry_vec_layout(system.b), 1, (Number[]){4, 1, 0});
    assert_int_equal(solve(variant, system).iterations, 1);
    expect_vector(variant, system.x, (Number[]){1, 0, 0}, 1e-13);
  }
}

static void guesses_and_trivial_systems(const Variant *variant) {
  for (int m = 0; m < LENGTH(methods); m++) {
    System solved = make_system(variant, 3, T, T_rhs, T_solution, methods[m]);
    OK(kry_solver_set_tolerances(solved.solver, 0, 0, 100));
    kry_solve_result result = solve(variant, solved);
    assert_true(result.reason > 0 && result.iterations == 0);
    expect_vector(variant, solved.x, T_solution, 0);

    System zero = make_system(variant, 3, T, NULL, (Number[]){5, NAN, 2}, methods[m]);
    assert_int_equal(solve(variant, zero).reason, KRY_CONVERGED_ATOL);
    expect_vector(variant, zero.x, (Number[]){0, 0, 0}, 0);

    System guessed = make_system(variant, 3, T, T_rhs, (Number[]){5, -1, 2}, methods[m]);
    assert_true(solve(variant, guessed).reason > 0);
    expect_vector(variant, guessed.x, T_solution, 1e-12);

    // The updated residual converges long before the true one does.
    System drifting = make_system(variant, 3, T, T_rhs, (Number[]){1e15 / 3, -1e15 / 7, 1e15 / 9}, methods[m]);
    assert_true(solve(variant, drifting).reason > 0);
    expect_vector(variant, drifting.x, T_solution, 1e-12);
  }
}

static void spaces_run_out(const Variant *variant) {
  for (int m = 0; m < KRYLOV_METHODS; m++) {
    System exhausted = make_system(variant, 4, (Number[16]){[0] = 2, [5] = 2, [10] = 5, [15] = 5},
                                   (Number[]){2, 2, 5, 5}, NULL, methods[m]);
    assert_int_equal(solve(variant, exhausted).iterations, 2);
    expect_vector(variant, exhausted.x, (Number[]){1, 1, 1, 1}, 1e-14);

    if (is_any_of(methods[m], " lsqr ")) continue; // which solves the next
    System singular = make_system(variant, 2, (Number[]){0, 1, 0, 0}, (Number[]){1, 0}, NULL, methods[m]);
    kry_solve_result result = solve(variant, singular);
    assert_int_equal(result.reason,
                     is_any_of(methods[m], " cg groppcg ") ? KRY_DIVERGED_INDEFINITE_MAT : KRY_DIVERGED_BREAKDOWN);
    assert_int_equal(result.iterations, 1);
    expect_vector(variant, singular.x, (Number[]){0, 0}, 0);
  }
}

static void hard_little_systems(const Variant *variant) {
  for (int m = 0; m < LENGTH(methods); m++) {
    for (int sign = -1; sign <= 1; sign += 2) {
      double scale = pow(1e200, sign);
      System scaled = make_system(variant, 3, T, (Number[]){6 * scale, 10 * scale, 8 * scale}, NULL, methods[m]);
      assert_true(solve(variant, scaled).reason > 0);
      expect_vector(variant, scaled.x, (Number[]){scale, 2 * scale, 3 * scale}, 1e-12 * scale);
    }
    assert_int_equal(solve(variant, make_system(variant, 3, T, (Number[]){1, INFINITY, 0}, NULL, methods[m])).reason,
                     KRY_DIVERGED_NANORINF);

    System aliased = make_system(variant, 3, T, T_rhs, NULL, methods[m]);
    aliased.x = aliased.b;
    assert_true(solve(variant, aliased).reason > 0);
    expect_vector(variant, aliased.b, T_solution, 1e-12);
  }
}

// Here x grows until the rounding errors of A x are as large as b, and can cancel it.
static void a_system_without_a_solution_never_converges(const Variant *variant) {
  const Number matrices[][9] = {{9, 14, -7, 9, 16, -8, 12, 14, -7}, {1, 2, 3, 4, 5, 6, 7, 8, 9}};
  const Number rhs[][3] = {{1, 1, 1}, {1, 0, 0}};
  for (int k = 0; k < LENGTH(matrices) * LENGTH(methods); k++) {
    System system = make_system(variant, 3, matrices[k % 2], rhs[k % 2], NULL, methods[k / 2]);
    OK(kry_solver_set_pc_type(system.solver, "jacobi"));
    OK(kry_solver_set_tolerances(system.solver, 1e-5, 0, 30));
    assert_true(solve(variant, system).reason < 0);
    const Number *x = gather_vector(variant, system.x);
    for (int i = 0; i < 3; i++) assert_true(isfinite(cabs(x[i])));
  }
}

static void an_unreachable_tolerance_is_not_convergence(const Variant *variant) {
  kry_mat A = make_gallery(variant, "poisson7", 5);
  kry_vec b = make_vector(variant, kry_mat_row_layout(A), 1, NULL),
          x = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  OK(kry_vec_set(variant->ctx, kry_real(1), b));
  for (int m = 0; m < LENGTH(methods); m++) {
    kry_solver solver = make_solver(variant, A, methods[m], "jacobi", 0);
    note_for_failure("%s", methods[m]);
    OK(kry_solver_set_tolerances(solver, variant->epsilon / 1000, 0, 70));
    kry_solve_result result = solve_and_wait(variant, solver, b, x);
    assert_true(result.reason < 0);
    if (!is_any_of(methods[m], " cg gmres bcgs ")) continue;
    assert_true(result.reason == KRY_DIVERGED_ITS && result.iterations == 70);
    assert_true(result.residual_norm < 1000 * variant->epsilon * result.rhs_norm);
  }
}

static void the_history_starts_with_the_first_residual(const Variant *variant) {
  System system = make_system(variant, 3, T, T_rhs, (Number[]){5, -1, 2}, "gmres");
  kry_solve_handle started = NULL;
  double norms[10];
  int64_t count = 0;
  OK(kry_solver_set_history(system.solver, true));
  OK(kry_solve(variant->ctx, system.solver, system.b, system.x, &started));
  OK(kry_solve_get_history(started, LENGTH(norms), norms, &count));
  kry_solve_destroy(started);
  // r = (-13, 6, 5) and T r = (-46, 10, 16); one step leaves the part of r at right angles to T r.
  assert_int_equal(count, 4);
  assert_true(fabs(norms[0] - sqrt(230)) < 1e-13 && fabs(norms[1] - sqrt(230 - 738.0 * 738 / 2472)) < 1e-12 &&
              norms[3] < 1e-12);
}

static void defaults_and_mistakes(const Variant *variant) {
  System definite = make_system(variant, 3, T, T_rhs, NULL, NULL);
  OK(kry_solver_set_pc_type(definite.solver, NULL));
  assert_string_equal(kry_solver_type(definite.solver), "cg");
  assert_string_equal(kry_solver_pc_type(definite.solver), "jacobi");

  System saddle = make_system(variant, 2, (Number[]){2, 1, 1, 0}, (Number[]){4, 1}, NULL, NULL);
  OK(kry_solver_set_pc_type(saddle.solver, "jacobi"));
  REFUSED(KRY_ERR_PRECONDITIONER, "row 1", kry_solve(variant->ctx, saddle.solver, saddle.b, saddle.x, NULL));
  OK(kry_solver_set_pc_type(saddle.solver, NULL));
  assert_string_equal(kry_solver_type(saddle.solver), "gmres");
  assert_true(solve(variant, saddle).reason > 0);
  expect_vector(variant, saddle.x, (Number[]){1, 2}, 1e-14);

  REFUSED(KRY_ERR_ARGUMENT, "b does not have the row layout",
          kry_solve(variant->ctx, saddle.solver, definite.b, saddle.x, NULL));
  REFUSED(KRY_ERR_UNSUPPORTED, "'qmr' is not supported; there are cg, minres",
          kry_solver_set_type(saddle.solver, "qmr"));
  REFUSED(KRY_ERR_ARGUMENT, "-ksp_rtol", kry_solver_set_tolerances(saddle.solver, NAN, 0, 1));

  // The same solver, on a matrix of another size.
  kry_layout layout = kry_vec_layout(definite.b);
  OK(kry_solver_set_matrices(saddle.solver, make_matrix(variant, layout, layout, T), NULL));
  assert_true(solve_and_wait(variant, saddle.solver, definite.b, definite.x).reason > 0);
  expect_vector(variant, definite.x, T_solution, 1e-12);
}

const Test solver_tests[] = {TEST(twenty_iterations_match_the_baseline, DOUBLES | LONG),
                             TEST(methods_find_a_known_solution, 0),
                             TEST(conjugates_are_in_their_places, COMPLEX_ONLY | DOUBLES | FUSED_ONLY),
                             TEST(an_exact_preconditioner_takes_one_iteration, F64_ONLY | ONE_RANK | FUSED_ONLY),
                             TEST(guesses_and_trivial_systems, F64_ONLY | FUSED_ONLY),
                             TEST(spaces_run_out, F64_ONLY),
                             TEST(hard_little_systems, F64_ONLY | FUSED_ONLY),
                             TEST(a_system_without_a_solution_never_converges, FUSED_ONLY),
                             TEST(an_unreachable_tolerance_is_not_convergence, FUSED_ONLY),
                             TEST(the_history_starts_with_the_first_residual, F64_ONLY),
                             TEST(defaults_and_mistakes, F64_ONLY),
                             {0}};
