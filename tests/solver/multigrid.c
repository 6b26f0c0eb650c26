// Multigrid beside its definition, and on matrices that do not suit it.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/solver/systems.h"

enum { SIDE = 10, ROWS = SIDE * SIDE };

// A grid with random weights, which turn the phase if they are complex. Without `held` it is singular.
static Dense dense_grid(const Variant *variant, Random *random, double held) {
  Dense A = dense_zeros(ROWS, ROWS);
  for (int i = 0; i < ROWS; i++) {
    *at(A, i, i) += held;
    for (int j = i + 1; j < ROWS; j++) {
      if (j != i + SIDE && (j != i + 1 || j % SIDE == 0)) continue;
      Number weight = 2 + random_number(random, variant) / 2;
      *at(A, i, j) = -weight;
      *at(A, j, i) = -conj(weight);
      *at(A, i, i) += held > 0 ? 2.75 : creal(weight);
      *at(A, j, j) += held > 0 ? 2.75 : creal(weight);
    }
  }
  return A;
}

typedef struct {
  const char *options;
  bool is_l1;
  int steps, coarse_visits;
} Cycle;

typedef struct {
  Dense A, P, R;
  double greatest; // eigenvalue of D^-1 A, as estimated
} DenseLevel;

static double estimate_greatest(const Variant *variant, kry_mat A) {
  kry_pc jacobi = NULL;
  double extremes[2];
  kry_scalar scalar = make_dense(variant, KRY_F64, 2, 1, (Number[2]){0});
  OK(kry_pc_create(variant->ctx, "jacobi", A, &jacobi));
  OK(kry_pc_estimate_spectrum(variant->ctx, jacobi, A, 10, scalar));
  kry_pc_destroy(jacobi);
  OK(kry_scalar_get_values(variant->ctx, scalar, extremes));
  return extremes[1];
}

// The aggregates and the estimate are the library's, and have tests of their own.
static void coarsen(const Variant *variant, DenseLevel *level) {
  kry_mat A = make_sparse(variant, level->A), tentative = NULL, filtered = NULL;
  OK(kry_mat_aggregate(variant->ctx, A, &(kry_aggregation){0}, &tentative, &filtered));
  assert_null(filtered);
  level->greatest = estimate_greatest(variant, A);
  level->P = dense_of(variant, keep_matrix(tentative));
  Dense AT = dense_product(level->A, level->P);
  for (int i = 0; i < AT.rows; i++)
    for (int j = 0; j < AT.columns; j++)
      *at(level->P, i, j) -= 1.4 / level->greatest * *at(AT, i, j) / *at(level->A, i, i);
  level->R = dense_transpose(level->P, true);
  level[1].A = dense_product(level->R, dense_product(level->A, level->P));
}

static Number *residual(Dense A, const Number *b, const Number *x) {
  Number *r = dense_apply(A, 1, x);
  for (int i = 0; i < A.rows; i++) r[i] = b[i] - r[i];
  return r;
}

// Chebyshev's polynomial of the fourth kind, as one step of Jacobi's for each of its roots.
static void smooth(const DenseLevel *level, Cycle cycle, const Number *b, Number *x) {
  Dense A = level->A;
  for (int step = 1; step <= cycle.steps; step++) {
    double root = 1.1 * level->greatest * pow(sin(M_PI * step / (2 * cycle.steps + 1)), 2);
    const Number *r = residual(A, b, x);
    for (int i = 0; i < A.rows; i++) {
      double sum = 0;
      for (int j = 0; j < A.rows; j++) sum += cabs(*at(A, i, j));
      x[i] += r[i] / (cycle.is_l1 ? sum : root * *at(A, i, i));
    }
  }
}

static Number *run_cycle(const DenseLevel *level, Cycle cycle, const Number *b) {
  if (!level->P.entries) return dense_solve(level->A, b);
  Number *x = make_numbers(level->A.rows);
  smooth(level, cycle, b, x);
  for (int visit = 0; visit < cycle.coarse_visits; visit++) {
    const Number *coarse_b = dense_apply(level->R, 1, residual(level->A, b, x));
    const Number *correction = dense_apply(level->P, 1, run_cycle(level + 1, cycle, coarse_b));
    for (int i = 0; i < level->A.rows; i++) x[i] += correction[i];
  }
  smooth(level, cycle, b, x);
  return x;
}

