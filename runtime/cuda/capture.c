// A task as one CUDA graph. A loop is a WHILE node; since a turn of that costs several kernel launches, an innermost
// loop's body holds several iterations, and those past the end return at once. The user's kernels cannot, and so lie in
// IF nodes. A simple loop over few rows is one kernel instead.
#include <stdlib.h>

#include "runtime/core/common.h"
#include "runtime/cuda/builtin.h"
#include "runtime/cuda/meter.h"

enum { KERNELS_PER_TURN = 48, CAPTURE_ATTEMPTS = 4 };

static pthread_rwlock_t captures = PTHREAD_RWLOCK_INITIALIZER;

void captures_pause(void) {
  pthread_rwlock_wrlock(&captures);
}

void captures_resume(void) {
  pthread_rwlock_unlock(&captures);
}

[[nodiscard]] static kry_status capture_steps(Launcher *launcher, int first, int end);

static bool is_foreign(const Plan *plan, const Step *step) {
  return step->kind == STEP_OPAQUE && plan->nodes[step->first_node].operation->on_gpu;
}

static int iterations_per_turn(const Plan *plan, int begin) {
  int end = plan->steps[begin].partner;
  for (int s = begin + 1; s < end; s++)
    if (plan->steps[s].kind == STEP_LOOP_BEGIN || is_foreign(plan, &plan->steps[s])) return 1;
  return (int)max64(1, KERNELS_PER_TURN / (end - begin - 1));
}

[[nodiscard]] static kry_status set_condition(Launcher *launcher, cudaGraphConditionalHandle handle, int begin) {
  launcher->follows_group = false;
  return builtin_set_condition(handle, workspace_control(launcher->workspace), launcher->run->plan->steps[begin].depth,
                               launcher->lanes->streams[0]);
}

[[nodiscard]] static kry_status capture_turn(Launcher *launcher, cudaGraphConditionalHandle handle, int begin) {
  const Plan *plan = launcher->run->plan;
  for (int copies = iterations_per_turn(plan, begin); copies > 0; copies--)
    KRY_TRY(capture_steps(launcher, begin + 1, plan->steps[begin].partner));
  return set_condition(launcher, handle, begin);
}

// A stream stays in a capture until that ends, so each body is captured on streams of its own.
[[nodiscard]] static kry_status capture_body(const Launcher *outer, cudaGraph_t body, cudaGraphConditionalHandle handle,
                                             int begin) {
  Lanes lanes = {0};
  Launcher launcher = *outer;
  launcher.lanes = &lanes;
  kry_status status = lanes_create(false, &lanes);
  cudaStream_t stream = lanes.streams[0];
  if (status == KRY_OK)
    status = cuda_status(cudaStreamBeginCaptureToGraph(stream, body, NULL, NULL, 0, cudaStreamCaptureModeThreadLocal));
  if (status == KRY_OK) {
    status = capture_turn(&launcher, handle, begin);
    cudaError_t ended = cudaStreamEndCapture(stream, &body);
    if (status == KRY_OK) status = cuda_status(ended);
  }
  lanes_destroy(&lanes);
  return status;
}

typedef struct {
  cudaGraph_t graph;
  const cudaGraphNode_t *nodes;
  size_t count;
} Frontier;

// CUDA 13 gave the plain names to what 12 calls _v2 and _v3.
#if CUDART_VERSION < 13000
#undef cudaStreamGetCaptureInfo // CUDA 12 defines it as cudaStreamGetCaptureInfo_v2
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaGraphAddNode cudaGraphAddNode_v2
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#endif

[[nodiscard]] static kry_status find_frontier(cudaStream_t stream, Frontier *frontier) {
  enum cudaStreamCaptureStatus state;
  const cudaGraphEdgeData *edges;
  return cuda_status(
      cudaStreamGetCaptureInfo(stream, &state, NULL, &frontier->graph, &frontier->nodes, &edges, &frontier->count));
}

[[nodiscard]] static kry_status capture_conditional(Launcher *launcher, int begin, bool is_loop) {
  cudaStream_t stream = launcher->lanes->streams[0];
  Frontier frontier;
  cudaGraphConditionalHandle handle;
  KRY_TRY(find_frontier(stream, &frontier));
  KRY_TRY(cuda_status(cudaGraphConditionalHandleCreate(&handle, frontier.graph, 0, 0)));
  KRY_TRY(set_condition(launcher, handle, begin));

  struct cudaGraphNodeParams body = {.type = cudaGraphNodeTypeConditional};
  body.conditional = (struct cudaConditionalNodeParams){
      .handle = handle, .type = is_loop ? cudaGraphCondTypeWhile : cudaGraphCondTypeIf, .size = 1};
  cudaGraphNode_t node;
  KRY_TRY(find_frontier(stream, &frontier));
  KRY_TRY(cuda_status(cudaGraphAddNode(&node, frontier.graph, frontier.nodes, NULL, frontier.count, &body)));
  KRY_TRY(cuda_status(cudaStreamUpdateCaptureDependencies(stream, &node, NULL, 1, cudaStreamSetCaptureDependencies)));
  if (is_loop) return capture_body(launcher, body.conditional.phGraph_out[0], handle, begin);
  return cuda_status(
      cudaGraphAddChildGraphNode(&node, body.conditional.phGraph_out[0], NULL, 0, launcher->foreign[begin]));
}

