// The user's tasks with a function for each device, and callbacks.
#include <stdatomic.h>
#include <string.h>

#include "tests/support/gate.h"
#include "tests/support/objects.h"
#include "tests/support/tasks.h"

static void a_task_runs_once_in_each_iteration_that_reaches_it(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_layout layout = make_layout(variant, 3);
  for (unsigned flags = 0; flags <= KRY_TASK_SYNCHRONIZES; flags++) {
    kry_vec x = make_vector(variant, layout, 1, (Number[]){1, 2, 3});
    kry_scalar one = make_dense(variant, variant->type, 1, 1, (Number[]){1}), calls = make_scalar(variant, KRY_INT);
    kry_scalar norm = make_scalar(variant, KRY_F64), flag = make_scalar(variant, KRY_BOOL);
    OK(add_by_task(ctx, flags, one, x, calls));
    OK(kry_graph_begin(ctx));
    OK(kry_loop_begin(ctx, 100));
    OK(add_by_task(ctx, flags, one, x, calls));
    OK(kry_vec_norm_infinity(ctx, x, norm));
    OK(kry_scalar_less(ctx, kry_real(10), norm, flag));
    OK(kry_loop_break_if(ctx, flag));
    OK(kry_scalar_less(ctx, kry_real(7), norm, flag));
    OK(kry_if_begin(ctx, flag));
    OK(add_by_task(ctx, flags, one, x, calls));
    OK(kry_if_end(ctx));
    OK(kry_loop_end(ctx));
    kry_graph graph = NULL;
    kry_plan_info plan;
    OK(kry_graph_end(ctx, &graph));
    OK(kry_graph_get_plan_info(ctx, graph, KRY_DEVICE_CUDA, &plan));
    assert_int_equal(plan.tasks == 0, variant->fuses && flags == 0);
    OK(kry_graph_launch(ctx, graph));
    OK(kry_graph_launch(ctx, graph));
    kry_graph_destroy(graph);
    // The largest entry goes 4, 5, 6, 7, 8 and 9, 10 and 11, 12, and then 13.
    expect_vector(variant, x, (Number[]){11, 12, 13}, 0);
    assert_true(read_real(variant, calls) == 10);
  }
}

static kry_status store_argument(const kry_array *arrays, void *argument) {
  *(double *)arrays[0].data = *(const double *)argument;
  return *(const double *)argument < 0 ? kry_error(KRY_ERR_CALLBACK, "negative") : KRY_OK;
}

static void an_argument_is_copied_and_a_failure_is_named(const Variant *variant) {
  static sem_t gate;
  kry_context ctx = variant->ctx;
  kry_vec x = make_vector(variant, make_private_layout(variant, 1), 1, NULL);
  double value = 4;
  char name[] = "store \"it\" %s";
  kry_task_description task = {.name = name, .host = store_argument, .argument = &value, .argument_size = sizeof value};
  kry_access access = kry_access_vec(KRY_WRITE, x);
  gate_close(ctx, x, &gate);
  OK(kry_task(ctx, &task, 1, &access));
  value = -1;
  gate_open(&gate);
  expect_vector(variant, x, (Number[]){4}, 0);
  OK(kry_task(ctx, &task, 1, &access));
  name[0] = '\0';
  REFUSED(KRY_ERR_CALLBACK, "kry_task: 'store \"it\" %s': negative", kry_context_synchronize(ctx));

  REFUSED(KRY_ERR_ARGUMENT, "the function is NULL", kry_task(ctx, &(kry_task_description){0}, 0, NULL));
  REFUSED(KRY_ERR_ARGUMENT, "access 0 is NULL", kry_task(ctx, &task, 1, &(kry_access){KRY_READ}));
}

typedef struct {
  atomic_int count;
  double seen[8];
  kry_status status;
  char message[128];
} Log;

