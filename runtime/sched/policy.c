#include "runtime/sched/policy.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "runtime/core/common.h"
#include "runtime/sched/room.h"
#include "runtime/sched/task.h"

enum { CPU_WORKERS, CUDA_WORKERS, WORKER_KINDS };
// A CUDA worker takes no core from the team, and waking it costs as much as several iterations.
static const double seconds_before_sleep[WORKER_KINDS] = {50e-6, 1e-3};
static const long longest_sleep_nanoseconds = 200000000; // StarPU has chores that no task announces

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wanted[WORKER_KINDS] = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
static struct starpu_task_list ready;
static atomic_int queued;
static atomic_int waiting_for[WORKER_KINDS]; // tasks that are ready and have not started
// Tasks that wait for the GPU. One idle CUDA worker watches over them.
static struct starpu_task_list parked;
static atomic_int parked_count, watcher = -1;
static bool may_sleep;
static int idle_hook;
static thread_local double idle_since;
static thread_local bool has_just_worked;

static int kind_of_this_thread(void) {
  int worker = starpu_worker_get_id();
  if (worker < 0) return WORKER_KINDS;
  return starpu_worker_get_type(worker) == STARPU_CUDA_WORKER ? CUDA_WORKERS : CPU_WORKERS;
}

static bool has_data_on_gpu(struct starpu_task *task) {
  for (unsigned k = 0; k < STARPU_TASK_GET_NBUFFERS(task); k++) {
    int is_valid = 0;
    starpu_data_query_status(STARPU_TASK_GET_HANDLE(task, k), STARPU_MAIN_RAM, NULL, &is_valid, NULL);
    if (!is_valid) return true;
  }
  return false;
}

// A bit for each kind of worker that must be awake. CUDA workers also make the transfers for CPU tasks.
static uintptr_t kinds_needed(struct starpu_task *task) {
  bool needs_cuda = starpu_cuda_worker_get_count() > 0 && ((task->where & STARPU_CUDA) || has_data_on_gpu(task));
  return ((task->where & STARPU_CPU) ? 1U << CPU_WORKERS : 0) | (needs_cuda ? 1U << CUDA_WORKERS : 0);
}

// Behind those of its own priority.
static void enqueue(struct starpu_task *task) {
  struct starpu_task_list lower;
  starpu_task_list_init(&lower);
  while (!starpu_task_list_empty(&ready) && task_priority(starpu_task_list_back(&ready)) < task_priority(task))
    starpu_task_list_push_front(&lower, starpu_task_list_pop_back(&ready));
  starpu_task_list_push_back(&ready, task);
  while (!starpu_task_list_empty(&lower)) starpu_task_list_push_back(&ready, starpu_task_list_pop_front(&lower));
  queued++;
}

// Under the lock.
static void offer(struct starpu_task *task) {
  uintptr_t kinds = kinds_needed(task);
  task->sched_data = (void *)kinds; // NOLINT(performance-no-int-to-ptr): it is never followed
  enqueue(task);
  for (int kind = 0; kind < WORKER_KINDS; kind++) {
    if (!(kinds >> kind & 1)) continue;
    // A worker pushes as it ends a task, and can take the first one itself.
    if (++waiting_for[kind] > 1 || kind != kind_of_this_thread()) pthread_cond_signal(&wanted[kind]);
  }
}

static int push_task(struct starpu_task *task) {
  bool awaits_gpu = task_awaits_gpu(task);
  pthread_mutex_lock(&lock);
  if (awaits_gpu) {
    starpu_task_list_push_back(&parked, task);
    parked_count++;
    if (watcher < 0 && kind_of_this_thread() != CUDA_WORKERS) pthread_cond_signal(&wanted[CUDA_WORKERS]);
  } else {
    offer(task);
  }
  starpu_push_task_end(task);
  pthread_mutex_unlock(&lock);
  return 0;
}

