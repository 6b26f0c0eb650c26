// A solver that has been through changes does what a new one would.
#include "tests/solver/systems.h"
#include "tests/support/tasks.h"

enum { ROWS = 30 };

static System make_ring(const Variant *variant, const char *options) {
  Random random = {5};
  return make_system_with(variant, dense_ring(ROWS, 3), random_numbers(&random, variant, ROWS), "%s", options);
}

static void expect_the_iterations_of(const Variant *variant, const char *options, System system) {
  kry_solve_result found = solve(variant, system);
  system.solver = make_solver_with(variant, system.A, "%s", options);
  assert_true(found.reason > 0);
  assert_int_equal(found.iterations, solve(variant, system).iterations);
}

// Without Jacobi the spectrum is three times as large.
static void graphs_and_solves_have_their_own_bounds(const Variant *variant) {
  kry_context ctx = variant->ctx;
  for (int reuses = 0; reuses < 2; reuses++) {
    System system = make_ring(variant, "-ksp_type chebyshev -pc_type jacobi -ksp_rtol 1e-8");
    kry_graph graph = NULL;
    kry_solve_handle recorded = NULL;
    kry_solve_result result;
    OK(kry_solver_set_reuse_pc(system.solver, reuses));
    int64_t with_jacobi = solve(variant, system).iterations;
    OK(kry_graph_begin(ctx));
    OK(kry_solve(ctx, system.solver, system.b, system.x, &recorded));
    OK(kry_graph_end(ctx, &graph));
    OK(kry_solver_set_pc_type(system.solver, "none"));
    assert_true(solve(variant, system).reason > 0);
    OK(kry_graph_launch(ctx, graph));
    kry_graph_destroy(graph);
    OK(kry_solve_wait(recorded, &result));
    assert_int_equal(result.iterations, with_jacobi);
    expect_the_iterations_of(variant, "-ksp_type chebyshev -pc_type none -ksp_rtol 1e-8", system);
  }
}

static void bounds_follow_a_preconditioner_that_catches_up(const Variant *variant) {
  static const char options[] = "-ksp_type chebyshev -pc_type jacobi -ksp_rtol 1e-8 -ksp_reuse_preconditioner";
  System system = make_ring(variant, options);
  OK(kry_solver_set_up(system.solver));
  OK(kry_mat_scale(variant->ctx, kry_real(0.125), system.A));
  assert_true(solve(variant, system).reason > 0);
  OK(kry_solver_refresh(variant->ctx, system.solver));
  expect_the_iterations_of(variant, options, system);
}

// Reused Jacobi sees an eighth of the spectrum until it is refreshed.
static void bounds_stay_with_their_preconditioner(const Variant *variant) {
  static const char options[] = "-ksp_type chebyshev -pc_type jacobi -ksp_rtol 1e-8 -ksp_reuse_preconditioner";
  kry_context ctx = variant->ctx;
  for (int is_recorded = 0; is_recorded < 2; is_recorded++) {
    System system = make_ring(variant, options);
    kry_graph refreshing = NULL;
    OK(kry_solver_set_up(system.solver));
    OK(kry_mat_scale(ctx, kry_real(0.125), system.A));
    OK(kry_graph_begin(ctx));
    OK(kry_solver_refresh(ctx, system.solver));
    OK(kry_graph_end(ctx, &refreshing));
    OK(kry_solver_set_from_options(system.solver));
    assert_true(solve(variant, system).reason > 0);
    OK(kry_solver_set_type(system.solver, "cg"));
    OK(is_recorded ? kry_graph_launch(ctx, refreshing) : kry_solver_refresh(ctx, system.solver));
    OK(kry_solver_set_type(system.solver, "chebyshev"));
    kry_graph_destroy(refreshing);
    expect_the_iterations_of(variant, options, system);
  }
}

static void recorded_bounds_come_from_an_up_to_date_copy(const Variant *variant) {
  System system =
      make_ring(variant, "-ksp_type chebyshev -ksp_precision single -ksp_reuse_preconditioner -ksp_rtol 1e-8");
  kry_pc none = NULL;
  assert_true(solve(variant, system).reason > 0);
  OK(kry_mat_scale(variant->ctx, kry_real(10), system.A));
  OK(kry_pc_create(variant->ctx, "none", system.A, &none));
  OK(kry_solver_set_pc(system.solver, none));
  kry_pc_destroy(none);
  begin_if(variant, true);
  OK(kry_solve(variant->ctx, system.solver, system.b, system.x, NULL));
  end_if(variant, true);
  assert_true(dense_residual(variant, dense_of(variant, system.A), system) < 1.01e-8);
}

