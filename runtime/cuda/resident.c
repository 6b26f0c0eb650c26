// The CUDA graphs of a plan's resident tasks: finding them again, and launching them.
#include "runtime/core/common.h"
#include "runtime/cuda/meter.h"
#include "runtime/graph/explain.h"

// Once all plans together have this many, each makes do with those that it has, or with a few.
enum { MANY_GRAPHS = 512, FEW_GRAPHS = 8 };
static atomic_int graph_count;

static void mix(const void *data, size_t bytes, XXH128_hash_t *hash) {
  XXH128_hash_t both[] = {*hash, XXH3_128bits(data, bytes)};
  *hash = XXH3_128bits(both, sizeof both);
}

static XXH128_hash_t hash_binding(const Run *run) {
  XXH128_hash_t hash = {.low64 = run->task->first_step, .high64 = run->stage != NULL};
  mix(&run->launching.loop_rows, sizeof run->launching.loop_rows, &hash);
  mix(run->addresses, run->plan->slot_count * sizeof(void *), &hash);
  mix(run->literals, run->plan->literal_count * sizeof(Value), &hash);
  for (int slot = 0; slot < run->plan->slot_count; slot++) {
    const Buffer *buffer = run->buffers[slot];
    if (buffer->kind != BUFFER_SCALAR) mix((int64_t[]){buffer->rows, buffer->stride}, 2 * sizeof(int64_t), &hash);
  }
  return hash;
}

static void forget_graph(BoundGraph *bound) {
  if (!bound->graph) return;
  cudaGraphExecDestroy(bound->graph);
  bound->graph = NULL;
  graph_count--;
}

void bound_graph_clear(BoundGraph *bound) {
  (void)fence_wait(&bound->last_run);
  forget_graph(bound);
  workspace_free(&bound->workspace);
}

// The graph with this binding, or else the one to replace; NULL if all are being launched.
static BoundGraph *take_graph(const Run *run, XXH128_hash_t binding) {
  Program *program = run->plan->device_code;
  BoundGraph *taken = NULL;
  pthread_mutex_lock(&run->plan->device_lock);
  for (BoundGraph *bound = program->graphs; bound < program->graphs + CACHED_GRAPHS; bound++) {
    if (bound->last_use == 0 && bound >= program->graphs + FEW_GRAPHS && graph_count >= MANY_GRAPHS) break;
    if (bound->is_in_use) continue;
    bool matches = XXH128_isEqual(bound->binding, binding);
    if (matches || !taken || bound->last_use < taken->last_use) taken = bound;
    if (matches || bound->last_use == 0) break;
  }
  if (taken) {
    taken->is_in_use = true;
    taken->last_use = ++program->clock;
  }
  pthread_mutex_unlock(&run->plan->device_lock);
  return taken;
}

[[nodiscard]] static kry_status replay(Run *run, Track *track, BoundGraph *bound, XXH128_hash_t binding) {
  cudaStream_t stream = track->lanes.streams[0];
  if (!XXH128_isEqual(bound->binding, binding) || run->task->has_foreign_code) forget_graph(bound);
  bound->binding = binding;
  KRY_TRY(fence_hold(&bound->last_run, stream));
  KRY_TRY(meter_reserve(run, &bound->workspace));
  if (!bound->graph) {
    KRY_TRY(capture_task(run, track, bound));
    graph_count++;
  }
  KRY_TRY(meter_begin(run, track, &bound->workspace));
  KRY_TRY(control_upload(track, run, &bound->workspace));
  KRY_TRY(cuda_status(cudaGraphLaunch(bound->graph, stream)));
  KRY_TRY(meter_end(run, track, &bound->workspace));
  if (!run_must_end(run)) return fence_record(track->number, stream, &bound->last_run);
  KRY_TRY(control_download(track, &bound->workspace));
  KRY_TRY(track_mark(track));
  KRY_TRY(track_wait(track, run, name_task(run->plan, run->task)));
  run->control = *(const Control *)track->control.data;
  return KRY_OK;
}

void run_as_graph(Run *run, Track *track) {
  XXH128_hash_t binding = hash_binding(run);
  BoundGraph *cached = take_graph(run, binding), spare = {0};
  run_fail(run, replay(run, track, cached ? cached : &spare, binding), &run->plan->nodes[run->task->first_node]);
  bound_graph_clear(&spare);
  pthread_mutex_lock(&run->plan->device_lock);
  if (cached) cached->is_in_use = false;
  pthread_mutex_unlock(&run->plan->device_lock);
}
