#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "tests/support/gate.h"
#include "tests/support/objects.h"

static kry_status set_flag(const kry_array *arrays, void *flag) {
  *(atomic_bool *)flag = true;
  return KRY_OK;
}

static void waiting_for_a_context_orders_unrelated_work(const Variant *variant) {
  kry_context held = NULL, waiting = NULL, free_running = NULL;
  static sem_t gate;
  static atomic_bool has_run[2];
  has_run[0] = has_run[1] = false;
  kry_vec x = make_vector(variant, make_layout(variant, 3), 1, NULL);
  OK(kry_context_fork(variant->ctx, &held));
  OK(kry_context_fork(variant->ctx, &free_running));
  gate_close(held, x, &gate);
  OK(kry_context_fork(held, &waiting));
  OK(kry_host_task(waiting, set_flag, &has_run[0], 0, 0, NULL));
  OK(kry_host_task(free_running, set_flag, &has_run[1], 0, 0, NULL));

  bool is_idle = true;
  OK(kry_context_synchronize(free_running));
  OK(kry_context_query_idle(waiting, &is_idle));
  assert_true(has_run[1] && !has_run[0] && !is_idle);
  OK(kry_context_join(variant->ctx, waiting));
  kry_context_destroy(held);
  kry_context_destroy(free_running);
  gate_open(&gate);
  OK(kry_context_synchronize(variant->ctx));
  OK(kry_context_query_idle(variant->ctx, &is_idle));
  assert_true(has_run[0] && is_idle);
}

static void a_graphs_host_tasks_keep_the_launching_order(const Variant *variant) {
  kry_context other = NULL;
  kry_graph graph = NULL;
  static sem_t gate;
  static atomic_bool has_run;
  has_run = false;
  kry_vec x = make_vector(variant, make_layout(variant, 3), 1, NULL);
  OK(kry_context_fork(variant->ctx, &other));
  OK(kry_graph_begin(other));
  gate_close(other, x, &gate);
  OK(kry_graph_end(other, &graph));
  OK(kry_graph_launch(variant->ctx, graph));
  OK(kry_host_task(variant->ctx, set_flag, &has_run, 0, 0, NULL));
  nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
  assert_false(has_run);
  gate_open(&gate);
  kry_graph_destroy(graph);
  OK(kry_context_join(variant->ctx, other));
}

static void data_follows_the_work_between_devices(const Variant *variant) {
  kry_context on_cpu = NULL;
  OK(kry_context_fork(variant->ctx, &on_cpu));
  OK(kry_context_set_device(on_cpu, KRY_DEVICE_CPU));
  kry_vec x = make_vector(variant, make_layout(variant, 3), 1, (Number[]){1, 2, 3});
  OK(kry_context_synchronize(variant->ctx));
  int64_t before = kry_count(KRY_COUNT_CUDA_TASKS);
  for (int turn = 0; turn < 6; turn++) OK(kry_vec_scale(turn % 2 ? on_cpu : variant->ctx, kry_real(2), x));
  expect_vector(variant, x, (Number[]){64, 128, 192}, 0);
  assert_int_equal(kry_count(KRY_COUNT_CUDA_TASKS) - before, 3);
  OK(kry_context_join(variant->ctx, on_cpu));
}

typedef struct {
  kry_context ctx;
  kry_vec step, sum;
  kry_status status;
} Adder;

enum { ADDITIONS = 2000 };

static void *add_many(void *argument) {
  Adder *adder = argument;
  for (int k = 0; k < ADDITIONS && adder->status == KRY_OK; k++) {
    adder->status = kry_vec_axpy(adder->ctx, kry_real(1), adder->step, adder->sum);
    if (k % 7 == 0 && adder->status == KRY_OK) adder->status = kry_context_flush(adder->ctx);
  }
  return NULL;
}

static void threads_use_their_own_contexts(const Variant *variant) {
  kry_vec step = make_vector(variant, make_layout(variant, 2), 1, (Number[]){1, -1});
  Adder adders[3];
  pthread_t threads[LENGTH(adders)];
  for (int k = 0; k < LENGTH(adders); k++) {
    adders[k] = (Adder){.step = step, .sum = make_vector(variant, kry_vec_layout(step), 1, NULL)};
    OK(kry_context_fork(variant->ctx, &adders[k].ctx));
    assert_int_equal(pthread_create(&threads[k], NULL, add_many, &adders[k]), 0);
  }
  for (int k = 0; k < LENGTH(adders); k++) {
    pthread_join(threads[k], NULL);
    OK(adders[k].status);
    OK(kry_context_join(variant->ctx, adders[k].ctx));
    expect_vector(variant, adders[k].sum, (Number[]){ADDITIONS, -ADDITIONS}, 0);
  }
}

static double cpu_seconds(void) {
  struct timespec used;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

static void idle_workers_burn_no_core(const Variant *variant) {
  kry_vec x = make_vector(variant, make_layout(variant, 100000), 1, NULL);
  OK(kry_vec_set(variant->ctx, kry_real(1), x));
  OK(kry_context_synchronize(variant->ctx));
  double before = cpu_seconds();
  nanosleep(&(struct timespec){.tv_nsec = 400000000}, NULL);
  assert_true(cpu_seconds() - before < 0.08);
}

static void options_are_read_or_refused(const Variant *variant) {
  char *words[] = {"program", "input", "-theirs", "-shift", "-1.5", "-n", "3", "-n", "4x", "-kry_threads", "0"},
       **argv = words;
  int argc = LENGTH(words);
  kry_context ctx = NULL;
  REFUSED(KRY_ERR_ARGUMENT, "-kry_threads needs 1 to", kry_init(&argc, &argv, MPI_COMM_SELF, &ctx));
  argc -= 2;
  OK(kry_init(&argc, &argv, MPI_COMM_SELF, &ctx));
  bool flag = false;
  double shift = 0, absent = 7;
  int64_t n = 0;
  OK(kry_options_get_bool(ctx, "-theirs", &flag));
  OK(kry_options_get_real(ctx, "-shift", &shift));
  OK(kry_options_get_real(ctx, "-absent", &absent));
  REFUSED(KRY_ERR_ARGUMENT, "-n needs an integer, not '4x'", kry_options_get_int(ctx, "-n", &n));
  assert_true(flag && shift == -1.5 && absent == 7 && n == 0);

  kry_context child = NULL;
  OK(kry_context_create(ctx, &child));
  OK(kry_finalize(ctx));
  REFUSED(KRY_ERR_ARGUMENT, "has been finalised", kry_context_flush(child));
  kry_context_destroy(child);
}

const Test context_tests[] = {TEST(waiting_for_a_context_orders_unrelated_work, F64_ONLY),
                              TEST(a_graphs_host_tasks_keep_the_launching_order, ONCE),
                              TEST(data_follows_the_work_between_devices, CUDA_ONLY),
                              TEST(threads_use_their_own_contexts, F64_ONLY | ONE_RANK),
                              TEST(idle_workers_burn_no_core, F64_ONLY | FUSED_ONLY | ONE_RANK),
                              TEST(options_are_read_or_refused, ONCE),
                              {0}};
