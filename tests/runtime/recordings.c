#include "tests/support/gate.h"
#include "tests/support/objects.h"

static void a_break_ends_a_loop_exactly(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 4);
  kry_vec ones = make_vector(variant, layout, 1, (Number[]){1, 1, 1, 1});
  kry_scalar norm = make_scalar(variant, KRY_F64), done = make_scalar(variant, KRY_BOOL);
  // Around every multiple that a CUDA graph might unroll to.
  for (int last = 1; last < 52; last += last < 26 ? 1 : 23) {
    kry_vec before = make_vector(variant, layout, 1, NULL), after = make_vector(variant, layout, 1, NULL);
    OK(kry_loop_begin(ctx, INT64_MAX));
    OK(kry_vec_axpy(ctx, kry_real(1), ones, before));
    OK(kry_vec_norm(ctx, before, norm));
    OK(kry_scalar_less(ctx, kry_real(2 * last - 1), norm, done));
    OK(kry_loop_break_if(ctx, done));
    OK(kry_vec_axpy(ctx, kry_real(1), ones, after));
    OK(kry_loop_end(ctx));
    expect_vector(variant, before, (Number[]){last, last, last, last}, 0);
    expect_vector(variant, after, (Number[]){last - 1, last - 1, last - 1, last - 1}, 0);
  }
}

static kry_status count_call(const kry_array *arrays, void *count) {
  ++*(int *)count;
  return KRY_OK;
}

static void calls_queue_behind_a_stepped_loop(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 2);
  kry_vec x = make_vector(variant, layout, 1, (Number[]){1, 2}), y = make_vector(variant, layout, 1, NULL);
  kry_vec apart = make_vector(variant, layout, 1, (Number[]){3, 4});
  static sem_t gate;
  static int calls;
  calls = 0;
  gate_close(ctx, x, &gate);
  OK(kry_loop_begin(ctx, 5));
  OK(kry_vec_scale(ctx, kry_real(2), x));
  OK(kry_host_task(ctx, count_call, &calls, 0, 0, NULL));
  OK(kry_loop_end(ctx));
  OK(kry_vec_copy(ctx, x, y));
  OK(kry_context_flush(ctx));

  // None of that blocks the caller, or work on other data.
  OK(kry_vec_scale(ctx, kry_real(-1), apart));
  expect_vector(variant, apart, (Number[]){-3, -4}, 0);
  assert_int_equal(calls, 0);
  gate_open(&gate);
  expect_vector(variant, y, (Number[]){32, 64}, 0);
  OK(kry_context_synchronize(ctx));
  assert_int_equal(calls, 5);
}

static void a_graph_keeps_its_objects_and_nests(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_vec sum = make_vector(variant, make_layout(variant, 2), 1, NULL), counter = NULL;
  kry_graph graph = NULL;
  OK(kry_vec_duplicate(ctx, sum, &counter));
  kry_vec step = make_vector(variant, kry_vec_layout(sum), 1, (Number[]){1, 10});
  OK(kry_graph_begin(ctx));
  OK(kry_vec_axpy(ctx, kry_real(1), step, counter));
  OK(kry_vec_axpy(ctx, kry_real(1), counter, sum));
  OK(kry_graph_end(ctx, &graph));
  kry_vec_destroy(counter); // a temporary now, but one that carries a value from launch to launch

  OK(kry_graph_launch(ctx, graph));
  OK(kry_loop_begin(ctx, 3));
  OK(kry_graph_launch(ctx, graph));
  OK(kry_loop_end(ctx));
  kry_graph_destroy(graph);
  expect_vector(variant, sum, (Number[]){10, 100}, 0);
}

static void a_refused_call_drops_its_recording(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_vec x = make_vector(variant, make_layout(variant, 1), 1, (Number[]){3});
  Number values[1];
  OK(kry_loop_begin(ctx, 2));
  OK(kry_vec_scale(ctx, kry_real(2), x));
  REFUSED(KRY_ERR_STATE, "kry_vec_get_values: not allowed in a recording", kry_vec_get_values(ctx, x, values));
  REFUSED(KRY_ERR_STATE, "kry_vec_get_values", kry_loop_end(ctx));

  REFUSED(KRY_ERR_ARGUMENT, "must be KRY_INT", kry_loop_begin_scalar(ctx, kry_real(2)));
  kry_vec_scale(ctx, kry_real(2), x);
  REFUSED(KRY_ERR_ARGUMENT, "must be KRY_INT", kry_loop_end(ctx));

  OK(kry_if_begin(ctx, kry_bool(true)));
  REFUSED(KRY_ERR_STATE, "no loop is open", kry_loop_break_if(ctx, kry_bool(true)));
  REFUSED(KRY_ERR_STATE, "no loop is open", kry_if_end(ctx));
  OK(kry_if_begin(ctx, kry_bool(true)));
  REFUSED(KRY_ERR_STATE, "is not a loop", kry_loop_end(ctx));
  REFUSED(KRY_ERR_STATE, "no loop or if is open", kry_loop_end(ctx));

  for (int depth = 0; depth < 16; depth++) kry_loop_begin(ctx, 1);
  for (int depth = 0; depth < 16; depth++) REFUSED(KRY_ERR_UNSUPPORTED, "at most 15 deep", kry_loop_end(ctx));
  expect_vector(variant, x, (Number[]){3}, 0);
}

