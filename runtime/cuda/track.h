// A track is a stream with all that a task needs on it. A task takes the track that its inputs came from, or else an
// idle one, so it never queues behind work that it does not depend on.
#pragma once

#include "runtime/cuda/library.h"
#include "runtime/graph/run.h"

// A stream and the ones that fork from it.
typedef struct {
  cudaStream_t streams[MAX_LANES];
  cudaEvent_t fork, join;
} Lanes;

// Start from {0}.
[[nodiscard]] kry_status lanes_create(bool is_urgent, Lanes *lanes);
void lanes_destroy(Lanes *lanes);

typedef struct {
  void *data;
  size_t bytes;
} Memory;

// These only grow, and lose their contents when they do. Kernels can reach pinned memory directly.
[[nodiscard]] kry_status device_memory_reserve(Memory *memory, size_t bytes);
[[nodiscard]] kry_status pinned_memory_reserve(Memory *memory, size_t bytes);

// Device memory for a task's control state, for the sums of each lane, and for its meter.
typedef struct {
  Memory memory, meter, mail;
  size_t partials_per_lane, sums_per_lane;
} Workspace;

// Growing waits for the device, so one that many plans use starts with `least_bytes`.
[[nodiscard]] kry_status workspace_reserve(Workspace *workspace, const Run *run, size_t least_bytes,
                                           cudaStream_t stream);
[[nodiscard]] kry_status workspace_reserve_mail(Workspace *workspace, cudaStream_t stream);
void workspace_free(Workspace *workspace);
Control *workspace_control(const Workspace *workspace);
Work workspace_work(const Workspace *workspace, const Run *run, const Step *step);

typedef struct Track {
  int number, multiprocessors;
  bool is_taken;
  void *arrival; // an event, for joining a stream of the user's
  cudaEvent_t mark;
  int64_t metered_since;
  Lanes lanes;
  Workspace workspace;
  Memory scratch;
  Memory control, messages; // pinned
  struct cublasContext *cublas;
  struct cusparseContext *cusparse;
} Track;

// Its stream waits for `after`. An urgent one has the highest priority.
[[nodiscard]] kry_status track_take(const Fence *after, bool is_urgent, Track **track);
// Moves `end` past the work on it.
[[nodiscard]] kry_status track_give_back(Track *track, Fence *end);
// The wait is for the work up to the last mark, and keeps the run's messages moving. `call` is what needs it.
[[nodiscard]] kry_status track_mark(Track *track);
[[nodiscard]] kry_status track_wait(const Track *track, const Run *run, const char *call);

// The blocks for a step's rows: at most one wave, so that no tail of blocks runs alone.
int blocks_for(const Track *track, const Step *step, int64_t rows, int blocks_per_multiprocessor);

// The control state goes down before a task and comes back, by the next wait, in track->control.
[[nodiscard]] kry_status control_upload(Track *track, const Run *run, const Workspace *workspace);
[[nodiscard]] kry_status control_download(Track *track, const Workspace *workspace);
// The first upload with a ticket maps the notices for the GPU.
void notices_unmap(void);

// Whether the host needs something from a task's work, and so cannot leave it on the stream.
static inline bool run_must_end(const Run *run) {
  const Task *task = run->task;
  return task->has_moving_view || task->kind == TASK_HOST ||
         (task->has_control && (task->communicates || run->plan->task_count > 1));
}
