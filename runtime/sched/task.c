#include "runtime/sched/task.h"

#include <starpu.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/core/timeline.h"
#include "runtime/cpu/executor.h"
#include "runtime/cuda/executor.h"
#include "runtime/data/gpu.h"
#include "runtime/data/handle.h"
#include "runtime/graph/explain.h"
#include "runtime/graph/tickets.h"
#include "runtime/sched/check.h"

typedef struct {
  Launch *launch;
  const Task *task;
  TaskEnded *ended;
  bool on_gpu;
  size_t gpu_bytes;
  bool *is_fresh;    // for each access: a new buffer, which is filled on the GPU rather than copied there
  void *addresses[]; // for each slot
} Job;

static bool only_marks(const Job *job) {
  return job->task == &job->launch->plan->whole;
}

// Before a rank decides anything, all must know of a failure, or they would take different paths.
static const Failure *agree_on_failure(Run *run, const Failure *known) {
  double room;
  bool failed = known != NULL;
  kry_status status = run_agree(run, &room, 0, 0, &failed);
  if (known || !failed) return known;
  if (status == KRY_OK)
    status = kry_error(KRY_ERR_REMOTE, "a call in this recording, or before it, failed on another rank");
  return failure_capture(status, NULL);
}

static void run_on_device(const Job *job, Run *run) {
  if (job->on_gpu)
    cuda_run_task(run);
  else
    cpu_run_task(run);
  run_note_end(run);
}

static Buffer *buffer_of(const Job *job, int k) {
  return job->launch->buffers[job->task->accesses[k].slot];
}

static bool writes(const Job *job, int k) {
  return job->task->accesses[k].writes || job->is_fresh[k];
}

static void prepare_on_gpu(const Job *job, Run *run) {
  Fence after = {0};
  fence_merge(&job->launch->follows, &after);
  for (int k = 0; k < job->task->access_count; k++)
    fence_merge(writes(job, k) ? &buffer_of(job, k)->accessed : &buffer_of(job, k)->written, &after);
  cuda_prepare_task(run, &after, job->launch->priority > 0);
  for (int k = 0; k < job->task->access_count; k++)
    if (job->is_fresh[k]) cuda_initialise(run, job->task->accesses[k].slot);
}

static void finish_on_gpu(const Job *job, Run *run) {
  Fence end = {0};
  cuda_finish_task(run, &end);
  for (int k = 0; k < job->task->access_count; k++) {
    if (!buffer_has_entries(buffer_of(job, k))) continue;
    fence_merge(&end, &buffer_of(job, k)->accessed);
    if (writes(job, k)) fence_merge(&end, &buffer_of(job, k)->written);
  }
  if (job->launch->queue) fence_merge(&end, &job->launch->queue->issued);
  if (job->launch->booking > 0) fence_merge(&end, &job->launch->issued);
}

static const Node *first_user(const Run *run, int slot) {
  const Node *node = &run->plan->nodes[run->task->first_node];
  for (; node + 1 < run->plan->nodes + run->task->end_node; node++)
    for (int k = 0; k < node->operand_count; k++)
      if (operands_of(run->plan, node)[k].slot == slot) return node;
  return node;
}

static void notice_transfers(const Job *job, Run *run) {
  for (int k = 0; k < job->task->access_count; k++) {
    Buffer *buffer = buffer_of(job, k);
    if (buffer->unexplained[job->on_gpu].began > 0)
      handle_explain_copy(buffer, job->on_gpu, run->stage,
                          first_user(run, job->task->accesses[k].slot)->operation->name);
    if (!buffer->was_copied[job->on_gpu]) continue;
    buffer->was_copied[job->on_gpu] = false;
    if (!job->launch->forbids_transfers) continue;
    kry_error(KRY_ERR_STATE,
              "it needs a %lld x %lld vector on the %s, and -kry_forbid_transfers forbids copying it there",
              (long long)buffer->rows, (long long)buffer->columns, job->on_gpu ? "GPU" : "host");
    run_fail(run, KRY_ERR_STATE, first_user(run, job->task->accesses[k].slot));
  }
}

