// The user's data lasts as long as tasks and graphs may use it.
#include <stdatomic.h>
#include <unistd.h>

#include "tests/solver/systems.h"
#include "tests/support/gate.h"

enum { ROWS = 6 };

typedef struct {
  atomic_int runs, destructions;
} Data;

// Slow, so that the caller is well ahead of it.
static kry_status use_data(const kry_array *arrays, void *argument) {
  Data *data = argument;
  usleep(5000);
  data->runs++;
  return data->destructions == 0 ? KRY_OK : kry_error(KRY_ERR_CALLBACK, "the data has gone");
}

static kry_status copy_using_data(kry_context ctx, void *data, kry_vec x, kry_vec y) {
  KRY_TRY(kry_host_task(ctx, use_data, data, 0, 0, NULL));
  return kry_vec_copy(ctx, x, y);
}

static void destroy_data(void *data) {
  ((Data *)data)->destructions++;
}

static kry_mat make_identity(const Variant *variant, kry_layout layout, Data *data) {
  kry_mat A = NULL;
  kry_mat_shell shell = {data, copy_using_data, .destroy = destroy_data};
  OK(kry_mat_create_shell(variant->ctx, layout, layout, variant->type, &shell, &A));
  return A;
}

static void a_shell_outlasts_its_tasks(const Variant *variant) {
  kry_layout layout = make_layout(variant, ROWS);
  kry_vec x = make_vector(variant, layout, 1, NULL), y = make_vector(variant, layout, 1, NULL);
  for (int is_recorded = 0; is_recorded < 2; is_recorded++) {
    Data of_matrix = {0}, of_pc = {0};
    kry_mat A = make_identity(variant, layout, &of_matrix);
    kry_pc pc = NULL;
    OK(kry_pc_create_shell(&(kry_pc_shell){&of_pc, copy_using_data, .destroy = destroy_data}, &pc));
    begin_if(variant, is_recorded);
    OK(kry_mat_mult(variant->ctx, A, x, y));
    kry_mat_destroy(A);
    OK(kry_pc_apply(variant->ctx, pc, y, x));
    kry_pc_destroy(pc);
    end_if(variant, is_recorded);
    assert_int_equal(of_matrix.runs + of_pc.runs, 2);
    assert_int_equal(of_matrix.destructions, 1);
    assert_int_equal(of_pc.destructions, 1);
    OK(kry_context_synchronize(variant->ctx));
  }
}

static void a_shell_outlasts_the_solve_that_uses_it(const Variant *variant) {
  const Number values[ROWS] = {1, 2, 3, 4, 5, 6};
  kry_layout layout = make_layout(variant, ROWS);
  kry_vec b = make_vector(variant, layout, 1, values), x = make_vector(variant, layout, 1, NULL);
  Data data = {0};
  kry_mat A = make_identity(variant, layout, &data);
  kry_solver solver = NULL;
  OK(kry_solver_create(variant->ctx, A, &solver));
  kry_mat_destroy(A);
  OK(kry_solve(variant->ctx, solver, b, x, NULL));
  kry_solver_destroy(solver);
  assert_int_equal(data.destructions, 1);
  expect_vector(variant, x, values, 1e-14);
}

static void graphs_hold_a_keeper(const Variant *variant) {
  kry_context ctx = variant->ctx, other = NULL;
  Data data = {0};
  kry_keeper keeper = NULL;
  kry_graph inner = NULL, outer = NULL;
  OK(kry_keeper_create(destroy_data, &data, &keeper));
  OK(kry_graph_begin(ctx));
  OK(kry_host_task(ctx, use_data, &data, 0, 0, NULL));
  OK(kry_keeper_hold(ctx, keeper));
  OK(kry_graph_end(ctx, &inner));
  kry_keeper_destroy(keeper);
  OK(kry_graph_begin(ctx));
  OK(kry_graph_launch(ctx, inner));
  OK(kry_graph_end(ctx, &outer));
  kry_graph_destroy(inner);

  OK(kry_context_create(ctx, &other));
  OK(kry_graph_launch(ctx, outer));
  OK(kry_graph_launch(other, outer));
  OK(kry_graph_launch(other, outer));
  kry_context_destroy(other);
  assert_int_equal(data.destructions, 0);
  kry_graph_destroy(outer);
  assert_int_equal(data.runs, 3);
  assert_int_equal(data.destructions, 1);
}