static void defaults_follow_what_they_depend_on(const Variant *variant) {
  System system = make_ring(variant, "-ksp_type lsqr");
  OK(kry_solver_set_up(system.solver));
  assert_string_equal(kry_solver_pc_type(system.solver), "none");
  OK(kry_solver_set_type(system.solver, NULL));
  OK(kry_solver_set_up(system.solver));
  assert_string_equal(kry_solver_type(system.solver), "cg");
  assert_string_equal(kry_solver_pc_type(system.solver), "jacobi");

  kry_pc iterating = NULL;
  OK(kry_pc_create_prefixed(variant->ctx, prefix_for(variant, "-ksp_ksp_max_it 3"), "ksp", system.A, &iterating));
  OK(kry_solver_set_pc(system.solver, iterating));
  kry_pc_destroy(iterating);
  assert_string_equal(kry_solver_type(system.solver), "fgmres");
  OK(kry_solver_set_pc_type(system.solver, NULL));
  assert_string_equal(kry_solver_type(system.solver), "cg");
  OK(kry_mat_scale(variant->ctx, kry_real(-1), system.A));
  OK(kry_solver_set_type(system.solver, NULL));
  assert_string_equal(kry_solver_type(system.solver), "gmres");
}

static void a_transposed_preconditioner_is_built_of_the_new_values(const Variant *variant) {
  System system = make_ring(variant, "-ksp_type gmres -pc_type ilu -mat_ordering_type rcm -ksp_rtol 1e-10");
  kry_solve_handle handle = NULL;
  kry_solve_result result;
  OK(kry_solver_set_up(system.solver));
  OK(kry_mat_zero_entries(variant->ctx, system.A));
  assert_true(solve(variant, system).reason < 0);
  OK(kry_mat_copy(variant->ctx, make_sparse(variant, dense_ring(ROWS, 4)), system.A));
  OK(kry_solve_transpose(variant->ctx, system.solver, system.b, system.x, &handle));
  OK(kry_solve_wait(handle, &result));
  assert_true(dense_residual(variant, dense_ring(ROWS, 4), system) < 1.01e-10);
}

static void every_preconditioner_recovers_from_failed_values(const Variant *variant) {
  kry_context ctx = variant->ctx;
  for (int number = 0; kry_pc_type_name(number); number++) {
    System system = make_ring(variant, "-ksp_rtol 1e-8 -pc_factor_shift_type nonzero -pc_gamg_coarse_eq_limit 5");
    note_for_failure("%s", kry_pc_type_name(number));
    OK(kry_solver_set_pc_type(system.solver, kry_pc_type_name(number)));
    assert_true(solve(variant, system).reason > 0);
    kry_access access = kry_access_vec(KRY_READ_WRITE, kry_mat_values(system.A));
    OK(kry_host_task(ctx, fail_with, "the values are lost", 0, 1, &access));
    OK(kry_solve(ctx, system.solver, system.b, system.x, NULL));
    REFUSED(KRY_ERR_CALLBACK, "lost", kry_context_synchronize(ctx));
    OK(kry_mat_copy(ctx, make_sparse(variant, dense_ring(ROWS, 4)), system.A));
    OK(kry_vec_set(ctx, kry_real(0), system.x));
    assert_true(solve(variant, system).reason > 0);
    assert_true(dense_residual(variant, dense_ring(ROWS, 4), system) < 1.01e-8);
  }
}

static void a_nested_solver_is_viewed_after_a_new_pattern(const Variant *variant) {
  System system = make_ring(variant, "-pc_type ksp -ksp_ksp_precision single -ksp_rtol 1e-8");
  OK(kry_solver_set_up(system.solver));
  OK(kry_mat_set_storage(variant->ctx, KRY_STORAGE_CSR, KRY_STORAGE_CSR, system.A));
  OK(kry_solver_view(system.solver));
  assert_true(solve(variant, system).reason > 0);
}

static void a_nested_solver_that_could_not_be_built_is_viewed(const Variant *variant) {
  System system = make_ring(variant, "-pc_type ksp -ksp_pc_type jacobi -ksp_ksp_precision single");
  OK(kry_solver_set_reuse_pc(system.solver, true));
  OK(kry_solver_set_up(system.solver));
  OK(kry_mat_set_storage(variant->ctx, KRY_STORAGE_CSR, KRY_STORAGE_CSR, system.A));
  OK(kry_mat_shift(variant->ctx, kry_real(-3), system.A));
  REFUSED(KRY_ERR_PRECONDITIONER, "jacobi", kry_solve(variant->ctx, system.solver, system.b, system.x, NULL));
  OK(kry_solver_view(system.solver));
}

const Test change_tests[] = {TEST(graphs_and_solves_have_their_own_bounds, F64_ONLY | FUSED_ONLY),
                             TEST(bounds_follow_a_preconditioner_that_catches_up, F64_ONLY | FUSED_ONLY),
                             TEST(defaults_follow_what_they_depend_on, ONCE),
                             TEST(a_transposed_preconditioner_is_built_of_the_new_values, F64_ONLY | FUSED_ONLY),
                             TEST(every_preconditioner_recovers_from_failed_values, F64_ONLY | FUSED_ONLY),
                             TEST(a_nested_solver_is_viewed_after_a_new_pattern, ONCE),
                             TEST(a_nested_solver_that_could_not_be_built_is_viewed, ONCE),
                             TEST(bounds_stay_with_their_preconditioner, F64_ONLY | FUSED_ONLY),
                             TEST(recorded_bounds_come_from_an_up_to_date_copy, F64_ONLY | FUSED_ONLY),
                             {0}};