// False if there is nothing to watch, or another worker does it.
static bool watch_parked(void) {
  int nobody = -1, self = starpu_worker_get_id();
  if (watcher != self && (parked_count == 0 || !atomic_compare_exchange_strong(&watcher, &nobody, self))) return false;

  // The GPU is asked outside the lock.
  struct starpu_task_list watched;
  starpu_task_list_init(&watched);
  pthread_mutex_lock(&lock);
  starpu_task_list_move(&watched, &parked);
  pthread_mutex_unlock(&lock);
  while (!starpu_task_list_empty(&watched)) {
    struct starpu_task *task = starpu_task_list_pop_front(&watched);
    bool awaits_gpu = task_awaits_gpu(task);
    pthread_mutex_lock(&lock);
    if (awaits_gpu)
      starpu_task_list_push_back(&parked, task);
    else
      offer(task);
    parked_count -= !awaits_gpu;
    pthread_mutex_unlock(&lock);
  }
  if (parked_count == 0) watcher = -1;
  return true;
}

// A worker that starts a task leaves the watching to another.
static void stop_watching(void) {
  int self = starpu_worker_get_id();
  if (parked_count == 0 || (watcher >= 0 && watcher != self)) return;
  pthread_mutex_lock(&lock);
  atomic_compare_exchange_strong(&watcher, &self, -1);
  pthread_cond_signal(&wanted[CUDA_WORKERS]);
  pthread_mutex_unlock(&lock);
}

static struct starpu_task *pop_task(unsigned scheduling_context) {
  if (queued == 0) return NULL;
  unsigned worker = starpu_worker_get_id_check(), implementation = 0;
  pthread_mutex_lock(&lock);
  struct starpu_task *task = starpu_task_list_begin(&ready);
  while (task && !(starpu_worker_can_execute_task_first_impl(worker, task, &implementation) &&
                   room_reserve(task_gpu_bytes(task))))
    task = starpu_task_list_next(task);
  if (task) {
    starpu_task_list_erase(&ready, task);
    starpu_task_set_implementation(task, implementation);
    queued--;
  }
  pthread_mutex_unlock(&lock);
  return task;
}

static void note_start(struct starpu_task *task, unsigned scheduling_context) {
  for (size_t kind = 0; kind < WORKER_KINDS; kind++)
    waiting_for[kind] -= (int)((uintptr_t)task->sched_data >> kind & 1);
  task->sched_data = NULL;
  has_just_worked = true;
  stop_watching();
}

static void note_end(struct starpu_task *task, unsigned scheduling_context) {
  room_release(task_gpu_bytes(task));
}

static unsigned sleep_when_idle(void *unused) {
  int kind = kind_of_this_thread();
  if (kind == WORKER_KINDS) return 1;
  if (has_just_worked) idle_since = seconds_now();
  has_just_worked = false;
  bool is_watching = kind == CUDA_WORKERS && watch_parked();
  if (is_watching || waiting_for[kind] > 0 || seconds_now() - idle_since < seconds_before_sleep[kind]) {
    sched_yield();
    return 1;
  }
  struct timespec until;
  clock_gettime(CLOCK_MONOTONIC, &until);
  until.tv_nsec += longest_sleep_nanoseconds;
  until.tv_sec += until.tv_nsec / 1000000000;
  until.tv_nsec %= 1000000000;
  pthread_mutex_lock(&lock);
  bool must_watch = kind == CUDA_WORKERS && parked_count > 0 && watcher < 0;
  if (may_sleep && waiting_for[kind] == 0 && !must_watch)
    pthread_cond_clockwait(&wanted[kind], &lock, CLOCK_MONOTONIC, &until);
  pthread_mutex_unlock(&lock);
  return 1;
}

static void start_policy(unsigned scheduling_context) {
  starpu_task_list_init(&ready);
  starpu_task_list_init(&parked);
  may_sleep = true;
  idle_hook = starpu_idle_hook_register(sleep_when_idle, NULL);
}

// Only now, since workers call the hooks without a lock.
static void end_policy(unsigned scheduling_context) {
  starpu_idle_hook_deregister(idle_hook);
}

struct starpu_sched_policy sleeping_policy = {.init_sched = start_policy,
                                              .deinit_sched = end_policy,
                                              .push_task = push_task,
                                              .pop_task = pop_task,
                                              .pre_exec_hook = note_start,
                                              .post_exec_hook = note_end,
                                              .policy_name = "kryloom",
                                              .policy_description = "one queue by priority; idle workers sleep",
                                              .worker_type = STARPU_WORKER_LIST};

void policy_wake_for_good(void) {
  pthread_mutex_lock(&lock);
  may_sleep = false;
  for (int kind = 0; kind < WORKER_KINDS; kind++) pthread_cond_broadcast(&wanted[kind]);
  pthread_mutex_unlock(&lock);
}
