#include "runtime/cuda/executor.h"

#include "runtime/cuda/meter.h"

enum { LEAST_WORKSPACE = 1 << 19 };

static const Node *first_node(const Run *run) {
  return &run->plan->nodes[run->task->first_node];
}

// A graph pays for a loop, or for several kernels that will be launched again. The user's code is captured anew each
// time, since what it launches may have changed.
static bool runs_as_graph(const Run *run) {
  const Task *task = run->task;
  if (!run->plan->mode.fused || task->communicates || !run->launching.uses_graphs) return false;
  return task->has_foreign_code ? task->has_control : task->end_step - task->first_step > 1;
}

[[nodiscard]] static kry_status prepare(Run *run, const Fence *after, bool is_urgent) {
  Track *track = NULL;
  KRY_TRY(track_take(after, is_urgent, &track));
  run->executor_state = track;
  if (run->plan->mode.fused) KRY_TRY(program_load(run));
  if (runs_as_graph(run)) return KRY_OK;
  KRY_TRY(workspace_reserve(&track->workspace, run, LEAST_WORKSPACE, track->lanes.streams[0]));
  KRY_TRY(meter_reserve(run, &track->workspace));
  return reserve_messages(run, track);
}

void cuda_prepare_task(Run *run, const Fence *after, bool is_urgent) {
  run_fail(run, prepare(run, after, is_urgent), first_node(run));
}

void cuda_initialise(Run *run, int slot) {
  const Track *track = run->executor_state;
  const Buffer *buffer = run->buffers[slot];
  if (!track) return;
  cudaError_t error = cudaMemsetAsync(run->addresses[slot], buffer->first_byte, buffer->bytes, track->lanes.streams[0]);
  run_fail(run, cuda_status(error), first_node(run));
}

void cuda_run_task(Run *run) {
  if (runs_as_graph(run))
    run_as_graph(run, run->executor_state);
  else
    run_directly(run, run->executor_state);
}

void cuda_finish_task(Run *run, Fence *end) {
  if (!run->executor_state) return;
  // A stream that cannot record has lost its device, which the next wait reports.
  (void)track_give_back(run->executor_state, end);
  Program *program = run->plan->device_code;
  if (program) fence_merge(end, &program->last_use);
}
