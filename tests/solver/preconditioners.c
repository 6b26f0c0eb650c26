// Each preconditioner beside its definition, on dense matrices.
#include <math.h>
#include <stdlib.h>

#include "tests/solver/systems.h"

enum { ROWS = 24 };

static const char *const types[] = {"jacobi", "pbjacobi", "sor", "ilu", "icc", "lu", "bjacobi", "asm", "poly", "ksp"};

static Number *apply(const Variant *variant, kry_mat A, const char *type, const char *options, const Number *r) {
  note_for_failure("%s %s", type, options);
  kry_pc pc = NULL;
  kry_vec v = make_vector(variant, kry_mat_row_layout(A), 1, r);
  OK(kry_pc_create_prefixed(variant->ctx, prefix_for(variant, options), type, A, &pc));
  OK(kry_pc_apply(variant->ctx, pc, v, v));
  kry_pc_destroy(pc);
  return gather_vector(variant, v);
}

static void expect_close(const Variant *variant, const Number *values, const Number *expected) {
  for (int i = 0; i < ROWS; i++)
    if (!(cabs(values[i] - expected[i]) <= 50 * variant->epsilon))
      fail_msg("row %d is %g, and should be %g", i, creal(values[i]), creal(expected[i]));
}

static Dense diagonal_blocks(Dense A, kry_layout layout) {
  Dense blocks = dense_copy(A);
  for (int i = 0; i < A.rows; i++)
    for (int j = 0; j < A.rows; j++)
      if (kry_layout_owner(layout, i) != kry_layout_owner(layout, j)) *at(blocks, i, j) = 0;
  return blocks;
}

// The product of the factors.
static Dense incomplete_lu(Dense A, int levels) {
  Dense U = dense_copy(A), L = dense_zeros(ROWS, ROWS);
  int level[ROWS][ROWS];
  for (int k = 0; k < ROWS * ROWS; k++) level[k / ROWS][k % ROWS] = A.entries[k] != 0 ? 0 : ROWS;
  for (int i = 0; i < ROWS; i++) {
    for (int k = 0; k < i; k++) {
      *at(L, i, k) = level[i][k] <= levels ? *at(U, i, k) / *at(U, k, k) : 0;
      for (int j = k + 1; j < ROWS && level[i][k] <= levels; j++) {
        *at(U, i, j) -= *at(L, i, k) * *at(U, k, j);
        if (level[k][j] <= levels && level[i][k] + level[k][j] + 1 < level[i][j])
          level[i][j] = level[i][k] + level[k][j] + 1;
      }
    }
    for (int j = 0; j < ROWS; j++)
      if (j < i || level[i][j] > levels) *at(U, i, j) = 0;
    *at(L, i, i) = 1;
  }
  return dense_product(L, U);
}

static void factors_match_their_definition(const Variant *variant) {
  const char *const levels[] = {"", "-pc_factor_levels 1", "-pc_factor_levels 2"};
  Random random = {1};
  Number *r = random_numbers(&random, variant, ROWS);
  Dense general = dense_dominant(variant, &random, ROWS, false),
        hermitian = dense_dominant(variant, &random, ROWS, true);
  kry_mat A = make_sparse(variant, general), H = make_sparse(variant, hermitian);
  general = diagonal_blocks(general, kry_mat_row_layout(A));
  hermitian = diagonal_blocks(hermitian, kry_mat_row_layout(A));
  for (int k = 0; k < LENGTH(levels); k++) {
    expect_close(variant, apply(variant, A, "ilu", levels[k], r), dense_solve(incomplete_lu(general, k), r));
    expect_close(variant, apply(variant, H, "icc", levels[k], r), dense_solve(incomplete_lu(hermitian, k), r));
  }
  expect_close(variant, apply(variant, A, "lu", "", r), dense_solve(general, r));
  expect_close(variant, apply(variant, A, "bjacobi", "", r), dense_solve(incomplete_lu(general, 0), r));
  expect_close(variant, apply(variant, A, "bjacobi", "-sub_pc_type lu", r), dense_solve(general, r));
}

// Adds what one rank's subdomain gives.
static void add_subdomain(Dense A, kry_layout layout, int rank, int overlap, bool is_basic, const Number *r,
                          Number *z) {
  int distance[ROWS];
  for (int i = 0; i < ROWS; i++) distance[i] = kry_layout_owner(layout, i) == rank ? 0 : ROWS;
  for (int layer = 0; layer < overlap; layer++)
    for (int k = 0; k < ROWS * ROWS; k++)
      if (A.entries[k] != 0 && distance[k / ROWS] == layer && distance[k % ROWS] > layer)
        distance[k % ROWS] = layer + 1;
  Dense part = dense_copy(A);
  for (int k = 0; k < ROWS * ROWS; k++)
    if (distance[k / ROWS] > overlap || distance[k % ROWS] > overlap) part.entries[k] = k / ROWS == k % ROWS;
  const Number *solution = dense_solve(part, r);
  for (int i = 0; i < ROWS; i++) z[i] += distance[i] <= (is_basic ? overlap : 0) ? solution[i] : 0;
}

