// Which track a task gets.
#include <cublas_v2.h>
#include <cusparse.h>
#include <sched.h>

#include "runtime/cuda/executor.h"
#include "runtime/cuda/meter.h"
#include "runtime/cuda/own_kernels.h"
#include "runtime/data/gpu.h"

enum { FIRST_URGENT = MAX_STREAMS - 4 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Track tracks[MAX_STREAMS];

// NULL if all are taken.
static Track *choose(const Fence *after, int first, int end) {
  static unsigned turn;
  for (int number = first; number < end; number++)
    if (!tracks[number].is_taken && stream_ends_at(number, after)) return &tracks[number];
  for (int number = first; number < end; number++)
    if (!tracks[number].is_taken && stream_is_idle(number)) return &tracks[number];
  for (int tries = first; tries < end; tries++) {
    Track *track = &tracks[first + turn++ % (end - first)];
    if (!track->is_taken) return track;
  }
  return NULL;
}

[[nodiscard]] static kry_status equip(Track *track) {
  if (track->control.data) return KRY_OK;
  int device;
  track->number = (int)(track - tracks);
  KRY_TRY(cuda_status(cudaGetDevice(&device)));
  KRY_TRY(cuda_status(cudaDeviceGetAttribute(&track->multiprocessors, cudaDevAttrMultiProcessorCount, device)));
  lanes_destroy(&track->lanes);
  KRY_TRY(lanes_create(track->number >= FIRST_URGENT, &track->lanes));
  return pinned_memory_reserve(&track->control, sizeof(Control));
}

static void let_go(Track *track) {
  pthread_mutex_lock(&lock);
  track->is_taken = false;
  pthread_mutex_unlock(&lock);
}

kry_status track_take(const Fence *after, bool is_urgent, Track **track) {
  Track *taken = NULL;
  while (!taken) {
    pthread_mutex_lock(&lock);
    taken = is_urgent ? choose(after, FIRST_URGENT, MAX_STREAMS) : choose(after, 0, FIRST_URGENT);
    if (taken) taken->is_taken = true;
    pthread_mutex_unlock(&lock);
    if (!taken) sched_yield();
  }

  Fence on_others = {0};
  fence_merge(after, &on_others);
  on_others.point[taken - tracks] = 0;
  kry_status status = equip(taken);
  if (status == KRY_OK) status = fence_hold(&on_others, taken->lanes.streams[0]);
  if (status == KRY_OK)
    *track = taken;
  else
    let_go(taken);
  return status;
}

kry_status track_give_back(Track *track, Fence *end) {
  kry_status status = fence_record(track->number, track->lanes.streams[0], end);
  let_go(track);
  return status;
}

[[nodiscard]] static kry_status join_stream(void *stream, const Fence *near, Fence *arrival) {
  Track *track = NULL;
  KRY_TRY(track_take(near, false, &track));
  kry_status status = gpu_event_record(stream, &track->arrival);
  if (status == KRY_OK) status = gpu_event_hold(track->arrival, track->lanes.streams[0]);
  kry_status ended = track_give_back(track, arrival);
  return status != KRY_OK ? status : ended;
}

kry_status cuda_join_stream(void *stream, const Fence *near, Fence *arrival) {
  gpu_enter();
  kry_status status = join_stream(stream, near, arrival);
  gpu_leave();
  return status;
}

void cuda_stop(void) {
  gpu_enter();
  meters_stop();
  own_kernels_unload();
  for (Track *track = tracks; track < tracks + MAX_STREAMS; track++) {
    if (!track->control.data) continue;
    if (track->cublas) cublasDestroy(track->cublas);
    if (track->cusparse) cusparseDestroy(track->cusparse);
    lanes_destroy(&track->lanes);
    gpu_event_destroy(track->arrival);
    gpu_event_destroy(track->mark);
    workspace_free(&track->workspace);
    cudaFree(track->scratch.data);
    cudaFreeHost(track->control.data);
    cudaFreeHost(track->messages.data);
    *track = (Track){0};
  }
  notices_unmap();
  gpu_leave();
}
