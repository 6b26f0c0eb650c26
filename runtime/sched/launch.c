// From a graph to a launch: where it runs, and by which plan.
#include <stdlib.h>
#include <string.h>

#include "runtime/core/common.h"
#include "runtime/cuda/executor.h"
#include "runtime/data/gpu.h"
#include "runtime/sched/check.h"
#include "runtime/sched/dispatch.h"
#include "runtime/sched/holds.h"
#include "runtime/sched/place.h"
#include "runtime/sched/reports.h"
#include "runtime/sched/room.h"
#include "runtime/sched/stream.h"

// On this much data, one node alone is worth a kernel of its own.
enum { BYTES_WORTH_COMPILING = 1 << 22 };

unsigned graph_needs(const Graph *graph) {
  unsigned needs = 0;
  for (int slot = 0; slot < graph->slot_count; slot++) needs |= graph->buffers[slot]->is_bound_to_cpu ? NEEDS_CPU : 0;
  for (int n = 0; n < graph->node_count; n++) needs |= operation_needs_gpu(graph->nodes[n].operation) ? NEEDS_GPU : 0;
  return needs;
}

static bool gains_by_compiling(const Graph *graph) {
  int computing = 0;
  for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
    if (node->operation->kind == NODE_PRODUCT) return true;
    computing += node->operation->kind < NODE_HOST;
  }
  for (int slot = 0; slot < graph->slot_count && computing == 1; slot++)
    if (graph->buffers[slot]->bytes >= BYTES_WORTH_COMPILING) return true;
  return computing > 1;
}

// A window holds at most one call that communicates, so its messages are the same fused or not.
[[nodiscard]] static kry_status find_plan_for_gpu(Graph *graph, Plan *usual, Plan **plan) {
  bool is_fused_window = !usual->mode.is_recording && usual->mode.fused;
  if (is_fused_window && !(atomic_exchange(&usual->was_sent_to_gpu, true) && gains_by_compiling(graph)))
    return plan_find(graph, (PlanMode){0}, plan);
  usual->references++;
  *plan = usual;
  return KRY_OK;
}

size_t gpu_bytes_of(const Task *task, Buffer *const *buffers, size_t *missing) {
  size_t bytes = 0;
  for (int k = 0; k < task->access_count && task_can_use_gpu(task); k++) {
    const Buffer *buffer = buffer_storage(buffers[task->accesses[k].slot]);
    bytes += room_for(buffer);
    if (missing && !buffer->on_gpu) *missing += room_for(buffer);
  }
  return bytes;
}

[[nodiscard]] static kry_status check_room(const Graph *graph, const Plan *plan) {
  for (const Task *task = plan->tasks; task < plan->tasks + plan->task_count; task++) {
    size_t missing = 0, bytes = gpu_bytes_of(task, graph->buffers, &missing);
    KRY_TRY(room_check(bytes, missing));
  }
  return KRY_OK;
}

[[nodiscard]] static kry_status compile(kry_context ctx, const char *call, Plan *plan) {
  if (!plan->mode.fused || plan->device_code) return KRY_OK;
  int64_t began = profile_clock();
  kry_status status = cuda_compile_plan(plan, gpu_capability());
  profile_add_wait(ctx->stage, call, "the caller compiles or loads kernels", began);
  return status;
}

// A temporary that its plan keeps in registers never gets memory.
[[nodiscard]] static kry_status reserve_memory(const Graph *graph, const Plan *plan) {
  for (int k = 0; k < plan->whole.access_count; k++)
    KRY_TRY(buffer_reserve(buffer_storage(graph->buffers[plan->whole.accesses[k].slot])));
  return KRY_OK;
}

// Between the calls on an adopted stream, the user's own kernels may read and write such arrays.
static bool lies_in_device_array(const Buffer *storage) {
  return storage->user.are_borrowed && !storage->user.host;
}

[[nodiscard]] static kry_status follow_users_stream(kry_context ctx, const Graph *graph) {
  bool is_adopted = stream_is_adopted(ctx);
  if (is_adopted) KRY_TRY(stream_lead(ctx, ctx->stream));
  for (int slot = 0; slot < graph->slot_count; slot++) {
    Buffer *storage = buffer_storage(graph->buffers[slot]);
    if (!lies_in_device_array(storage)) continue;
    storage->launched_by |= is_adopted ? BY_ADOPTING_CONTEXT : BY_PLAIN_CONTEXT;
    if (!is_adopted) continue;
    fence_merge(&ctx->queue->follows, &storage->written);
    fence_merge(&ctx->queue->follows, &storage->accessed);
  }
  return KRY_OK;
}

// After work on the host, those arrays must again be the only valid copies.
[[nodiscard]] static kry_status return_to_device_arrays(kry_context ctx, const Graph *graph) {
  Graph returns = {0};
  kry_status status = KRY_OK;
  for (int slot = 0; slot < graph->slot_count && status == KRY_OK; slot++) {
    Buffer *buffer = graph->buffers[slot];
    if (!lies_in_device_array(buffer_storage(buffer)) || buffer_is_held(buffer, true)) continue;
    View whole = view_whole(buffer);
    status = add_bringing_node(&returns, &whole, true, KRY_READ_WRITE);
  }
  if (status == KRY_OK && returns.node_count > 0) status = launch_graph(ctx, &returns, false, ctx->queue, NULL);
  graph_free(&returns);
  return status;
}

static bool uses_host(const Launch *launch) {
  for (int t = 0; t < launch->plan->task_count; t++)
    if (launch->plan->tasks[t].kind == TASK_HOST) return true;
  return !launch->on_gpu;
}