static void schwarz_matches_its_definition(const Variant *variant) {
  const char *const options[] = {"-sub_pc_type lu", "-sub_pc_type lu -pc_asm_overlap 2 -pc_asm_type basic"};
  Random random = {2};
  Number *r = random_numbers(&random, variant, ROWS);
  Dense dense = dense_dominant(variant, &random, ROWS, false);
  kry_mat A = make_sparse(variant, dense);
  for (int k = 0; k < LENGTH(options); k++) {
    Number *expected = make_numbers(ROWS);
    for (int rank = 0; rank < variant->ranks; rank++)
      add_subdomain(dense, kry_mat_row_layout(A), rank, k + 1, k == 1, r, expected);
    expect_close(variant, apply(variant, A, "asm", options[k], r), expected);
  }
}

// A chain has two colours: its even rows go first.
static void sor_sweeps_by_colours(const Variant *variant) {
  const double omega = 1.25;
  Random random = {3};
  Number *r = random_numbers(&random, variant, ROWS), *z = make_numbers(ROWS);
  Dense A = dense_zeros(ROWS, ROWS);
  for (int k = 0; k < ROWS * ROWS; k++)
    if (abs(k / ROWS - k % ROWS) <= 1) A.entries[k] = k / ROWS == k % ROWS ? 4 : random_number(&random, variant);
  const int colours[] = {0, 1, 1, 0};
  for (int k = 0; k < LENGTH(colours); k++)
    for (int i = colours[k]; i < ROWS; i += 2) z[i] += omega * (r[i] - dense_apply(A, 1, z)[i]) / *at(A, i, i);
  expect_close(variant, apply(variant, make_sparse(variant, A), "sor", "-pc_sor_omega 1.25", r), z);
}

static void point_blocks_are_inverted_with_pivoting(const Variant *variant) {
  Random random = {4};
  Number *z = random_numbers(&random, variant, ROWS);
  Dense dominant = dense_dominant(variant, &random, ROWS, false), A = dense_zeros(ROWS, ROWS),
        blocks = dense_zeros(ROWS, ROWS);
  for (int i = 0; i < ROWS; i++) {
    for (int j = 0; j < ROWS; j++) {
      *at(A, i, j) = i == j ? 0 : *at(dominant, i / 3 * 3 + (i + 1) % 3, j);
      *at(blocks, i, j) = i / 3 == j / 3 ? *at(A, i, j) : 0;
    }
  }
  kry_layout layout = NULL;
  OK(kry_layout_create_blocked(variant->ctx, ROWS, 3, &layout));
  kry_mat matrix = make_matrix(variant, layout, layout, A.entries);
  kry_layout_destroy(layout);
  expect_close(variant, apply(variant, matrix, "pbjacobi", "", dense_apply(blocks, 1, z)), z);
}

// For a diagonal matrix without scaling, 1 - lambda p(lambda) is Chebyshev's polynomial on the bounds.
static void the_polynomial_is_chebyshevs(const Variant *variant) {
  Dense A = dense_zeros(ROWS, ROWS);
  Number *ones = make_numbers(ROWS), *expected = make_numbers(ROWS);
  for (int i = 0; i < ROWS; i++) {
    double lambda = 1 + i / 4.0, t = (9 - 2 * lambda) / 7, t0 = 9.0 / 7;
    *at(A, i, i) = lambda;
    ones[i] = 1;
    expected[i] = (1 - (4 * t * t * t - 3 * t) / (4 * t0 * t0 * t0 - 3 * t0)) / lambda;
  }
  const char *options = "-pc_poly_degree 2 -poly_pc_type none -poly_ksp_chebyshev_eigenvalues 1,8";
  expect_close(variant, apply(variant, make_sparse(variant, A), "poly", options, ones), expected);
}

static int64_t iterations_to_solve(const Variant *variant, System system, const Number *solution) {
  kry_solve_result result = solve(variant, system);
  assert_true(result.reason > 0);
  expect_vector(variant, system.x, solution, 2000 * variant->epsilon);
  return result.iterations;
}