static void write_down(kry_status status, const kry_array *array, void *argument) {
  Log *log = argument;
  log->status = status;
  if (status != KRY_OK) strncpy(log->message, kry_error_message(), sizeof log->message - 1);
  log->seen[log->count] = *(const double *)array->data;
  log->count++;
}

static void a_callback_gets_the_value_at_its_place(const Variant *variant) {
  static sem_t gate;
  kry_context ctx = variant->ctx;
  kry_vec x = make_vector(variant, make_private_layout(variant, 1), 1, (Number[]){3});
  kry_scalar norm = make_scalar(variant, KRY_F64);
  Log log = {0};
  gate_close(ctx, x, &gate);
  OK(kry_loop_begin(ctx, 3));
  OK(kry_vec_norm(ctx, x, norm));
  OK(kry_scalar_on_ready(ctx, norm, write_down, &log));
  OK(kry_vec_scale(ctx, kry_real(2), x));
  OK(kry_loop_end(ctx));
  assert_int_equal(log.count, 0);
  gate_open(&gate);
  OK(kry_context_synchronize(ctx));
  assert_true(log.count == 3 && log.seen[0] == 3 && log.seen[1] == 6 && log.seen[2] == 12 && log.status == KRY_OK);

  kry_access access = kry_access_vec(KRY_WRITE, x);
  double negative = -1;
  OK(kry_host_task(ctx, store_argument, &negative, 0, 1, &access));
  OK(kry_vec_on_ready(ctx, x, write_down, &log));
  REFUSED(KRY_ERR_CALLBACK, "negative", kry_context_synchronize(ctx));
  assert_true(log.count == 4 && log.status == KRY_ERR_CALLBACK && strstr(log.message, "kry_host_task: negative"));
}

static kry_status meet_other_ranks(const kry_array *unused, void *log) {
  ((Log *)log)->count++;
  int has_mpi;
  MPI_Initialized(&has_mpi);
  if (has_mpi) MPI_Barrier(MPI_COMM_WORLD);
  return KRY_OK;
}

static void a_view_out_of_range_skips_no_function_that_is_awaited(const Variant *variant) {
  kry_context ctx = variant->ctx;
  kry_vec x = make_vector(variant, make_private_layout(variant, 1), 2, NULL);
  kry_scalar column = make_scalar(variant, KRY_INT);
  kry_vec view = make_columns(variant, x, column, kry_int(1));
  Log log = {0};
  OK(kry_scalar_copy(ctx, kry_int(5), column));
  OK(kry_vec_on_ready(ctx, view, write_down, &log));
  REFUSED(KRY_ERR_RANGE, "lies outside", kry_context_synchronize(ctx));
  assert_true(log.count == 1 && log.status == KRY_ERR_RANGE && strstr(log.message, "kry_vec_on_ready: a view"));

  bool is_outside = variant->rank == 0;
  kry_access access = kry_access_vec(KRY_READ_WRITE, view);
  OK(kry_scalar_copy(ctx, kry_int(is_outside ? 5 : 0), column));
  OK(kry_host_task(ctx, meet_other_ranks, &log, KRY_TASK_CALLS_MPI, 1, &access));
  assert_int_equal(kry_context_synchronize(ctx), is_outside ? KRY_ERR_RANGE : KRY_OK);
  assert_int_equal(kry_vec_get_values(ctx, x, make_numbers(2)), is_outside ? KRY_ERR_RANGE : KRY_OK);
  assert_int_equal(log.count, 2);
}

const Test task_tests[] = {TEST(a_task_runs_once_in_each_iteration_that_reaches_it, F64_ONLY),
                           TEST(an_argument_is_copied_and_a_failure_is_named, F64_ONLY | ONE_RANK),
                           TEST(a_callback_gets_the_value_at_its_place, F64_ONLY | ONE_RANK),
                           TEST(a_view_out_of_range_skips_no_function_that_is_awaited, F64_ONLY),
                           {0}};
