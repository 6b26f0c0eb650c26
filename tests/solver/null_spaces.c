// Singular systems, with their null spaces or with wrong ones.
#include <math.h>

#include "tests/solver/systems.h"

enum { ROWS = 30 };

// A ring's Laplacian loses the constants. b has some of them, and so has no solution.
static void a_null_space_is_left_out(const Variant *variant) {
  const char *const options[] = {"-ksp_type cg", "-ksp_type minres -pc_type sor", "-ksp_type gmres -pc_type ilu",
                                 "-ksp_type bcgs -ksp_pc_side left"};
  Random random = {3};
  Dense A = dense_ring(ROWS, 2);
  Number *solution = random_numbers(&random, variant, ROWS), *threes = make_numbers(ROWS), mean = 0;
  for (int i = 0; i < ROWS; i++) {
    threes[i] = 3;
    mean += solution[i] / ROWS;
  }
  for (int i = 0; i < ROWS; i++) solution[i] -= mean;
  for (int k = 0; k < LENGTH(options); k++) {
    System system = make_system_with(variant, A, solution, "%s -ksp_rtol 1e-11", options[k]);
    kry_vec constants = make_vector(variant, kry_vec_layout(system.b), 1, threes);
    OK(kry_vec_axpy(variant->ctx, kry_real(1), constants, system.b));
    OK(kry_solver_set_null_space(system.solver, constants, constants));
    assert_true(solve(variant, system).reason > 0);
    expect_vector(variant, system.x, solution, 1e-8);
    kry_vec dependent = make_vector(variant, kry_vec_layout(system.b), 2, NULL);
    OK(kry_vec_set(variant->ctx, kry_real(1), dependent));
    REFUSED(KRY_ERR_ARGUMENT, "column 1 of the null space", kry_solver_set_null_space(system.solver, dependent, NULL));
  }
}

static void a_null_space_belongs_to_its_matrix(const Variant *variant) {
  Number *wave = make_numbers(ROWS), *ones = make_numbers(ROWS);
  for (int i = 0; i < ROWS; i++) {
    wave[i] = sin(2 * M_PI * i / ROWS);
    ones[i] = 1;
  }
  System system = make_system_with(variant, dense_ring(ROWS, 2), wave, "-ksp_rtol 1e-10");
  kry_vec constants = make_vector(variant, kry_vec_layout(system.b), 1, ones);
  OK(kry_solver_set_null_space(system.solver, constants, constants));
  OK(kry_vec_axpy(variant->ctx, kry_real(1e8 / 3), constants, system.b));
  assert_true(solve(variant, system).reason > 0);
  expect_vector(variant, system.x, wave, 1e-5);
  OK(kry_vec_set(variant->ctx, kry_real(0.1), system.b));
  assert_true(solve(variant, system).reason > 0);
  expect_vector(variant, system.x, make_numbers(ROWS), 1e-14);

  OK(kry_solver_set_matrices(system.solver, make_sparse(variant, dense_ring(ROWS, 2.1)), NULL));
  assert_true(solve(variant, system).reason > 0);
  expect_vector(variant, system.x, ones, 1e-9);
}

// The rows add up to 0, but the first two columns do not.
static void a_wrong_null_space_is_refused(const Variant *variant) {
  Random random = {4};
  Dense A = dense_ring(ROWS, 2);
  *at(A, 0, 0) += 1;
  *at(A, 0, 1) -= 1;
  System system = make_system_with(variant, A, random_numbers(&random, variant, ROWS), "-ksp_rtol 1e-3");
  kry_vec constants = make_vector(variant, kry_vec_layout(system.b), 1, NULL);
  kry_vec others = make_vector(variant, kry_vec_layout(system.b), 2, random_numbers(&random, variant, 2L * ROWS));
  OK(kry_vec_set(variant->ctx, kry_real(1), constants));
  OK(kry_solver_set_null_space(system.solver, constants, constants));
  REFUSED(KRY_ERR_ARGUMENT, "for A^H is not one", kry_solve(variant->ctx, system.solver, system.b, system.x, NULL));
  OK(kry_solver_set_null_space(system.solver, others, NULL));
  REFUSED(KRY_ERR_ARGUMENT, "for A is not one", kry_solver_set_up(system.solver));
  OK(kry_solver_set_null_space(system.solver, constants, NULL));
  assert_true(solve(variant, system).reason > 0);
  assert_true(dense_residual(variant, A, system) < 1.01e-3);
  OK(kry_solver_set_matrices(system.solver, make_sparse(variant, dense_transpose(A, true)), NULL));
  OK(kry_solver_set_null_space(system.solver, NULL, constants));
  OK(kry_solver_set_up(system.solver));
}