static void a_transpose_that_is_made_in_a_loop_is_refreshed(const Variant *variant) {
  kry_context ctx = variant->ctx;
  Random random = {8};
  Dense dense = dense_dominant(variant, &random, ROWS, false);
  Number *r = random_numbers(&random, variant, ROWS), *eighth = make_numbers(ROWS);
  for (int i = 0; i < ROWS; i++) eighth[i] = r[i] / 8;
  kry_mat A = make_sparse(variant, dense);
  kry_vec v = make_vector(variant, kry_mat_row_layout(A), 1, r), z = make_vector(variant, kry_vec_layout(v), 1, NULL);
  kry_pc pc = NULL;
  OK(kry_pc_create(ctx, "lu", A, &pc));
  OK(kry_loop_begin(ctx, 3));
  OK(kry_mat_scale(ctx, kry_real(2), A));
  OK(kry_pc_refresh(ctx, pc));
  OK(kry_pc_apply_transpose(ctx, pc, v, z));
  OK(kry_loop_end(ctx));
  kry_pc_destroy(pc);
  expect_vector(variant, z, dense_solve(dense_transpose(dense, false), eighth), 1e-12);
}

// After new values, each must do what a new one does, for A and for its transpose.
static void preconditioners_follow_new_values(const Variant *variant) {
  Random random = {5};
  Number *solution = random_numbers(&random, variant, ROWS), *r = random_numbers(&random, variant, ROWS),
         *shifts = make_numbers(ROWS);
  Dense before = dense_dominant(variant, &random, ROWS, false), after = dense_copy(before);
  for (int i = 0; i < ROWS; i++) *at(after, i, i) += shifts[i] = i % 3 * 4;
  for (int k = 0; k < LENGTH(types); k++) {
    System system = make_system_with(variant, before, solution, "-ksp_type fgmres -pc_type %s", types[k]);
    kry_layout layout = kry_mat_row_layout(system.A);
    kry_vec v = make_vector(variant, layout, 1, r), w = make_vector(variant, layout, 1, r);
    kry_pc pc = NULL;
    iterations_to_solve(variant, system, solution);
    OK(kry_pc_create(variant->ctx, types[k], system.A, &pc));
    OK(kry_pc_set_up_transpose(variant->ctx, pc));
    OK(kry_mat_add_diagonal(variant->ctx, make_vector(variant, layout, 1, shifts), system.A));
    begin_if(variant, k % 2);
    OK(kry_pc_refresh(variant->ctx, pc));
    OK(kry_pc_apply(variant->ctx, pc, v, v));
    OK(kry_pc_apply_transpose(variant->ctx, pc, w, w));
    end_if(variant, k % 2);
    kry_pc_destroy(pc);
    expect_close(variant, gather_vector(variant, v), apply(variant, make_sparse(variant, after), types[k], "", r));
    expect_close(variant, gather_vector(variant, w),
                 apply(variant, make_sparse(variant, dense_transpose(after, false)), types[k], "", r));
    system.b = make_vector(variant, layout, 1, dense_apply(after, 1, solution));
    iterations_to_solve(variant, system, solution);
  }
}

static void a_preconditioner_is_kept_on_request(const Variant *variant) {
  Random random = {6};
  Number *solution = random_numbers(&random, variant, ROWS);
  Dense dense = dense_dominant(variant, &random, ROWS, false);
  System system = make_system_with(variant, dense, solution, "-pc_type lu -ksp_reuse_preconditioner");
  assert_int_equal(iterations_to_solve(variant, system, solution), 1);
  OK(kry_mat_shift(variant->ctx, kry_real(3), system.A));
  OK(kry_vec_axpy(variant->ctx, kry_real(3), system.x, system.b));
  assert_true(iterations_to_solve(variant, system, solution) > 3);
  OK(kry_solver_refresh(variant->ctx, system.solver));
  assert_int_equal(iterations_to_solve(variant, system, solution), 1);

  // From another matrix, and then with a new pattern.
  OK(kry_solver_set_reuse_pc(system.solver, false));
  OK(kry_solver_set_matrices(system.solver, system.A, make_sparse(variant, dense)));
  assert_true(iterations_to_solve(variant, system, solution) > 3);
  OK(kry_solver_set_matrices(system.solver, system.A, NULL));
  OK(kry_solver_set_up(system.solver));
  Dense corner = dense_zeros(ROWS, ROWS);
  *at(corner, 0, ROWS / 2) = 1;
  OK(kry_mat_axpy(variant->ctx, kry_real(1), make_sparse(variant, corner), system.A));
  OK(kry_mat_mult(variant->ctx, system.A, system.x, system.b));
  assert_int_equal(iterations_to_solve(variant, system, solution), 1);
}

