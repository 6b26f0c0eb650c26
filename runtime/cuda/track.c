#include "runtime/cuda/track.h"

#include <sched.h>

#include "runtime/core/common.h"
#include "runtime/core/profile.h"
#include "runtime/cuda/builtin.h"
#include "runtime/graph/tickets.h"

enum { MAX_BLOCKS = 2048, MAX_PARTIALS = 1 << 22, ALIGNMENT = 512 };

kry_status lanes_create(bool is_urgent, Lanes *lanes) {
  int least, greatest;
  KRY_TRY(cuda_status(cudaDeviceGetStreamPriorityRange(&least, &greatest)));
  for (cudaStream_t *stream = lanes->streams; stream < lanes->streams + MAX_LANES; stream++)
    KRY_TRY(cuda_status(cudaStreamCreateWithPriority(stream, cudaStreamNonBlocking, is_urgent ? greatest : least)));
  KRY_TRY(cuda_status(cudaEventCreateWithFlags(&lanes->fork, cudaEventDisableTiming)));
  return cuda_status(cudaEventCreateWithFlags(&lanes->join, cudaEventDisableTiming));
}

void lanes_destroy(Lanes *lanes) {
  for (int lane = 0; lane < MAX_LANES; lane++)
    if (lanes->streams[lane]) cudaStreamDestroy(lanes->streams[lane]);
  if (lanes->fork) cudaEventDestroy(lanes->fork);
  if (lanes->join) cudaEventDestroy(lanes->join);
  *lanes = (Lanes){0};
}

[[nodiscard]] static kry_status memory_reserve(Memory *memory, size_t bytes, cudaError_t (*get)(void **, size_t),
                                               cudaError_t (*give_back)(void *)) {
  if (bytes <= memory->bytes) return KRY_OK;
  give_back(memory->data);
  *memory = (Memory){0};
  KRY_TRY(cuda_status(get(&memory->data, bytes)));
  memory->bytes = bytes;
  return KRY_OK;
}

kry_status device_memory_reserve(Memory *memory, size_t bytes) {
  return memory_reserve(memory, bytes, cudaMalloc, cudaFree);
}

kry_status pinned_memory_reserve(Memory *memory, size_t bytes) {
  return memory_reserve(memory, bytes, cudaMallocHost, cudaFreeHost);
}

static int most_blocks(const Step *step) {
  return (int)max64(1, min64(MAX_BLOCKS, MAX_PARTIALS / max64(step->sum_count, 1)));
}

int blocks_for(const Track *track, const Step *step, int64_t rows, int blocks_per_multiprocessor) {
  int64_t wave = min64((int64_t)track->multiprocessors * blocks_per_multiprocessor, most_blocks(step));
  return (int)max64(1, min64(divide_up(rows, BLOCK_THREADS), wave));
}

// The control state, then a counter for each lane, then each lane's partial sums and sums.
kry_status workspace_reserve(Workspace *workspace, const Run *run, size_t least_bytes, cudaStream_t stream) {
  static_assert(sizeof(Control) <= ALIGNMENT, "the counters follow it");
  int64_t partials = 0, sums = 0, lanes = 1;
  for (const Step *step = run->plan->steps + run->task->first_step; step < run->plan->steps + run->task->end_step;
       step++) {
    partials = max64(partials, (int64_t)step->sum_count * most_blocks(step));
    sums = max64(sums, step->sum_count);
    lanes = max64(lanes, step->lane + 1);
  }
  workspace->partials_per_lane = partials;
  workspace->sums_per_lane = sums;
  size_t header = (size_t)ALIGNMENT * (1 + MAX_LANES), bytes = header + lanes * (partials + sums) * sizeof(double);
  if (bytes <= workspace->memory.bytes) return KRY_OK;
  KRY_TRY(device_memory_reserve(&workspace->memory, bytes > least_bytes ? bytes : least_bytes));
  return cuda_status(cudaMemsetAsync(workspace->memory.data, 0, workspace->memory.bytes, stream));
}