static void destroy_context(void *ctx) {
  kry_context_destroy(*(kry_context *)ctx);
  *(kry_context *)ctx = NULL;
}

static void an_abandoned_recording_lets_go_outside_any_lock(const Variant *variant) {
  kry_context recording = NULL, owned = NULL;
  kry_keeper keeper = NULL;
  OK(kry_context_create(variant->ctx, &recording));
  OK(kry_context_create(variant->ctx, &owned));
  OK(kry_keeper_create(destroy_context, (void *)&owned, &keeper));
  OK(kry_loop_begin(recording, 1));
  OK(kry_keeper_hold(recording, keeper));
  kry_keeper_destroy(keeper);
  assert_non_null(owned);
  kry_context_destroy(recording);
  assert_null(owned);
  REFUSED(KRY_ERR_ARGUMENT, "keeper is NULL", kry_keeper_hold(variant->ctx, NULL));
}

static void a_hold_in_a_recording_covers_what_came_before_it(const Variant *variant) {
  kry_context ctx = variant->ctx;
  for (int is_nested = 0; is_nested < 2; is_nested++) {
    Data data = {0};
    kry_keeper keeper = NULL;
    kry_graph unused = NULL;
    OK(kry_keeper_create(destroy_data, &data, &keeper));
    begin_if(variant, is_nested);
    OK(kry_host_task(ctx, use_data, &data, 0, 0, NULL));
    OK(kry_graph_begin(ctx));
    OK(kry_keeper_hold(ctx, keeper));
    OK(kry_graph_end(ctx, &unused));
    kry_keeper_destroy(keeper);
    kry_graph_destroy(unused);
    end_if(variant, is_nested);
    assert_int_equal(data.destructions, 1);
    OK(kry_context_synchronize(ctx));
  }
}

static void a_keeper_does_not_tie_contexts_together(const Variant *variant) {
  enum { HOLDS = 3000 };
  kry_context ctx = variant->ctx, blocked = NULL;
  kry_layout layout = make_private_layout(variant, ROWS);
  kry_vec x = make_vector(variant, layout, 1, NULL), y = make_vector(variant, layout, 1, NULL);
  kry_keeper keeper = NULL;
  sem_t gate;
  OK(kry_context_create(ctx, &blocked));
  OK(kry_keeper_create(NULL, NULL, &keeper));
  gate_close(blocked, x, &gate);
  OK(kry_keeper_hold(blocked, keeper));
  for (int k = 0; k < HOLDS; k++) {
    OK(kry_vec_set(ctx, kry_real(k), y));
    OK(kry_context_flush(ctx));
    OK(kry_keeper_hold(ctx, keeper));
  }
  gate_open(&gate);
  kry_keeper_destroy(keeper);
  OK(kry_context_synchronize(blocked));
  kry_context_destroy(blocked);
}

const Test keeper_tests[] = {TEST(a_shell_outlasts_its_tasks, F64_ONLY),
                             TEST(a_shell_outlasts_the_solve_that_uses_it, F64_ONLY),
                             TEST(graphs_hold_a_keeper, F64_ONLY),
                             TEST(an_abandoned_recording_lets_go_outside_any_lock, ONCE),
                             TEST(a_hold_in_a_recording_covers_what_came_before_it, ONCE),
                             TEST(a_keeper_does_not_tie_contexts_together, ONCE | ONE_RANK),
                             {0}};