static Launch *bind(kry_context ctx, const Graph *graph, Plan *plan) {
  Launch *launch = malloc(sizeof *launch);
  Buffer **buffers = allocate(graph->slot_count, sizeof(Buffer *));
  Value *literals = allocate(graph->literal_count, sizeof(Value));
  if (!launch || !buffers || !literals) {
    free(launch);
    free(buffers);
    free(literals);
    return NULL;
  }
  for (int slot = 0; slot < graph->slot_count; slot++) {
    // A graph's host tasks take their place among those of the context that launches it.
    Buffer *buffer = graph->buffers[slot];
    buffers[slot] = buffer_retain(buffer->kind == BUFFER_TOKEN ? ctx->host_token : buffer_storage(buffer));
  }
  for (int k = 0; k < graph->literal_count; k++) literals[k] = graph->literals[k];
  *launch = (Launch){.plan = plan,
                     .buffers = buffers,
                     .literals = literals,
                     .forbids_transfers = ctx->family->forbids_transfers && ctx->regions_without_transfers > 0,
                     .stage = profile_is_on() ? profile_text(ctx->stage) : NULL,
                     .priority = ctx->priority,
                     .launching = ctx->family->launching,
                     .channel.comm = &ctx->family->comm,
                     .caller = pthread_self()};
  return launch;
}

static const char *call_of(const Plan *plan) {
  return plan->mode.is_recording || plan->node_count == 0 ? "a recording" : plan->nodes[0].operation->name;
}

// Gives a reference to the plan for the launch's device, which becomes the CPU if it may and the GPU has no room.
[[nodiscard]] static kry_status prepare(kry_context ctx, Graph *graph, Plan *usual, Choice *choice, Plan **plan,
                                        const Failure **refusal) {
  if (choice->on_gpu) {
    KRY_TRY(find_plan_for_gpu(graph, usual, plan));
    kry_status status = check_room(graph, *plan);
    // Plain calls may fit one by one.
    if (status == KRY_ERR_MEMORY && (*plan)->mode.fused && !(*plan)->mode.is_recording) {
      plan_release(*plan);
      KRY_TRY(plan_find(graph, (PlanMode){0}, plan));
      status = check_room(graph, *plan);
    }
    if (status != KRY_ERR_MEMORY || !choice->is_free) {
      *refusal = failure_capture(status == KRY_OK ? compile(ctx, call_of(usual), *plan) : status, call_of(usual));
      return KRY_OK;
    }
    plan_release(*plan);
    choice->on_gpu = false;
    count_event(KRY_COUNT_TOO_LARGE_FOR_GPU);
  }
  usual->references++;
  *plan = usual;
  return KRY_OK;
}

[[nodiscard]] static kry_status make_launch(kry_context ctx, Graph *graph, Plan *usual, Launch **launch) {
  Choice choice = choose_device(ctx, graph, usual);
  Plan *plan = NULL;
  const Failure *refusal = NULL;
  KRY_TRY(prepare(ctx, graph, usual, &choice, &plan, &refusal));
  kry_status status = reserve_memory(graph, plan);
  if (status == KRY_OK) status = follow_users_stream(ctx, graph);
  Launch *made = status == KRY_OK ? bind(ctx, graph, plan) : NULL;
  if (!made) {
    plan_release(plan);
    return status == KRY_OK ? out_of_memory() : status;
  }
  made->refusal = refusal;
  made->on_gpu = choice.on_gpu && !refusal;
  graph->last_device = choice.on_gpu ? KRY_DEVICE_CUDA : KRY_DEVICE_CPU;
  settle_choice(&choice, usual, made);
  for (const Access *access = plan->whole.accesses; access < plan->whole.accesses + plan->whole.access_count; access++)
    if (access->writes && graph->buffers[access->slot]->is_watched) buffer_note_write(graph->buffers[access->slot]);
  if (plan->mode.is_recording) keep_for_drawing(ctx->family, plan);
  *launch = made;
  return KRY_OK;
}

kry_status launch_graph(kry_context ctx, Graph *graph, bool is_recording, Queue *queue, Completion *completion) {
  buffers_collect();
  bool checks_decisions = ctx->family->checks && check_wants_decisions(ctx, graph);
  Plan *usual = NULL;
  Launch *launch = NULL;
  KRY_TRY(plan_find(graph, (PlanMode){ctx->family->fuses && !checks_decisions, is_recording, ctx->family->overlaps},
                    &usual));
  const char *call = call_of(usual);
  kry_status status = make_launch(ctx, graph, usual, &launch);
  plan_release(usual);
  if (!launch) return status;

  bool on_gpu = graph->last_device == KRY_DEVICE_CUDA;
  launch->checks_decisions = checks_decisions;
  launch->ticket = is_recording ? ctx->ticket : 0;
  launch->queue = queue;
  launch->reads_from_gpu = !queue && uses_host(launch) && gpu_is_present() && (on_gpu || launch->buffers[0]->on_gpu);
  launch->completion = completion;
  if (completion && ctx->family->comm.is_funnelled) launch->channel.funnel = &completion->funnel;
  if (completion) completion->funnel.polls_first = !queue && (on_gpu || launch->reads_from_gpu);
  bool must_return = stream_is_adopted(ctx) && !launch->refusal && uses_host(launch);
  dispatch(launch);
  // The launch is on its way, so this failure can only be a late one.
  const Failure *failure = must_return ? failure_capture(return_to_device_arrays(ctx, graph), call) : NULL;
  if (failure) ctx->family->unreported = failure;
  return KRY_OK;
}