kry_status workspace_reserve_mail(Workspace *workspace, cudaStream_t stream) {
  if (workspace->mail.data) return KRY_OK;
  KRY_TRY(device_memory_reserve(&workspace->mail, sizeof(Mail)));
  return cuda_status(cudaMemsetAsync(workspace->mail.data, 0, sizeof(Mail), stream));
}

void workspace_free(Workspace *workspace) {
  if (workspace->mail.data) cudaFree(workspace->mail.data);
  if (workspace->memory.data) cudaFree(workspace->memory.data);
  if (workspace->meter.data) cudaFree(workspace->meter.data);
  *workspace = (Workspace){0};
}

Control *workspace_control(const Workspace *workspace) {
  return workspace->memory.data;
}

Work workspace_work(const Workspace *workspace, const Run *run, const Step *step) {
  char *memory = workspace->memory.data;
  double *partials = (double *)(memory + (size_t)ALIGNMENT * (1 + MAX_LANES));
  partials += step->lane * (workspace->partials_per_lane + workspace->sums_per_lane);
  return (Work){.control = workspace_control(workspace),
                .arrived = (unsigned *)(memory + (size_t)ALIGNMENT * (1 + step->lane)),
                .partials = partials,
                .sums = partials + workspace->partials_per_lane,
                .mail = workspace->mail.data,
                .meter = run->stage ? workspace->meter.data : NULL,
                .rows = step->rows_slot == NO_SLOT ? 0 : (int)run->buffers[step->rows_slot]->rows,
                .first_node = step->first_node};
}

kry_status track_mark(Track *track) {
  if (!track->mark) KRY_TRY(cuda_status(cudaEventCreateWithFlags(&track->mark, cudaEventDisableTiming)));
  return cuda_status(cudaEventRecord(track->mark, track->lanes.streams[0]));
}

// Polls and yields: the launcher may have bound all of this rank's threads to one core.
kry_status track_wait(const Track *track, const Run *run, const char *call) {
  count_event(KRY_COUNT_CUDA_WAITS);
  int64_t began = run->stage ? profile_clock() : 0;
  cudaError_t state;
  while ((state = cudaEventQuery(track->mark)) == cudaErrorNotReady) {
    if (run->summing || run->exchanging) run->network.make_progress(run->network.self);
    sched_yield();
  }
  profile_add_wait(run->stage, call, "a worker waits for the GPU", began);
  return cuda_status(state);
}

static pthread_mutex_t notices_lock = PTHREAD_MUTEX_INITIALIZER;
static long long *notices_on_gpu;

[[nodiscard]] static kry_status map_notices(void) {
  pthread_mutex_lock(&notices_lock);
  void *notices = (void *)ticket_notices;
  cudaError_t error =
      notices_on_gpu ? cudaSuccess : cudaHostRegister(notices, sizeof ticket_notices, cudaHostRegisterMapped);
  if (!notices_on_gpu && error == cudaSuccess) error = cudaHostGetDevicePointer((void **)&notices_on_gpu, notices, 0);
  pthread_mutex_unlock(&notices_lock);
  return cuda_status(error);
}

void notices_unmap(void) {
  if (notices_on_gpu) cudaHostUnregister((void *)ticket_notices);
  notices_on_gpu = NULL;
}

// As a kernel's argument, since the next task may need the pinned copy while this one is still on its stream.
kry_status control_upload(Track *track, const Run *run, const Workspace *workspace) {
  Control control = run_must_end(run) ? run->control : (Control){.ticket = run->control.ticket};
  if (run->control.notice) {
    KRY_TRY(map_notices());
    control.notice = notices_on_gpu + notice_number(control.ticket);
  }
  return builtin_set_control(&control, workspace_control(workspace), track->lanes.streams[0]);
}

kry_status control_download(Track *track, const Workspace *workspace) {
  return cuda_status(cudaMemcpyAsync(track->control.data, workspace_control(workspace), sizeof(Control),
                                     cudaMemcpyDeviceToHost, track->lanes.streams[0]));
}