// The last rank alone has the fault.
static void a_failure_is_every_ranks_and_names_the_row(const Variant *variant) {
  const char *const direct[] = {"jacobi", "pbjacobi", "sor", "ilu", "lu", "poly", "ksp"};
  Dense A = dense_zeros(ROWS, ROWS);
  for (int i = 0; i < ROWS - 1; i++) *at(A, i, i) = 1;
  kry_mat singular = make_sparse(variant, A);
  kry_pc pc = NULL;
  for (int k = 0; k < LENGTH(direct); k++) {
    const char *prefix = prefix_for(variant, "-ksp_pc_type jacobi -poly_pc_type jacobi");
    REFUSED(KRY_ERR_PRECONDITIONER, "row 23", kry_pc_create_prefixed(variant->ctx, prefix, direct[k], singular, &pc));
  }
  REFUSED(KRY_ERR_PRECONDITIONER, "in the subdomain of rank", kry_pc_create(variant->ctx, "bjacobi", singular, &pc));
  REFUSED(KRY_ERR_PRECONDITIONER, "ilu: the pivot is zero", kry_pc_create(variant->ctx, "asm", singular, &pc));
  REFUSED(KRY_ERR_ARGUMENT, "pc_sor_omega",
          kry_pc_create_prefixed(variant->ctx, prefix_for(variant, "-pc_sor_omega 2"), "sor", singular, &pc));
  assert_null(pc);
  const Number *z = apply(variant, singular, "ilu", "-pc_factor_shift_type nonzero -pc_factor_shift_amount 0.25",
                          (Number[ROWS]){[ROWS - 1] = 1});
  assert_true(z[ROWS - 1] == 4);
}

static void zero_diagonals_and_negative_pivots(const Variant *variant) {
  const char *const factors[] = {"ilu", "lu"};
  for (int k = 0; k < LENGTH(factors); k++) {
    System saddle = make_system_with(variant, (Dense){2, 2, (Number[]){2, 1, 1, 0}}, (Number[]){1, 2},
                                     "-ksp_type preonly -pc_type %s", factors[k]);
    iterations_to_solve(variant, saddle, (Number[]){1, 2});
  }
  System swapped = make_system_with(variant, (Dense){2, 2, (Number[]){0, 8, 0.25, 0}}, (Number[]){1, 2},
                                    "-ksp_type preonly -pc_type lu");
  iterations_to_solve(variant, swapped, (Number[]){1, 2});

  // Kershaw's matrix is definite, and its incomplete factor is not.
  Dense kershaw = {4, 4, (Number[]){3, -2, 0, 2, -2, 3, -2, 0, 0, -2, 3, -2, 2, 0, -2, 3}};
  const Number solution[] = {1, 2, 3, 4};
  System unshifted =
      make_system_with(variant, kershaw, solution, "-ksp_type cg -pc_type icc -pc_factor_shift_type none");
  assert_int_equal(solve(variant, unshifted).reason, KRY_DIVERGED_INDEFINITE_PC);
  iterations_to_solve(variant, make_system_with(variant, kershaw, solution, "-ksp_type cg -pc_type icc"), solution);
}

static void subdomains_may_iterate(const Variant *variant) {
  Random random = {7};
  Number *solution = random_numbers(&random, variant, ROWS);
  System system =
      make_system_with(variant, dense_dominant(variant, &random, ROWS, false), solution,
                       "-ksp_type fgmres -pc_type asm -sub_ksp_type gmres -sub_pc_type jacobi -sub_ksp_rtol 1e-3");
  if (variant->fuses || variant->ranks == 1)
    assert_true(iterations_to_solve(variant, system, solution) < 12);
  else
    REFUSED(KRY_ERR_UNSUPPORTED, "-kry_fuse off", kry_solver_set_up(system.solver));
}

const Test preconditioner_tests[] = {TEST(factors_match_their_definition, 0),
                                     TEST(schwarz_matches_its_definition, DOUBLES),
                                     TEST(sor_sweeps_by_colours, ONE_RANK),
                                     TEST(point_blocks_are_inverted_with_pivoting, FUSED_ONLY),
                                     TEST(the_polynomial_is_chebyshevs, F64_ONLY),
                                     TEST(a_transpose_that_is_made_in_a_loop_is_refreshed, ONCE | ONE_RANK),
                                     TEST(preconditioners_follow_new_values, DOUBLES | FUSED_ONLY),
                                     TEST(a_preconditioner_is_kept_on_request, F64_ONLY | FUSED_ONLY | ONE_RANK),
                                     TEST(a_failure_is_every_ranks_and_names_the_row, F64_ONLY),
                                     TEST(zero_diagonals_and_negative_pivots, F64_ONLY | ONE_RANK | FUSED_ONLY),
                                     TEST(subdomains_may_iterate, F64_ONLY),
                                     {0}};
