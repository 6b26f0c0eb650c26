// Systems on which a solve is easily misled.
#include <math.h>
#include <stdlib.h>

#include "tests/solver/systems.h"

enum { ROWS = 30 };

static void a_small_column_counts_in_least_squares(const Variant *variant) {
  Dense A = {3, 2, (Number[]){1e6, 0, 0, 1, 0, 0}};
  System system = make_system_with(variant, A, (Number[]){0, 1}, "-ksp_rtol 1e-5");
  system.b = make_vector(variant, kry_vec_layout(system.b), 1, (Number[]){0, 1, 1});
  assert_int_equal(solve(variant, system).reason, KRY_CONVERGED_RTOL_NORMAL_EQUATIONS);
  expect_vector(variant, system.x, (Number[]){0, 1}, 1e-5);

  Dense fit = dense_zeros(ROWS, 3);
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < 3; j++) *at(fit, i, j) = pow(100.0 * i, j);
  System exact = make_system_with(variant, fit, (Number[]){1, 1e-3, 1e-7}, "-ksp_rtol 1e-5");
  assert_int_equal(solve(variant, exact).reason, KRY_CONVERGED_RTOL);
  assert_true(dense_residual(variant, fit, exact) <= 1e-5);

  *at(A, 0, 0) = INFINITY;
  System infinite = {make_solver_with(variant, make_sparse(variant, A), "-ksp_rtol 1e-5"), system.b, system.x};
  assert_int_equal(solve(variant, infinite).reason, KRY_DIVERGED_NANORINF);
}

// A line through points that lie far from the origin, and so two columns that are nearly parallel.
static void least_squares_goes_on_past_a_plateau(const Variant *variant) {
  Dense A = dense_zeros(ROWS, 2);
  Number *b = make_numbers(ROWS);
  for (int i = 0; i < ROWS; i++) {
    *at(A, i, 0) = 1;
    *at(A, i, 1) = 1e7 + i;
    b[i] = i + (i % 4 == 0 || i % 4 == 3 ? 1 : -1) * (i < 28); // the noise is orthogonal to both
  }
  System system = make_system_with(variant, A, b, "-ksp_rtol 1e-5");
  system.b = make_vector(variant, kry_vec_layout(system.b), 1, b);
  kry_solve_result result = solve(variant, system);
  assert_true(result.reason > 0 && fabs(result.residual_norm / sqrt(28) - 1) < 1e-4);
}

static void least_squares_takes_entries_whose_squares_are_out_of_range(const Variant *variant) {
  const double huge = kry_type_real(variant->type) == KRY_F32 ? 1e25 : 1e200;
  const Number b[] = {6, 10, 8}, solutions[][2] = {{6, 4}, {7, 1}};
  for (int sign = -1; sign <= 1; sign += 2) {
    for (int rows = 2; rows <= 3; rows++) {
      double scale = pow(huge, sign);
      Dense A = dense_zeros(rows, 2);
      for (int i = 0; i < rows; i++) {
        *at(A, i, 0) = scale;
        *at(A, i, 1) = scale * i;
      }
      System system = make_system_with(variant, A, make_numbers(2), "-ksp_type lsqr -pc_type none -ksp_rtol 1e-5");
      system.b = make_vector(variant, kry_vec_layout(system.b), 1, b);
      assert_true(solve(variant, system).reason > 0);
      const Number *solution = solutions[rows - 2];
      expect_vector(variant, system.x, (Number[]){solution[0] / scale, solution[1] / scale}, 1e-3 / scale);
    }
  }
}

// Jacobi hides the heavy rows, in which most of the residual is.
static void another_norm_cannot_hide_the_residual(const Variant *variant) {
  const char *const options[] = {"cg -ksp_norm_type preconditioned", "pipecg -ksp_norm_type natural",
                                 "gmres -ksp_norm_type preconditioned", "bcgs -ksp_norm_type preconditioned"};
  Random random = {1};
  Dense A = dense_dominant(variant, &random, ROWS, true);
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < ROWS; j++) *at(A, i, j) *= (i % 2 ? 1e3 : 1) * (j % 2 ? 1e3 : 1);
  Number *b = random_numbers(&random, variant, ROWS);
  for (int k = 0; k < LENGTH(options); k++) {
    System system = make_system_with(variant, A, dense_solve(A, b), "-ksp_rtol 1e-4 -ksp_type %s", options[k]);
    assert_int_equal(solve(variant, system).reason, KRY_CONVERGED_RTOL);
    assert_true(dense_residual(variant, A, system) <= 1e-4);
    OK(kry_solver_set_confirmation(system.solver, false));
    assert_int_equal(solve(variant, system).reason, KRY_CONVERGED_RTOL);
    assert_true(dense_residual(variant, A, system) > 1e-4);
  }
}