static kry_vec apply(const Variant *variant, kry_mat A, const char *options, const Number *r) {
  note_for_failure("%s", options);
  kry_pc pc = NULL;
  kry_vec v = make_vector(variant, kry_mat_row_layout(A), 1, r);
  OK(kry_pc_create_prefixed(variant->ctx, prefix_for(variant, options), "amg", A, &pc));
  OK(kry_pc_apply(variant->ctx, pc, v, v));
  kry_pc_destroy(pc);
  return v;
}

static void cycles_match_their_definition(const Variant *variant) {
  const Cycle cycles[] = {{"", false, 2, 1},
                          {"-pc_mg_cycle_type w -mg_levels_ksp_max_it 3", false, 3, 2},
                          {"-mg_levels_ksp_type richardson -mg_levels_ksp_max_it 1", true, 1, 1},
                          {"-pc_precision single", false, 2, 1}};
  Random random = {1};
  DenseLevel levels[3] = {{dense_grid(variant, &random, 0.125)}};
  // The reference divides a coarse level among the ranks in another way.
  int count = variant->ranks == 1 ? 3 : 2;
  for (int k = 0; k < count - 1; k++) coarsen(variant, levels + k);
  const Number *r = random_numbers(&random, variant, ROWS);
  kry_mat A = make_sparse(variant, levels[0].A);
  for (int k = 0; k < LENGTH(cycles); k++) {
    char options[200];
    snprintf(options, sizeof options, "%s -pc_mg_levels %d -pc_gamg_coarse_eq_limit 1 -pc_gamg_threshold 0",
             cycles[k].options, count);
    // In single precision the estimate starts from another random vector.
    double tolerance = k == LENGTH(cycles) - 1 ? 0.01 : 200 * variant->epsilon;
    expect_vector(variant, apply(variant, A, options, r), run_cycle(levels, cycles[k], r), tolerance);
  }
}

// Scaling both sides keeps the strengths on the first level, and so its aggregates.
static void new_values_redo_only_numbers(const Variant *variant) {
  static const char options[] = "-pc_mg_levels 2 -pc_gamg_coarse_eq_limit 1 -pc_gamg_relative_threshold 0.7";
  kry_context ctx = variant->ctx;
  Random random = {2};
  kry_mat A = make_sparse(variant, dense_grid(variant, &random, 0.125));
  Number *r = random_numbers(&random, variant, ROWS), *factors = make_numbers(ROWS);
  for (int i = 0; i < ROWS; i++) factors[i] = 1 + random_below(&random, 2);
  kry_vec d = make_vector(variant, kry_mat_row_layout(A), 1, factors);
  kry_pc pc = NULL;
  OK(kry_pc_create_prefixed(ctx, prefix_for(variant, options), "gamg", A, &pc));
  for (int round = 0; round < 2; round++) {
    kry_vec v = make_vector(variant, kry_mat_row_layout(A), 1, r);
    begin_if(variant, round == 1);
    OK(kry_mat_diagonal_scale(ctx, d, d, A));
    OK(kry_pc_refresh(ctx, pc));
    OK(kry_pc_apply(ctx, pc, v, v));
    end_if(variant, round == 1);
    expect_vector(variant, v, gather_vector(variant, apply(variant, A, options, r)), 200 * variant->epsilon);
  }
  kry_pc_destroy(pc);
}

static int64_t iterations_for(const Variant *variant, kry_mat A, unsigned order, const char *options) {
  kry_layout layout = kry_mat_row_layout(A);
  System system = {make_solver_with(variant, A, "-pc_type gamg -ksp_rtol 1e-8 -pc_gamg_coarse_eq_limit 30 %s", options),
                   make_vector(variant, layout, 1, NULL), make_vector(variant, layout, 1, NULL)};
  OK(kry_solver_set_order(system.solver, order));
  OK(kry_vec_set(variant->ctx, kry_real(1), system.b));
  kry_solve_result result = solve(variant, system);
  assert_int_equal(result.reason, KRY_CONVERGED_RTOL);
  return result.iterations;
}