static void run_task(const Job *job, Run *run) {
  Launch *launch = job->launch;
  const Task *task = job->task;
  const Node *first_node = &run->plan->nodes[task->first_node];
  if (job->on_gpu)
    prepare_on_gpu(job, run);
  else
    run_fail(run, fence_wait(&launch->follows), first_node);
  if (!job->on_gpu && task->kind == TASK_COMPUTE && !run->failure) cpu_prepare_task(run);
  bool is_prepared = !run->failure || (task->kind == TASK_HOST && !job->on_gpu);
  const Failure *incoming = run->failed_input = marks_incoming(run);

  const Failure *known = run->failure ? run->failure : incoming;
  if (!known && run->plan->mode.is_recording) known = launch->failure;
  if (task->has_control && run->plan->whole.communicates) known = agree_on_failure(run, known);

  // Other ranks count on this one's messages. And plain work goes on, since some of it may not depend on the failure.
  bool runs_regardless = !task->has_control && (task->communicates || (task->kind == TASK_COMPUTE && !run->failure) ||
                                                first_node->operation->hears_failures);
  if (known && !runs_regardless)
    run->failure = known;
  else if (is_prepared)
    run_on_device(job, run);
  else
    cpu_keep_communicating(run);
  if (launch->checks_decisions && !known) check_decision(run, launch->channel.comm->rank);
  marks_update(run);

  const Failure *none = NULL;
  atomic_compare_exchange_strong(&launch->failure, &none, run->failure ? run->failure : incoming);
  if (!task->has_control) return;
  launch->control = run->control;
  launch->control.fault = 0;
  launch->is_abandoned = run->failure && (known || run->heard_failure || !run->plan->whole.communicates);
}

static void begin_measurement(const Job *job, Run *run) {
  Launch *launch = job->launch;
  if (!launch->stage && !launch->listener.tell) return;
  run->measurement =
      measurement_begin(launch->plan, job->task, launch->buffers, job->on_gpu, launch->stage, launch->listener);
  if (launch->listener.tell) launch->listener = (Listener){0};
  run->stage = run->measurement ? launch->stage : NULL;
  if (!run->stage) return;
  int worker = starpu_worker_get_id();
  timeline_name_thread(starpu_worker_get_type(worker) == STARPU_CUDA_WORKER ? "CUDA worker" : "CPU worker", worker);
}

static void execute(void *interfaces[], void *argument) {
  Job *job = argument;
  Launch *launch = job->launch;
  count_event(KRY_COUNT_TASKS);
  if (job->on_gpu) count_event(KRY_COUNT_CUDA_TASKS);
  if (only_marks(job)) {
    marks_set(job->task, launch->buffers, launch->failure);
    return;
  }

  Run run = {.plan = launch->plan,
             .task = job->task,
             .buffers = launch->buffers,
             .addresses = job->addresses,
             .literals = launch->literals,
             .network = network_over(&launch->channel),
             .on_gpu = job->on_gpu,
             .launching = launch->launching,
             .failure = launch->refusal};
  if (job->task->has_control) run.control = launch->control;
  run.control.ticket = launch->ticket;
  run.control.notice =
      launch->ticket && !launch->plan->whole.communicates ? &ticket_notices[notice_number(launch->ticket)] : NULL;
  for (int k = 0; k < job->task->access_count; k++)
    if (buffer_has_entries(buffer_of(job, k)))
      job->addresses[job->task->accesses[k].slot] = handle_address_in(interfaces[k]);
  const char *name = KRY_PROFILING ? name_task(launch->plan, job->task) : NULL;
  uint64_t range = cuda_range_begin(name);
  int64_t began = profile_clock();
  begin_measurement(job, &run);
  notice_transfers(job, &run);
  run_task(job, &run);
  if (job->on_gpu)
    finish_on_gpu(job, &run);
  else
    cpu_finish_task(&run);
  if (run.measurement) measurement_end(run.measurement, NULL, NULL);
  if (run.stage && began > 0)
    timeline_add((Span){timeline_own_lane(), name, "task", run.stage, NULL, began, nanoseconds_now()});
  cuda_range_end(range);
}

static void end_job(void *argument) {
  Job *job = argument;
  job->ended(job->launch, job->task);
  free(job);
}

static struct starpu_codelet codelet = {
    .cpu_funcs = {execute}, .cuda_funcs = {IF_CUDA(execute)}, .nbuffers = STARPU_VARIABLE_NBUFFERS, .name = "kryloom"};

