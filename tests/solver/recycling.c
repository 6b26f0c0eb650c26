// The space that gcrodr and bgcrodr keep.
#include <math.h>

#include "tests/solver/systems.h"

enum { ROWS = 60, OUTLIERS = 3 };

// Bidiagonal, with a few eigenvalues near zero that every restart of GMRES must find again.
static Dense with_outliers(const Variant *variant, double shift) {
  Dense A = dense_zeros(ROWS, ROWS);
  for (int i = 0; i < ROWS; i++) {
    *at(A, i, i) = (i < OUTLIERS ? (i + 1) / 128.0 : 1 + i / 64.0) * (1 + shift);
    if (i >= OUTLIERS) *at(A, i, i - 1) = variant->is_complex ? 0.125 * I : 0.125;
  }
  return A;
}

static int64_t iterations_for(const Variant *variant, kry_solver solver, Dense A, int columns, Random *random) {
  double rtol = variant->epsilon < 1e-10 ? 1e-9 : 1e-4;
  OK(kry_solver_set_tolerances(solver, rtol, 0, 2000));
  const kry_solve_result *results =
      solve_columns(variant, solver, A, dense_uniform(variant, random, ROWS, columns), rtol, NULL);
  assert_true(results->reason > 0 && results[columns - 1].reason > 0);
  return results->iterations;
}

static void the_space_carries_over(const Variant *variant) {
  const char *const options[] = {"gcrodr -ksp_recycle 4", "hpddm -ksp_hpddm_type bgcrodr -ksp_hpddm_recycle 4"};
  for (int k = 0; k < LENGTH(options); k++) {
    Random random = {1};
    Dense A = with_outliers(variant, 0), changed = with_outliers(variant, 0.125);
    kry_solver solver = make_solver_with(variant, make_sparse(variant, A),
                                         "-pc_type none -ksp_gmres_restart 12 -ksp_type %s", options[k]);
    assert_string_equal(kry_solver_type(solver), k == 0 ? "gcrodr" : "bgcrodr");
    int64_t first = iterations_for(variant, solver, A, 1, &random), fewer = first * 6 / 10;
    assert_int_in_range(iterations_for(variant, solver, A, 1, &random), 1, fewer);
    OK(kry_solver_set_matrices(solver, make_sparse(variant, changed), NULL));
    assert_int_in_range(iterations_for(variant, solver, changed, 3, &random), 1, fewer);
    assert_int_in_range(iterations_for(variant, solver, changed, 3, &random), 1, fewer);
    OK(kry_solver_forget_recycled(solver));
    assert_true(iterations_for(variant, solver, changed, 1, &random) > fewer);
  }
}

static void the_scale_of_the_matrix_does_not_matter(const Variant *variant) {
  int64_t counts[3];
  for (int k = 0; k < LENGTH(counts); k++) {
    Dense A = with_outliers(variant, 0);
    for (int entry = 0; entry < ROWS * ROWS; entry++) A.entries[entry] *= ldexp(1, 100 * (k - 1));
    kry_solver solver =
        make_solver_with(variant, make_sparse(variant, A), "-ksp_type gcrodr -pc_type none -ksp_gmres_restart 12");
    counts[k] = iterations_for(variant, solver, A, 1, &(Random){2});
    assert_int_in_range(counts[k], counts[0] - 1, counts[0] + 1);
  }
}

static void a_recorded_solve_keeps_its_space(const Variant *variant) {
  kry_context ctx = variant->ctx;
  Random random = {3};
  System system = make_system_with(variant, with_outliers(variant, 0), random_numbers(&random, variant, ROWS),
                                   "-ksp_type gcrodr -pc_type none -ksp_gmres_restart 12 -ksp_rtol 1e-9");
  kry_graph graph = NULL;
  kry_solve_handle handle = NULL;
  kry_solve_result results[2];
  OK(kry_graph_begin(ctx));
  OK(kry_solve(ctx, system.solver, system.b, system.x, &handle));
  OK(kry_graph_end(ctx, &graph));
  for (int k = 0; k < 2; k++) {
    OK(kry_graph_launch(ctx, graph));
    OK(kry_solve_get_column(handle, 0, &results[k]));
  }
  kry_solve_destroy(handle);
  kry_graph_destroy(graph);
  assert_true(results[1].reason > 0 && results[1].iterations < 0.6 * (double)results[0].iterations);

  OK(kry_solver_set_recycle(system.solver, 12));
  REFUSED(KRY_ERR_ARGUMENT, "above what it recycles", kry_solve(ctx, system.solver, system.b, system.x, NULL));
}

static void a_matrix_that_is_not_finite_spoils_one_solve(const Variant *variant) {
  Random random = {4};
  Dense A = with_outliers(variant, 0), broken = dense_copy(A);
  *at(broken, 5, 5) = NAN;
  kry_mat sound = make_sparse(variant, A);
  kry_solver solver = make_solver_with(variant, sound, "-ksp_type gcrodr -pc_type none -ksp_gmres_restart 12");
  int64_t first = iterations_for(variant, solver, A, 1, &random);
  OK(kry_solver_set_matrices(solver, make_sparse(variant, broken), NULL));
  assert_true(solve_columns(variant, solver, A, dense_uniform(variant, &random, ROWS, 1), 0, NULL)->reason < 0);
  OK(kry_solver_set_matrices(solver, sound, NULL));
  iterations_for(variant, solver, A, 1, &random);
  assert_true(iterations_for(variant, solver, A, 1, &random) < first * 6 / 10);
}

static void an_inaccurate_cycle_does_not_spoil_the_rest(const Variant *variant) {
  kry_mat A = NULL;
  OK(kry_mat_load(variant->ctx, data_path("matrices", "watt_2.mtx.gz"), variant->type, &A));
  kry_layout layout = kry_mat_row_layout(keep_matrix(A));
  kry_vec b = make_vector(variant, layout, 1, NULL), x = make_vector(variant, layout, 1, NULL);
  OK(kry_vec_set(variant->ctx, kry_real(1), b));
  kry_solve_result result = solve_and_wait(variant, make_solver(variant, A, "gcrodr", "ilu", 1e-5), b, x);
  assert_true(result.reason > 0 && result.iterations < 300);
}

const Test recycling_tests[] = {TEST(an_inaccurate_cycle_does_not_spoil_the_rest, F64_ONLY | FUSED_ONLY | ONE_RANK),
                                TEST(the_space_carries_over, FUSED_ONLY),
                                TEST(the_scale_of_the_matrix_does_not_matter, F64_ONLY | FUSED_ONLY),
                                TEST(a_recorded_solve_keeps_its_space, F64_ONLY),
                                TEST(a_matrix_that_is_not_finite_spoils_one_solve, F64_ONLY | FUSED_ONLY),
                                {0}};
