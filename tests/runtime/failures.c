// Failures that show after their call has returned.
#include "tests/solver/systems.h"
#include "tests/support/tasks.h"

static char fire[] = "the disk is on fire";

static void spoil(const Variant *variant, kry_vec v, bool here) {
  kry_access access = kry_access_vec(KRY_READ_WRITE, v);
  OK(kry_host_task(variant->ctx, fail_with, here ? fire : NULL, 0, 1, &access));
}

static void a_failure_marks_outputs_until_they_are_overwritten(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 2);
  kry_vec x = make_vector(variant, layout, 1, NULL), y = make_vector(variant, layout, 1, NULL);
  kry_vec fused_with_it = make_vector(variant, layout, 1, (Number[]){1, 2});
  Number values[2];
  spoil(variant, x, true);
  OK(kry_vec_copy(ctx, x, y));
  OK(kry_vec_scale(ctx, kry_real(3), fused_with_it));
  REFUSED(KRY_ERR_CALLBACK, "kry_host_task: the disk is on fire", kry_vec_get_values(ctx, y, values));
  expect_vector(variant, fused_with_it, (Number[]){3, 6}, 0);
  OK(kry_vec_copy(ctx, fused_with_it, y));
  expect_vector(variant, y, (Number[]){3, 6}, 0);
  REFUSED(KRY_ERR_CALLBACK, "on fire", kry_vec_get_values(ctx, x, values));
  REFUSED(KRY_ERR_CALLBACK, "on fire", kry_context_synchronize(ctx));
}

static kry_status expected_on(const Variant *variant) {
  return variant->rank == 0 ? KRY_ERR_CALLBACK : KRY_ERR_REMOTE;
}

static void every_rank_hears_at_the_next_reduction(const Variant *variant) {
  kry_vec x = make_vector(variant, make_layout(variant, 6), 1, NULL);
  kry_scalar norm = make_scalar(variant, KRY_F64);
  double value;
  spoil(variant, x, variant->rank == 0);
  kry_vec fused_with_it = make_vector(variant, kry_vec_layout(x), 1, (Number[6]){1});
  OK(kry_vec_norm(variant->ctx, x, norm));
  expect_vector(variant, fused_with_it, (Number[6]){1}, 0);
  REFUSED(expected_on(variant), "", kry_scalar_get_real(variant->ctx, norm, &value));
  REFUSED(expected_on(variant), "", kry_context_synchronize(variant->ctx));
}

static void a_failure_ends_an_endless_loop_on_all_ranks(const Variant *variant) {
  kry_vec x = make_vector(variant, make_layout(variant, 6), 1, NULL);
  kry_scalar norm = make_scalar(variant, KRY_F64);
  double value;
  OK(kry_loop_begin(variant->ctx, INT64_MAX));
  OK(kry_vec_norm(variant->ctx, x, norm));
  spoil(variant, x, variant->rank == 0);
  OK(kry_loop_end(variant->ctx));
  REFUSED(expected_on(variant), "", kry_scalar_get_real(variant->ctx, norm, &value));
  REFUSED(expected_on(variant), "", kry_context_synchronize(variant->ctx));
}

static void a_solver_recovers_from_a_failed_input(const Variant *variant) {
  static const char *const methods[] = {"cg", "gmres", "bcgs"};
  kry_mat A = make_gallery(variant, "poisson7", 4);
  kry_vec b = make_vector(variant, kry_mat_row_layout(A), 1, NULL),
          x = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  for (int m = 0; m < LENGTH(methods); m++) {
    kry_solver solver = make_solver(variant, A, methods[m], "jacobi", 1e-8);
    kry_solve_handle solve = NULL;
    kry_solve_result result;
    spoil(variant, b, variant->rank == 0);
    OK(kry_solve(variant->ctx, solver, b, x, &solve));
    REFUSED(expected_on(variant), "", kry_solve_wait(solve, &result));
    REFUSED(expected_on(variant), "", kry_context_synchronize(variant->ctx));
    OK(kry_vec_set(variant->ctx, kry_real(1), b));
    assert_int_equal(solve_and_wait(variant, solver, b, x).reason, KRY_CONVERGED_RTOL);
  }
}

