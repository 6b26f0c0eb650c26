// Recordings, and graphs that outlast them.
#include <stdlib.h>

#include <kryloom/graph.h>

#include "runtime/core/common.h"
#include "runtime/cuda/executor.h"
#include "runtime/graph/tickets.h"
#include "runtime/sched/reports.h"

struct kry_graph_s {
  Graph graph;
  Keepers keepers;
  uint64_t comm_id;
};

kry_status recording_open(kry_context ctx, bool is_for_graph) {
  Recording *recording = calloc(1, sizeof *recording);
  if (!recording) return out_of_memory();
  recording->outer = ctx->recording;
  recording->is_for_graph = is_for_graph;
  recording->given_back_before = buffers_given_back();
  ctx->recording = recording;
  return KRY_OK;
}

void recordings_free(Recording *recording) {
  for (Recording *outer; recording; recording = outer) {
    outer = recording->outer;
    graph_free(&recording->graph);
    keepers_free(&recording->keepers);
    free(recording);
  }
}

static Recording *take_innermost(kry_context ctx) {
  Recording *recording = ctx->recording;
  ctx->recording = recording->outer;
  recording->outer = NULL;
  return recording;
}

[[nodiscard]] static kry_status check_results_arrive(const Recording *recording) {
  if (buffers_given_back() == recording->given_back_before) return KRY_OK;
  const Graph *graph = &recording->graph;
  for (Buffer **buffer = graph->buffers; buffer < graph->buffers + graph->slot_count; buffer++)
    if ((*buffer)->given_back_at > recording->given_back_before && graph_conflicts_with(graph, *buffer, false))
      return kry_error(KRY_ERR_STATE, "kry_vec_destroy: a borrowed array was given back inside a loop or an if that "
                                      "writes it, and does not get the results; destroy the vector after the end");
  return KRY_OK;
}

// Holding cannot fail outside a recording. A launch that reports a failure may still have started.
[[nodiscard]] static kry_status launch_and_hold(kry_context ctx, Graph *graph, const Keepers *keepers) {
  kry_status status = context_launch(ctx, graph);
  (void)keepers_hold(ctx, keepers);
  return status;
}

kry_status recording_close_construct(kry_context ctx, kry_status status) {
  Recording *recording = ctx->recording;
  kry_context_refuse(ctx, status);
  status = failure_raise(recording->error.status == KRY_OK ? NULL : &recording->error);
  if (recording->open_constructs > 0) recording->open_constructs--;
  if (recording->is_for_graph || recording->open_constructs > 0) return status;
  take_innermost(ctx);
  if (status == KRY_OK) status = launch_and_hold(ctx, &recording->graph, &recording->keepers);
  // After the launch, since other ranks may have borrowed nothing, and count on this one's messages.
  if (status == KRY_OK) status = check_results_arrive(recording);
  recordings_free(recording);
  return status;
}

bool kry_context_is_recording(kry_context ctx) {
  return ctx && ctx->recording;
}

kry_status kry_graph_begin(kry_context ctx) {
  KRY_TRY(context_check(ctx, __func__));
  return kry_context_refuse(ctx, recording_open(ctx, true));
}

[[nodiscard]] static kry_status keep_graph(kry_context ctx, kry_graph *graph) {
  Recording *recording = ctx->recording;
  if (recording->error.status != KRY_OK) return failure_raise(&recording->error);
  if (recording->open_constructs > 0) return kry_error(KRY_ERR_STATE, "kry_graph_end: a loop or an if is still open");
  if (!graph) return null_argument("kry_graph_end");
  kry_graph made = malloc(sizeof *made);
  if (!made) return out_of_memory();
  *made = (struct kry_graph_s){recording->graph, recording->keepers, ctx->family->comm.id};
  recording->graph = (Graph){0};
  recording->keepers = (Keepers){0};
  *graph = made;
  return KRY_OK;
}

kry_status kry_graph_end(kry_context ctx, kry_graph *graph) {
  KRY_TRY(context_check(ctx, __func__));
  if (!ctx->recording || !ctx->recording->is_for_graph)
    return kry_context_refuse(ctx, kry_error(KRY_ERR_STATE, "%s: kry_graph_begin has not been called", __func__));
  kry_status status = keep_graph(ctx, graph);
  recordings_free(take_innermost(ctx));
  return kry_context_refuse(ctx, status);
}