static void a_view_moves_between_two_calls(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 1);
  for (int columns = 1; columns <= 2; columns++) {
    kry_scalar j = make_scalar(variant, KRY_INT);
    kry_vec moving = make_columns(variant, make_vector(variant, layout, 3, (Number[]){1, 3, 5}), j, kry_int(columns));
    kry_vec copy = make_vector(variant, layout, columns, NULL);
    OK(kry_loop_begin(ctx, 1));
    OK(kry_vec_scale(ctx, kry_real(2), moving));
    OK(kry_scalar_add(ctx, j, kry_int(1), j));
    OK(kry_vec_copy(ctx, moving, copy));
    OK(kry_loop_end(ctx));
    expect_vector(variant, copy, (Number[]){3 * columns, 5}, 0);
  }
}

// The second sum is taken before the break, from a vector that is made after it. Neither may show once it is taken.
static void work_after_a_break_leaves_no_trace(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 2);
  kry_vec r = make_vector(variant, layout, 1, (Number[]){3, 4}), z = make_vector(variant, layout, 1, NULL);
  kry_scalar norm = make_scalar(variant, KRY_F64), dot = make_scalar(variant, variant->type),
             done = make_scalar(variant, KRY_BOOL);
  OK(kry_loop_begin(ctx, 10));
  OK(kry_vec_scale(ctx, kry_real(2), r));
  OK(kry_vec_norm(ctx, r, norm));
  OK(kry_scalar_less(ctx, kry_real(30), norm, done));
  OK(kry_loop_break_if(ctx, done));
  OK(kry_vec_pointwise_multiply(ctx, r, r, z));
  OK(kry_vec_dot(ctx, r, z, dot));
  OK(kry_loop_end(ctx));
  expect_vector(variant, r, (Number[]){24, 32}, 0);
  expect_vector(variant, z, (Number[]){144, 256}, 0);
  expect_scalar(variant, dot, variant->type, 1, (Number[]){12 * 144 + 16 * 256}, 0);
}

// More calls than fit in a group, a segment or a window.
static void long_sequences_are_split(const Variant *variant) {
  enum { CALLS = 300 };
  kry_context ctx = variant->ctx;
  kry_vec step = make_vector(variant, make_layout(variant, 2), 1, (Number[]){1, 2}),
          sum = make_vector(variant, kry_vec_layout(step), 1, NULL);
  kry_scalar count = make_scalar(variant, KRY_INT);
  for (int records = 0; records < 2; records++) {
    if (records) OK(kry_loop_begin(ctx, 2));
    for (int k = 0; k < CALLS; k++) OK(kry_vec_axpy(ctx, kry_real(1), step, sum));
    for (int k = 0; k < CALLS; k++) OK(kry_scalar_add(ctx, count, kry_int(1), count));
    if (records) OK(kry_loop_end(ctx));
  }
  expect_vector(variant, sum, (Number[]){3 * CALLS, 6 * CALLS}, 0);
  assert_int_equal(read_real(variant, count), 3 * CALLS);
}

static void a_negative_count_is_refused_unless_it_is_computed(const Variant *variant) {
  kry_context ctx = variant->ctx;
  REFUSED(KRY_ERR_ARGUMENT, "max_iterations is negative", kry_loop_begin(ctx, -1));
  REFUSED(KRY_ERR_ARGUMENT, "max_iterations is negative", kry_loop_end(ctx));
  kry_scalar count = make_scalar(variant, KRY_INT);
  OK(kry_scalar_copy(ctx, kry_int(-1), count));
  OK(kry_loop_begin_scalar(ctx, count));
  OK(kry_scalar_copy(ctx, kry_int(5), count));
  OK(kry_loop_end(ctx));
  assert_true(read_real(variant, count) == -1);
}

const Test recording_tests[] = {TEST(a_break_ends_a_loop_exactly, 0),
                                TEST(calls_queue_behind_a_stepped_loop, F64_ONLY),
                                TEST(a_graph_keeps_its_objects_and_nests, 0),
                                TEST(a_refused_call_drops_its_recording, F64_ONLY | CPU_ONLY),
                                TEST(a_view_moves_between_two_calls, F64_ONLY),
                                TEST(work_after_a_break_leaves_no_trace, 0),
                                TEST(long_sequences_are_split, F64_ONLY | ONE_RANK),
                                TEST(a_negative_count_is_refused_unless_it_is_computed, ONCE),
                                {0}};