static void *multiple_of_values(const Variant *variant, kry_vec values, double factor) {
  int64_t count = kry_layout_local_rows(kry_vec_layout(values));
  double *array = malloc((count + 1) * sizeof *array);
  OK(kry_vec_get_values(variant->ctx, values, array));
  for (int64_t k = 0; k < count; k++) array[k] *= factor;
  return array;
}

static void expect_solved_with(const Variant *variant, System system, double factor) {
  Dense A = dense_ring(ROWS, 3);
  for (int k = 0; k < ROWS * ROWS; k++) *at(A, k / ROWS, k % ROWS) *= factor;
  assert_true(solve(variant, system).reason > 0);
  assert_true(dense_residual(variant, A, system) < 1e-9);
}

// A reordering solver judges by its own copy.
static void a_solver_follows_the_arrays_of_its_matrix(const Variant *variant) {
  Random random = {5};
  System system =
      make_system_with(variant, dense_ring(ROWS, 3), random_numbers(&random, variant, ROWS), "-mat_ordering_type rcm");
  kry_vec values = kry_mat_values(system.A);
  void *placed = multiple_of_values(variant, values, 3), *owned = multiple_of_values(variant, values, 7);
  expect_solved_with(variant, system, 1);
  OK(kry_vec_place_array(variant->ctx, KRY_MEMORY_HOST, placed, 0, values));
  expect_solved_with(variant, system, 3);
  OK(kry_vec_reset_array(variant->ctx, values));
  free(placed);
  expect_solved_with(variant, system, 1);
  OK(kry_vec_replace_array(variant->ctx, KRY_MEMORY_HOST, owned, 0, values));
  expect_solved_with(variant, system, 7);
}

static void a_failed_solve_leaves_a_sound_guess(const Variant *variant) {
  Dense half = {1, 1, (Number[]){0.5}};
  System system = make_system_with(variant, half, (Number[]){1}, "-ksp_initial_guess_nonzero");
  const Number right_hand_sides[] = {NAN, 1e308};
  for (int k = 0; k < LENGTH(right_hand_sides); k++) {
    OK(kry_vec_set(variant->ctx, kry_real(1.5e308), system.x));
    OK(kry_vec_set(variant->ctx, literal(variant, right_hand_sides[k]), system.b));
    assert_int_equal(solve(variant, system).reason, KRY_DIVERGED_NANORINF);
    expect_vector(variant, system.x, (Number[]){1.5e308}, 0);
  }
}

// Each entry of b fits in the type, but its norm does not.
static void an_overflowing_norm_leaves_x_finite(const Variant *variant) {
  System system = make_system_with(variant, dense_ring(ROWS, 1e10), make_numbers(ROWS), "-ksp_type cg");
  OK(kry_vec_set(variant->ctx, kry_real(kry_type_real(variant->type) == KRY_F32 ? 1e38 : 1e308), system.b));
  assert_int_equal(solve(variant, system).reason, KRY_DIVERGED_NANORINF);
  expect_vector(variant, system.x, make_numbers(ROWS), 0);
}

static void the_default_method_suits_the_preconditioner(const Variant *variant) {
  kry_mat A = make_sparse(variant, dense_ring(ROWS, 3));
  const char *const cases[][2] = {{"-pc_type ksp", "fgmres"},
                                  {"-pc_type bjacobi -sub_ksp_type cg", "fgmres"},
                                  {"-pc_type bjacobi", "cg"},
                                  {"-pc_type asm -pc_asm_type basic", "cg"},
                                  {"-pc_type asm", variant->ranks > 1 ? "gmres" : "cg"}};
  for (int k = 0; k < LENGTH(cases); k++)
    assert_string_equal(kry_solver_type(make_solver_with(variant, A, "%s", cases[k][0])), cases[k][1]);
}

static void the_default_preconditioner_suits_minres(const Variant *variant) {
  Random random = {6};
  Dense A = dense_ring(ROWS, 3);
  assert_string_equal(kry_solver_pc_type(make_solver_with(variant, make_sparse(variant, A), "-ksp_type minres")),
                      "jacobi");
  for (int i = 0; i < ROWS; i += 2) *at(A, i, i) = -3;
  Number *solution = random_numbers(&random, variant, ROWS);
  System system = make_system_with(variant, A, solution, "-ksp_type minres");
  assert_string_equal(kry_solver_pc_type(system.solver), "none");
  assert_true(solve(variant, system).reason > 0);
  expect_vector(variant, system.x, solution, 1e-10);
}