[[nodiscard]] static kry_status launch(kry_context ctx, kry_graph graph) {
  if (!graph) return null_argument("kry_graph_launch");
  if (graph->graph.communicates && graph->comm_id != ctx->family->comm.id)
    return kry_error(KRY_ERR_ARGUMENT, "kry_graph_launch: the graph was recorded on another communicator");
  if (!ctx->recording) return launch_and_hold(ctx, &graph->graph, &graph->keepers);
  if (ctx->recording->error.status != KRY_OK) return failure_raise(&ctx->recording->error);
  KRY_TRY(keepers_hold(ctx, &graph->keepers));
  return graph_append(&ctx->recording->graph, &graph->graph);
}

kry_status kry_graph_launch(kry_context ctx, kry_graph graph) {
  KRY_TRY(context_check(ctx, __func__));
  return kry_context_refuse(ctx, launch(ctx, graph));
}

kry_status kry_graph_launch_with_ticket(kry_context ctx, kry_graph graph, kry_ticket *ticket) {
  KRY_TRY(context_check(ctx, __func__));
  if (!ticket) return kry_context_refuse(ctx, null_argument(__func__));
  // Before the launch, which may last until the call returns, and be cancelled by another thread meanwhile.
  *ticket = ctx->ticket = ctx->recording ? 0 : ticket_take();
  kry_status status = launch(ctx, graph);
  ctx->ticket = 0;
  return kry_context_refuse(ctx, status);
}

void kry_graph_destroy(kry_graph graph) {
  if (!graph) return;
  graph_free(&graph->graph);
  keepers_free(&graph->keepers);
  free(graph);
}

[[nodiscard]] static kry_status plan_graph(kry_context ctx, kry_graph graph, const char *call, Plan **plan) {
  KRY_TRY(context_check(ctx, call));
  if (!graph) return null_argument(call);
  return plan_find(&graph->graph, (PlanMode){ctx->family->fuses, true, ctx->family->overlaps}, plan);
}

kry_status kry_graph_get_plan_info_sized(kry_context ctx, kry_graph graph, kry_device device, kry_plan_info *info,
                                         size_t size) {
  if (!info) return null_argument("kry_graph_get_plan_info");
  if (device != KRY_DEVICE_CPU && device != KRY_DEVICE_CUDA)
    return kry_error(KRY_ERR_ARGUMENT, "kry_graph_get_plan_info: the device must be the CPU or CUDA");
  Plan *plan = NULL;
  KRY_TRY(plan_graph(ctx, graph, "kry_graph_get_plan_info", &plan));
  kry_plan_info described = plan_describe(plan, device == KRY_DEVICE_CUDA);
  for (const Task *task = plan->tasks; task < plan->tasks + plan->task_count; task++)
    described.bytes = max64(described.bytes, (int64_t)gpu_bytes_of(task, graph->graph.buffers, NULL));
  plan_release(plan);
  kry_copy_sized(&described, sizeof described, info, size);
  return KRY_OK;
}

kry_status kry_graph_compile(kry_context ctx, kry_graph graph, int compute_capability) {
  Plan *plan = NULL;
  KRY_TRY(plan_graph(ctx, graph, __func__, &plan));
  kry_status status = plan->mode.fused ? cuda_compile_to_cache(plan, compute_capability) : KRY_OK;
  plan_release(plan);
  return status;
}

kry_device kry_graph_last_device(kry_graph graph) {
  return graph ? graph->graph.last_device : KRY_DEVICE_AUTO;
}

kry_status kry_graph_save_dot(kry_context ctx, kry_graph graph, const char *path) {
  KRY_TRY(context_check_not_recording(ctx, __func__));
  Plan *plan = NULL;
  kry_status status = kry_context_agree(ctx, path ? plan_graph(ctx, graph, __func__, &plan) : null_argument(__func__));
  if (status == KRY_OK) status = save_drawing(&ctx->family->comm, &plan, 1, path);
  plan_release(plan);
  return status;
}