// A recorded solve also makes the preconditioner and the folded matrix again, and so spoils them if it fails.
static void a_solver_recovers_from_a_recorded_solve_that_failed(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_mat A = make_gallery(variant, "poisson7", 8);
  kry_vec b = make_vector(variant, kry_mat_row_layout(A), 1, NULL),
          x = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  kry_solver solver = make_solver_with(variant, A, "-ksp_type cg -pc_type jacobi -ksp_fold on -ksp_rtol 1e-8");
  for (int round = 0; round < 2; round++) {
    OK(kry_vec_set(ctx, kry_real(1), b));
    assert_int_equal(solve_and_wait(variant, solver, b, x).reason, KRY_CONVERGED_RTOL);
    spoil(variant, b, true);
    begin_if(variant, true);
    OK(kry_solve(ctx, solver, b, x, NULL));
    end_if(variant, true);
    REFUSED(KRY_ERR_CALLBACK, "on fire", kry_context_synchronize(ctx));
  }
}

// The update of x sinks past the break, and its copy after the loop reads `step`, which only the loop writes.
static void a_loop_with_a_sunken_update_recovers(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 2);
  kry_vec x = make_vector(variant, layout, 1, NULL), p = make_vector(variant, layout, 1, NULL);
  kry_vec r = make_vector(variant, layout, 1, NULL);
  kry_scalar step = make_scalar(variant, KRY_F64), stop = make_scalar(variant, KRY_BOOL);
  for (int fails = 1; fails >= 0; fails--) {
    const kry_vec all[] = {x, p, r};
    for (int k = 0; k < LENGTH(all); k++) OK(kry_vec_set(ctx, kry_real(1), all[k]));
    spoil(variant, r, fails);
    OK(kry_loop_begin(ctx, 5));
    OK(kry_vec_sum(ctx, r, step));
    OK(kry_vec_axpy(ctx, step, p, x));
    OK(kry_vec_scale(ctx, step, r));
    OK(kry_scalar_less(ctx, kry_real(3), step, stop));
    OK(kry_loop_break_if(ctx, stop));
    OK(kry_vec_axpy(ctx, kry_real(1), r, p));
    OK(kry_loop_end(ctx));
    if (fails) REFUSED(KRY_ERR_CALLBACK, "on fire", kry_context_synchronize(ctx));
  }
  expect_vector(variant, x, (Number[]){15, 15}, 0); // 1 + 2 * 1 + 4 * 3
}

static void a_view_out_of_range_is_an_error(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_vec V = make_vector(variant, make_layout(variant, 5), 3, NULL);
  kry_scalar j = make_scalar(variant, KRY_INT);
  Number values[15];
  OK(kry_loop_begin(ctx, INT64_MAX));
  OK(kry_vec_norm(ctx, make_columns(variant, V, kry_int(0), kry_int(1)), make_scalar(variant, KRY_F64)));
  OK(kry_loop_index(ctx, j));
  OK(kry_vec_set(ctx, kry_real(1), make_columns(variant, V, j, kry_int(1))));
  OK(kry_loop_end(ctx));
  REFUSED(KRY_ERR_RANGE, "kry_vec_set: a view", kry_vec_get_values(ctx, V, values));
  REFUSED(KRY_ERR_RANGE, "kry_vec_set: a view", kry_context_synchronize(ctx));
}

// Rank 1 has ghosts of rank 0.
static void expect_a_product_to_fail(const Variant *variant, bool is_recorded) {
  kry_context ctx = variant->ctx;
  kry_mat A = make_gallery(variant, "poisson7", 4);
  kry_vec x = make_vector(variant, kry_mat_row_layout(A), 1, NULL),
          y = make_vector(variant, kry_vec_layout(x), 1, NULL);
  Number values[64];
  spoil(variant, x, variant->rank == 0);
  if (is_recorded) OK(kry_graph_begin(ctx));
  OK(kry_mat_mult(ctx, A, x, y));
  kry_graph graph = NULL;
  if (is_recorded) OK(kry_graph_end(ctx, &graph));
  if (is_recorded) OK(kry_graph_launch(ctx, graph));
  kry_status expected = variant->rank <= 1 ? expected_on(variant) : KRY_OK;
  REFUSED(expected, "", kry_vec_get_values(ctx, y, values));
  REFUSED(expected, "", kry_context_synchronize(ctx));

  OK(kry_vec_set(ctx, kry_real(0), x));
  OK(is_recorded ? kry_graph_launch(ctx, graph) : kry_mat_mult(ctx, A, x, y));
  kry_graph_destroy(graph);
  expect_vector(variant, y, make_numbers(LENGTH(values)), 0);
}