// A read needs its data on the host, but no particular worker: the CUDA worker that has just made it is awake.
static struct starpu_codelet read_codelet = {.cpu_funcs = {execute},
                                             .cuda_funcs = {IF_CUDA(execute)},
                                             .nbuffers = STARPU_VARIABLE_NBUFFERS,
                                             .specific_nodes = 1,
                                             .nodes = {STARPU_MAIN_RAM},
                                             .name = "kryloom read"};

bool task_awaits_gpu(const struct starpu_task *task) {
  if (!gpu_is_present() || (task->cl != &codelet && task->cl != &read_codelet)) return false;
  const Job *job = task->cl_arg;
  if (!job->on_gpu && !fence_is_passed(&job->launch->follows)) return true;
  for (int k = 0; k < job->task->access_count; k++) {
    const Buffer *buffer = buffer_of(job, k);
    bool is_copied = (STARPU_TASK_GET_MODE(task, k) & STARPU_R) && !handle_is_valid(buffer, job->on_gpu);
    if (is_copied && !fence_is_passed(job->on_gpu ? &buffer->accessed : &buffer->written)) return true;
  }
  return false;
}

size_t task_gpu_bytes(const struct starpu_task *task) {
  return task->cl == &codelet ? ((const Job *)task->cl_arg)->gpu_bytes : 0;
}

int task_priority(const struct starpu_task *task) {
  bool is_ours = task->cl == &codelet || task->cl == &read_codelet;
  return is_ours ? ((const Job *)task->cl_arg)->launch->priority : task->priority;
}

static enum starpu_data_access_mode claim(Job *job, int k) {
  const Access *access = &job->task->accesses[k];
  Buffer *buffer = job->launch->buffers[access->slot];
  bool needs_contents = access->reads || !access->overwrites || only_marks(job);
  job->is_fresh[k] = job->on_gpu && buffer->fresh && needs_contents && buffer_has_entries(buffer);
  buffer->fresh = false;
  if (job->on_gpu || access->writes) buffer->on_gpu = job->on_gpu;
  if (job->is_fresh[k] || !needs_contents) return STARPU_W;
  return access->writes ? STARPU_RW : STARPU_R;
}

kry_status task_submit(Launch *launch, const Task *task, TaskEnded *ended) {
  size_t count = task->access_count, address_bytes = launch->plan->slot_count * sizeof(void *);
  bool is_long = count > STARPU_NMAXBUFS;
  Job *job = calloc(1, sizeof *job + address_bytes + count * sizeof(bool));
  starpu_data_handle_t *handles = is_long ? malloc(count * sizeof(starpu_data_handle_t)) : NULL;
  enum starpu_data_access_mode *modes = is_long ? malloc(count * sizeof *modes) : NULL;
  if (!job || (is_long && (!handles || !modes))) {
    free(job);
    free(handles);
    free(modes);
    return out_of_memory();
  }
  *job = (Job){.launch = launch, .task = task, .ended = ended, .is_fresh = (bool *)job->addresses + address_bytes};
  job->on_gpu = launch->on_gpu && task_can_use_gpu(task) && !only_marks(job);
  job->gpu_bytes = job->on_gpu ? gpu_bytes_of(task, launch->buffers, NULL) : 0;

  struct starpu_task *made = starpu_task_create();
  made->cl = launch->reads_from_gpu ? &read_codelet : &codelet;
  made->where = job->on_gpu ? STARPU_CUDA : STARPU_CPU;
  if (launch->reads_from_gpu) made->where = STARPU_CPU | STARPU_CUDA;
  made->cl_arg = made->callback_arg = job;
  made->callback_func = end_job;
  made->priority = launch->priority;
  made->nbuffers = task->access_count;
  made->dyn_handles = handles;
  made->dyn_modes = modes;
  for (int k = 0; k < task->access_count; k++) {
    STARPU_TASK_SET_HANDLE(made, buffer_handle(launch->buffers[task->accesses[k].slot]), k);
    (modes ? modes : made->modes)[k] = claim(job, k);
  }
  int result = starpu_task_submit(made);
  if (result == 0) return KRY_OK;
  made->destroy = 0;
  starpu_task_destroy(made);
  free(job);
  return kry_error(KRY_ERR_RUNTIME, "StarPU refused a task: %s", strerror(-result));
}