static void galleries_take_few_iterations(const Variant *variant) {
  kry_mat poisson = make_gallery(variant, "poisson7", 24), elasticity = make_gallery(variant, "elasticity", 9);
  assert_int_in_range(iterations_for(variant, poisson, 0, ""), 1, 12);
  assert_int_in_range(iterations_for(variant, poisson, 0, "-pc_precision single -pc_gamg_process_eq_limit 30"), 1, 12);
  assert_int_in_range(iterations_for(variant, make_gallery(variant, "anisotropic", 16), 0, ""), 1, 14);
  int64_t with_modes = iterations_for(variant, elasticity, 0, "");
  assert_int_in_range(with_modes, 1, 16);
  assert_int_in_range(iterations_for(variant, elasticity, KRY_ORDER_RCM, ""), 1, with_modes + 2);
  OK(kry_mat_set_near_null_space(variant->ctx, NULL, elasticity));
  assert_int_in_range(iterations_for(variant, elasticity, 0, ""), with_modes + 3, 60);
}

static void expect_solved(const Variant *variant, Dense A, const char *method, int most_iterations) {
  const Number *solution = random_numbers(&(Random){3}, variant, A.rows);
  System system = make_system_with(variant, A, solution,
                                   "-ksp_type %s -pc_type gamg -pc_gamg_coarse_eq_limit 4 -ksp_rtol 1e-10", method);
  kry_solve_result result = solve(variant, system);
  assert_true(result.reason > 0);
  assert_int_in_range(result.iterations, 1, most_iterations);
  const Number *b = dense_apply(A, 1, solution), *r = residual(A, b, gather_vector(variant, system.x));
  for (int i = 0; i < A.rows; i++) assert_true(cabs(r[i]) <= 1e-10 * result.rhs_norm);
}

static void odd_matrices_are_solved(const Variant *variant) {
  enum { HUB_ROWS = 300 };
  Random random = {4};
  Dense diagonal = dense_zeros(ROWS, ROWS), negative = dense_grid(variant, &random, 0.125);
  Dense drifting = dense_copy(negative), arrow = dense_zeros(HUB_ROWS, HUB_ROWS);
  for (int i = 0; i < ROWS; i++) *at(diagonal, i, i) = 1 + i;
  for (int k = 0; k < ROWS * ROWS; k++) negative.entries[k] *= -1;
  for (int i = 1; i < ROWS; i++) *at(drifting, i - 1, i) /= 2;
  for (int i = 0; i < HUB_ROWS; i++) {
    *at(arrow, 0, i) = *at(arrow, i, 0) = -1;
    *at(arrow, i, i) = i ? 2 : HUB_ROWS;
  }
  expect_solved(variant, diagonal, "cg", 1);
  expect_solved(variant, negative, "gmres", 14);
  expect_solved(variant, drifting, "gmres", 14);
  expect_solved(variant, arrow, "cg", 3);
  expect_solved(variant, dense_grid(variant, &random, 0), "cg", 16);
}

static void scales_and_islands_do_no_harm(const Variant *variant) {
  Dense identities = dense_grid(variant, &(Random){6}, 0.125), penalties = dense_copy(identities),
        island = dense_zeros(ROWS + 2, ROWS + 2);
  for (int i = 0; i < ROWS; i++) {
    for (int j = 0; j < ROWS; j++) {
      *at(island, i + 2, j + 2) = *at(identities, i, j);
      *at(identities, i, j) = i < SIDE || j < SIDE ? i == j : 1e32 * *at(identities, i, j);
    }
    if (i < SIDE) *at(penalties, i, i) = 1e8;
  }
  // Its rows sum to zero only up to rounding.
  *at(island, 0, 0) = *at(island, 1, 1) = 0.3;
  *at(island, 0, 1) = *at(island, 1, 0) = -(0.1 + 0.2);
  expect_solved(variant, identities, "cg", 12);
  expect_solved(variant, island, "cg", 12);

  kry_mat T = NULL, F = NULL;
  OK(kry_mat_aggregate(variant->ctx, make_sparse(variant, penalties), &(kry_aggregation){0}, &T, &F));
  keep_matrix(F);
  assert_int_equal(info_of(keep_matrix(T)).entries, ROWS - SIDE);
}