static kry_status multiply_one_column(kry_context ctx, void *A, kry_vec x, kry_vec y) {
  if (kry_vec_column_count(x) > 1) return kry_error(KRY_ERR_CALLBACK, "it has several columns");
  return kry_mat_mult(ctx, A, x, y);
}

static void a_null_space_is_checked_once_there_are_values(const Variant *variant) {
  kry_context ctx = variant->ctx;
  Dense A = dense_identity(ROWS);
  *at(A, 0, 0) = *at(A, 1, 1) = 1e-5;
  kry_mat stored = make_sparse(variant, A), shell = NULL;
  kry_layout layout = kry_mat_row_layout(stored);
  OK(kry_mat_create_shell(ctx, layout, layout, variant->type, &(kry_mat_shell){stored, multiply_one_column}, &shell));
  kry_vec space = vector_of(variant, layout, dense_columns(dense_identity(ROWS), 0, 2, 1)),
          b = make_vector(variant, layout, 1, NULL);
  kry_solver strict = make_solver_with(variant, keep_matrix(shell), "-pc_type none");
  kry_solver lenient = make_solver_with(variant, shell, "-pc_type none -ksp_null_space_tol 1e-3");
  OK(kry_solver_set_null_space(lenient, space, space));
  OK(kry_solver_set_up(lenient));

  OK(kry_solver_set_null_space(strict, space, space));
  OK(kry_mat_scale(ctx, kry_real(0), stored));
  OK(kry_loop_begin(ctx, 1));
  kry_solve(ctx, strict, b, b, NULL);
  REFUSED(KRY_ERR_STATE, "cannot be checked", kry_loop_end(ctx));
  OK(kry_mat_copy(ctx, make_sparse(variant, A), stored));
  REFUSED(KRY_ERR_ARGUMENT, "is not one", kry_solve(ctx, strict, b, b, NULL));
}

// The space that was recycled before the null space was given is full of constants.
static void a_recycled_space_brings_no_null_vectors_in(const Variant *variant) {
  Random random = {6};
  for (int is_left = 0; is_left < 2; is_left++) {
    System system = make_system_with(variant, dense_ring(ROWS, 2.001), random_numbers(&random, variant, ROWS),
                                     "-ksp_type gcrodr -ksp_gmres_restart 12 -ksp_rtol 1e-9 -ksp_pc_side %s",
                                     is_left ? "left" : "right");
    kry_vec constants = make_vector(variant, kry_vec_layout(system.b), 1, NULL);
    kry_scalar sum = make_scalar(variant, KRY_F64);
    OK(kry_vec_set(variant->ctx, kry_real(1), constants));
    assert_true(solve(variant, system).reason > 0);
    OK(kry_mat_copy(variant->ctx, make_sparse(variant, dense_ring(ROWS, 2)), system.A));
    OK(kry_solver_set_null_space(system.solver, constants, constants));
    assert_true(solve(variant, system).reason > 0);
    OK(kry_vec_sum(variant->ctx, system.x, sum));
    assert_true(fabs(read_real(variant, sum)) < 1e-10);
  }
}

const Test null_space_tests[] = {TEST(a_null_space_is_left_out, DOUBLES | FUSED_ONLY),
                                 TEST(a_null_space_belongs_to_its_matrix, F64_ONLY | FUSED_ONLY),
                                 TEST(a_wrong_null_space_is_refused, FUSED_ONLY),
                                 TEST(a_null_space_is_checked_once_there_are_values, ONCE),
                                 TEST(a_recycled_space_brings_no_null_vectors_in, F64_ONLY | FUSED_ONLY),
                                 {0}};