static kry_status solve_inside(kry_context ctx, void *solver, kry_vec r, kry_vec z) {
  return kry_solve(ctx, solver, r, z, NULL);
}

static void a_solver_is_not_its_own_preconditioner(const Variant *variant) {
  Random random = {7};
  System system =
      make_system_with(variant, dense_ring(ROWS, 3), random_numbers(&random, variant, ROWS), "-ksp_type fgmres");
  kry_pc pc = NULL;
  OK(kry_pc_create_shell(&(kry_pc_shell){system.solver, solve_inside}, &pc));
  OK(kry_solver_set_pc(system.solver, pc));
  kry_pc_destroy(pc);
  REFUSED(KRY_ERR_STATE, "its own solve", kry_solve(variant->ctx, system.solver, system.b, system.x, NULL));
  OK(kry_solver_set_pc_type(system.solver, "jacobi"));
  expect_solved_with(variant, system, 1);
}

typedef struct {
  kry_mat A;
  int calls_until_failure;
} Fragile;

static kry_status count_down(const kry_array *arrays, void *calls) {
  return --*(int *)calls == 0 ? kry_error(KRY_ERR_CALLBACK, "the disk is on fire") : KRY_OK;
}

static kry_status multiply_until_failure(kry_context ctx, void *data, kry_vec x, kry_vec y) {
  Fragile *fragile = data;
  KRY_TRY(kry_mat_mult(ctx, fragile->A, x, y));
  return kry_host_task(ctx, count_down, &fragile->calls_until_failure, 0, 1,
                       (kry_access[]){kry_access_vec(KRY_READ_WRITE, y)});
}

static void expect_recovery(const Variant *variant, const char *method, const char *pc) {
  Random random = {2};
  Number *solution = random_numbers(&random, variant, ROWS);
  System system = make_system_with(variant, dense_ring(ROWS, 8), solution,
                                   "-ksp_type %s -pc_type %s -ksp_rtol 1e-9 -pc_gamg_coarse_eq_limit 4", method, pc);
  Fragile fragile = {system.A, 2};
  kry_layout layout = kry_mat_row_layout(system.A);
  kry_mat shell = NULL;
  OK(kry_mat_create_shell(variant->ctx, layout, layout, variant->type,
                          &(kry_mat_shell){&fragile, multiply_until_failure}, &shell));
  OK(kry_solver_set_matrices(system.solver, keep_matrix(shell), system.A));
  OK(kry_solve(variant->ctx, system.solver, system.b, system.x, NULL));
  assert_int_not_equal(kry_context_synchronize(variant->ctx), KRY_OK);
  assert_true(solve(variant, system).reason > 0);
  expect_vector(variant, system.x, solution, 1e-7);
}

static void a_solver_recovers_from_a_failed_callback(const Variant *variant) {
  const char *const methods[] = {"cg",     "pipecg", "pipecgrr", "groppcg",    "minres", "gmres",
                                 "pgmres", "bcgs",   "pipebcgs", "richardson", "bcg",    "cg -pc_precision single"};
  for (int m = 0; m < LENGTH(methods); m++) expect_recovery(variant, methods[m], "jacobi");
  expect_recovery(variant, "cg", "gamg");
  for (int number = 0; kry_pc_type_name(number); number++) expect_recovery(variant, "fgmres", kry_pc_type_name(number));
}

const Test honesty_tests[] = {TEST(a_small_column_counts_in_least_squares, DOUBLES | FUSED_ONLY),
                              TEST(least_squares_goes_on_past_a_plateau, F64_ONLY | FUSED_ONLY),
                              TEST(least_squares_takes_entries_whose_squares_are_out_of_range, FUSED_ONLY),
                              TEST(another_norm_cannot_hide_the_residual, F64_ONLY | FUSED_ONLY),
                              TEST(a_solver_follows_the_arrays_of_its_matrix, F64_ONLY | FUSED_ONLY),
                              TEST(a_failed_solve_leaves_a_sound_guess, F64_ONLY | FUSED_ONLY),
                              TEST(an_overflowing_norm_leaves_x_finite, FUSED_ONLY),
                              TEST(the_default_method_suits_the_preconditioner, ONCE),
                              TEST(the_default_preconditioner_suits_minres, ONCE),
                              TEST(a_solver_is_not_its_own_preconditioner, ONCE),
                              TEST(a_solver_recovers_from_a_failed_callback, ONCE),
                              {0}};