// Here some subdomains have one level, and others several.
static void subdomains_may_differ_in_a_recording(const Variant *variant) {
  Random random = {7};
  Dense grid = dense_grid(variant, &random, 0.125);
  const Number *solution = random_numbers(&random, variant, ROWS);
  for (int limit = 4; limit < ROWS; limit *= 3) {
    System system = make_system_with(variant, grid, solution,
                                     "-pc_type bjacobi -sub_pc_type gamg -sub_pc_gamg_coarse_eq_limit %d", limit);
    OK(kry_solver_set_up(system.solver));
    begin_if(variant, true);
    OK(kry_solve(variant->ctx, system.solver, system.b, system.x, NULL));
    end_if(variant, true);
    expect_vector(variant, system.x, solution, 1e-10);
  }
}

static void bad_matrices_and_options_are_refused(const Variant *variant) {
  kry_pc pc = NULL;
  Dense dense = dense_grid(variant, &(Random){5}, 1);
  const char *small = prefix_for(variant, "-pc_gamg_coarse_eq_limit 4");
  *at(dense, ROWS - 1, ROWS - 2) = NAN;
  REFUSED(KRY_ERR_PRECONDITIONER, "eigenvalue on level 0",
          kry_pc_create_prefixed(variant->ctx, small, "gamg", make_sparse(variant, dense), &pc));
  *at(dense, ROWS - 1, ROWS - 1) = 0;
  kry_mat A = make_sparse(variant, dense);
  REFUSED(KRY_ERR_PRECONDITIONER, "row 99", kry_pc_create(variant->ctx, "gamg", A, &pc));
  REFUSED(KRY_ERR_ARGUMENT, "pc_mg_cycle_type",
          kry_pc_create_prefixed(variant->ctx, prefix_for(variant, "-pc_mg_cycle_type f"), "gamg", A, &pc));
  REFUSED(KRY_ERR_ARGUMENT, "pc_mg_levels",
          kry_pc_create_prefixed(variant->ctx, prefix_for(variant, "-pc_mg_levels 0"), "gamg", A, &pc));
  assert_null(pc);
}

static void multigrid_is_the_default_for_large_definite_matrices(const Variant *variant) {
  kry_mat A = make_gallery(variant, "poisson7", 47);
  const char *name = NULL;
  kry_pc pc = NULL;
  OK(kry_pc_select(variant->ctx, NULL, make_gallery(variant, "poisson7", 46), &name));
  assert_string_equal(name, "jacobi");
  OK(kry_pc_select(variant->ctx, NULL, A, &name));
  assert_string_equal(name, "gamg");

  // The diagonal stays positive.
  kry_vec diagonal = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  OK(kry_mat_get_diagonal(variant->ctx, A, diagonal));
  OK(kry_vec_scale(variant->ctx, kry_real(-0.5), diagonal));
  OK(kry_mat_add_diagonal(variant->ctx, diagonal, A));
  OK(kry_pc_create(variant->ctx, NULL, A, &pc));
  assert_string_equal(kry_pc_type(pc), "jacobi");
  assert_string_equal(kry_pc_fallback_reason(pc), "gamg: the matrix is not definite");
  kry_pc_destroy(pc);
}

const Test multigrid_tests[] = {TEST(cycles_match_their_definition, 0),
                                TEST(new_values_redo_only_numbers, DOUBLES),
                                TEST(galleries_take_few_iterations, F64_ONLY | FUSED_ONLY),
                                TEST(odd_matrices_are_solved, F64_ONLY | FUSED_ONLY),
                                TEST(scales_and_islands_do_no_harm, F64_ONLY | FUSED_ONLY),
                                TEST(subdomains_may_differ_in_a_recording, F64_ONLY | FUSED_ONLY | SEVERAL_RANKS),
                                TEST(bad_matrices_and_options_are_refused, F64_ONLY | FUSED_ONLY),
                                TEST(multigrid_is_the_default_for_large_definite_matrices, F64_ONLY | FUSED_ONLY),
                                {0}};