[[nodiscard]] static kry_status capture_steps(Launcher *launcher, int first, int end) {
  for (int s = first; s < end; s++) {
    const Step *step = &launcher->run->plan->steps[s];
    Work work = workspace_work(launcher->workspace, launcher->run, step);
    if (step->kind == STEP_GROUP) {
      KRY_TRY(launch_group(launcher, s, work));
    } else if (step->kind == STEP_LOOP_BEGIN) {
      KRY_TRY(is_one_kernel(launcher, s) ? launch_loop(launcher, s) : capture_conditional(launcher, s, true));
      s = step->partner;
    } else if (!is_foreign(launcher->run->plan, step)) {
      KRY_TRY(launch_node(launcher, step, work));
    } else {
      KRY_TRY(meter_stamp_step(launcher, step));
      KRY_TRY(capture_conditional(launcher, s, false));
    }
  }
  return KRY_OK;
}

// Alone and first, since code that cannot be captured spoils every capture that its thread has open.
[[nodiscard]] static kry_status capture_foreign(Run *run, const Node *node, cudaStream_t stream, cudaGraph_t *graph) {
  KRY_TRY(cuda_status(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal)));
  kry_status status = run_opaque(run, node, stream);
  if (cudaStreamEndCapture(stream, graph) != cudaSuccess) {
    cudaGetLastError();
    *graph = NULL;
    status =
        kry_error(KRY_ERR_CALLBACK, "its CUDA function cannot be captured in a graph; give it KRY_TASK_SYNCHRONIZES");
  }
  run_fail(run, status, node);
  return status;
}

[[nodiscard]] static kry_status capture_all(Launcher *launcher, cudaGraphExec_t *executable) {
  Run *run = launcher->run;
  cudaStream_t stream = launcher->lanes->streams[0];
  for (int s = run->task->first_step; s < run->task->end_step; s++)
    if (is_foreign(run->plan, &run->plan->steps[s]))
      KRY_TRY(capture_foreign(run, &run->plan->nodes[run->plan->steps[s].first_node], stream, &launcher->foreign[s]));

  KRY_TRY(cuda_status(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal)));
  kry_status status = capture_steps(launcher, run->task->first_step, run->task->end_step);
  cudaGraph_t graph = NULL;
  cudaError_t ended = cudaStreamEndCapture(stream, &graph);
  if (status == KRY_OK) status = cuda_status(ended);
  if (status == KRY_OK) status = cuda_status(cudaGraphInstantiate(executable, graph, 0));
  if (graph) cudaGraphDestroy(graph);
  return status;
}

[[nodiscard]] static kry_status capture_once(Launcher launcher, cudaGraphExec_t *executable) {
  int steps = launcher.run->plan->step_count;
  Lanes lanes = {0};
  launcher.lanes = &lanes;
  launcher.foreign = allocate(steps, sizeof(cudaGraph_t));
  if (!launcher.foreign) return out_of_memory();
  kry_status status = lanes_create(false, &lanes);
  pthread_rwlock_rdlock(&captures);
  if (status == KRY_OK) status = capture_all(&launcher, executable);
  pthread_rwlock_unlock(&captures);
  lanes_destroy(&lanes);
  for (int s = 0; s < steps; s++)
    if (launcher.foreign[s]) cudaGraphDestroy(launcher.foreign[s]);
  free(launcher.foreign);
  return status;
}

kry_status capture_task(Run *run, Track *track, BoundGraph *bound) {
  Launcher launcher = {run, track, &bound->workspace, .loop_rows = run->launching.loop_rows};
  int loop_kernels = 0;
  for (int s = run->task->first_step; s < run->task->end_step; s++)
    loop_kernels += run->plan->steps[s].kind == STEP_LOOP_BEGIN && is_one_kernel(&launcher, s);
  KRY_TRY(workspace_reserve(&bound->workspace, run, 0, track->lanes.streams[0]));
  if (loop_kernels > 0) KRY_TRY(workspace_reserve_mail(&bound->workspace, track->lanes.streams[0]));

  // Another thread spoils a capture if it waits for the whole device meanwhile. And a GPU that is shared through MPS
  // refuses a cooperative launch inside a conditional node, so the last attempt has none.
  kry_status status = KRY_ERR_DEVICE;
  for (int left = CAPTURE_ATTEMPTS; left > 0 && status == KRY_ERR_DEVICE; left--) {
    if (left == 1) launcher.loop_rows = 0;
    status = capture_once(launcher, &bound->graph);
    if (run->failure) break;
  }
  if (status == KRY_OK && loop_kernels > 0 && launcher.loop_rows > 0) count_event(KRY_COUNT_LOOP_KERNELS);
  count_event(KRY_COUNT_CUDA_GRAPHS);
  return status;
}