// Each rank takes the first row of the one before it, so the failure goes one rank further with each scatter.
static void expect_scatters_to_pass_it_on(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = NULL;
  kry_scatter shift = NULL;
  int64_t from = (variant->rank + variant->ranks - 1) % variant->ranks;
  OK(kry_layout_create_local(ctx, 1, &layout));
  OK(kry_scatter_create(ctx, layout, layout, 1, &from, NULL, &shift));
  kry_vec x = make_vector(variant, layout, 1, NULL);
  spoil(variant, x, variant->rank == 0);
  for (int reached = 1; reached < variant->ranks; reached++) {
    kry_vec y = make_vector(variant, layout, 1, NULL);
    OK(kry_scatter_apply(ctx, shift, KRY_FORWARD, KRY_INSERT, x, y));
    REFUSED(variant->rank <= reached ? expected_on(variant) : KRY_OK, "", kry_vec_get_values(ctx, y, &(double){0}));
    x = y;
  }
  REFUSED(expected_on(variant), "", kry_context_synchronize(ctx));
  kry_scatter_destroy(shift);
  kry_layout_destroy(layout);
}

static void a_failure_travels_with_the_entries(const Variant *variant) {
  for (int is_shared = 0; is_shared < 2; is_shared++) {
    Variant own = variant_with(variant, "-kry_shared_memory", is_shared ? "on" : "off");
    expect_a_product_to_fail(&own, false);
    expect_a_product_to_fail(&own, true);
    expect_scatters_to_pass_it_on(&own);
    destroy_objects();
    OK(kry_finalize(own.ctx));
  }
}

static void a_joined_childs_failure_is_the_parents(const Variant *variant) {
  kry_context child = NULL;
  OK(kry_context_fork(variant->ctx, &child));
  OK(kry_host_task(child, fail_with, fire, 0, 0, NULL));
  OK(kry_context_join(variant->ctx, child));
  REFUSED(KRY_ERR_CALLBACK, "on fire", kry_context_synchronize(variant->ctx));
}

static void a_failure_that_nobody_has_seen_comes_out_at_the_end(const Variant *variant) {
  for (int is_seen = 0; is_seen < 2; is_seen++) {
    kry_context root = init_like(variant, MPI_COMM_WORLD);
    kry_scalar s = {0};
    OK(kry_scalar_create(root, KRY_F64, &s));
    kry_access access = kry_access_scalar(KRY_WRITE, s);
    OK(kry_host_task(root, fail_with, fire, 0, 1, &access));
    if (is_seen) REFUSED(KRY_ERR_CALLBACK, "on fire", kry_scalar_get_real(root, s, &(double){0}));
    kry_scalar_destroy(s);
    REFUSED(is_seen ? KRY_OK : KRY_ERR_CALLBACK, is_seen ? "" : "on fire", kry_finalize(root));
  }
}

static kry_status fail_on_gpu_with(const kry_array *arrays, kry_stream stream, void *message) {
  return fail_with(arrays, message);
}

// In so many products the failure reaches every rank.
static void a_failed_rank_finishes_a_loop_without_reductions(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_mat A = make_gallery(variant, "poisson7", 4);
  kry_vec x = make_vector(variant, kry_mat_row_layout(A), 1, NULL);
  kry_access access = kry_access_vec(KRY_READ_WRITE, x);
  kry_task_description task = {
      .host = fail_with, .cuda = fail_on_gpu_with, .argument = variant->rank == 0 ? fire : NULL};
  OK(kry_loop_begin(ctx, MOST_RANKS));
  OK(kry_task(ctx, &task, 1, &access));
  OK(kry_mat_mult(ctx, A, x, x));
  OK(kry_loop_end(ctx));
  REFUSED(expected_on(variant), "", kry_context_synchronize(ctx));
}

const Test failure_tests[] = {TEST(a_failure_marks_outputs_until_they_are_overwritten, F64_ONLY),
                              TEST(every_rank_hears_at_the_next_reduction, F64_ONLY),
                              TEST(a_failure_ends_an_endless_loop_on_all_ranks, F64_ONLY),
                              TEST(a_solver_recovers_from_a_failed_input, F64_ONLY),
                              TEST(a_solver_recovers_from_a_recorded_solve_that_failed, F64_ONLY),
                              TEST(a_loop_with_a_sunken_update_recovers, F64_ONLY | FUSED_ONLY),
                              TEST(a_view_out_of_range_is_an_error, F64_ONLY),
                              TEST(a_failure_travels_with_the_entries, F64_ONLY | SEVERAL_RANKS),
                              TEST(a_joined_childs_failure_is_the_parents, ONCE),
                              TEST(a_failure_that_nobody_has_seen_comes_out_at_the_end, ONCE),
                              TEST(a_failed_rank_finishes_a_loop_without_reductions, F64_ONLY | SEVERAL_RANKS),
                              {0}};
