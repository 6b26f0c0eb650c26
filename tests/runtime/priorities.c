// The order in which tasks start when there are too few workers.
#include <semaphore.h>
#include <stdatomic.h>

#include "tests/support/objects.h"

enum { SPARE_WORKERS = 3, TASKS = 4 };

static sem_t has_started, may_end, has_run;
static int order[TASKS];
static atomic_int run_count;

static kry_status occupy_worker(const kry_array *arrays, void *unused) {
  sem_post(&has_started);
  sem_wait(&may_end);
  return KRY_OK;
}

static kry_status note_turn(const kry_array *arrays, void *priority) {
  order[run_count++] = *(const int *)priority;
  sem_post(&has_run);
  return KRY_OK;
}

// On a context of its own, since the host tasks of one keep their order.
static void start(const Variant *variant, int priority, kry_host_function function) {
  kry_context ctx = NULL;
  OK(kry_context_create(variant->ctx, &ctx));
  OK(kry_context_set_priority(ctx, priority));
  OK(kry_task(ctx, &(kry_task_description){NULL, function, NULL, &priority, sizeof priority}, 0, NULL));
  OK(kry_context_flush(ctx));
  kry_context_destroy(ctx);
}

static void the_highest_priority_starts_first(const Variant *variant) {
  kry_device_info cpu;
  OK(kry_device_get_info(variant->ctx, 0, &cpu));
  sem_t *const semaphores[] = {&has_started, &may_end, &has_run};
  for (int k = 0; k < LENGTH(semaphores); k++) sem_init(semaphores[k], 0, 0);
  int workers = cpu.cores + SPARE_WORKERS;
  for (int k = 0; k < workers; k++) {
    start(variant, 0, occupy_worker);
    sem_wait(&has_started);
  }
  const int priorities[TASKS] = {0, -5, 5, 2};
  for (int k = 0; k < TASKS; k++) start(variant, priorities[k], note_turn);
  sem_post(&may_end);
  for (int k = 0; k < TASKS; k++) sem_wait(&has_run);
  for (int k = 1; k < workers; k++) sem_post(&may_end);
  assert_memory_equal(order, ((int[]){5, 2, 0, -5}), sizeof order);
}

const Test priority_tests[] = {TEST(the_highest_priority_starts_first, ONCE | ONE_RANK), {0}};
