#include "runtime/cuda/meter.h"

#include <sched.h>
#include <stdio.h>

#include "runtime/core/profile.h"
#include "runtime/core/timeline.h"
#include "runtime/cuda/builtin.h"
#include "runtime/cuda/executor.h"

enum { READINGS = 128, LEAST_BYTES = 4096 };

// A meter on its way to the host.
typedef struct {
  Measurement *measurement; // NULL if the reading is free
  Memory pinned;
  Fence end;
  int64_t enqueued;
  int stream;
} Reading;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Reading readings[READINGS];
static atomic_int pending;

static size_t bytes_for(const Measurement *measurement) {
  return max64(meter_bytes(&measurement->blank, measurement->blank.stamp_capacity), LEAST_BYTES);
}

kry_status meter_reserve(const Run *run, Workspace *workspace) {
  return run->measurement ? device_memory_reserve(&workspace->meter, bytes_for(run->measurement)) : KRY_OK;
}

kry_status meter_begin(const Run *run, Track *track, const Workspace *workspace) {
  if (!run->measurement) return KRY_OK;
  track->metered_since = nanoseconds_now();
  return builtin_begin_meter(&run->measurement->blank, workspace->meter.data, track->lanes.streams[0]);
}

kry_status meter_stamp_step(Launcher *launcher, const Step *step) {
  const Run *run = launcher->run;
  if (!run->stage || !run->measurement) return KRY_OK;
  launcher->follows_group = false;
  Work work = {workspace_control(launcher->workspace), .meter = launcher->workspace->meter.data,
               .first_node = step ? step->first_node : NO_NODE};
  const Operand *panel = step ? panel_of(run->plan, &run->plan->nodes[step->first_node]) : NULL;
  BoundOperand bound = panel ? run_bind(run, panel) : (BoundOperand){0};
  return builtin_stamp(&work, step && run->plan->mode.fused ? step->depth : 0, &bound, launcher->lanes->streams[0]);
}

static void deliver(Reading *reading, bool is_sound) {
  const Meter *meter = is_sound ? reading->pinned.data : NULL;
  const char *lane = NULL;
  if (meter && reading->measurement->stage) {
    char name[32];
    snprintf(name, sizeof name, "stream %d", reading->stream);
    lane = profile_text(name);
    timeline_compare_clocks(reading->enqueued, meter->began);
  }
  measurement_end(reading->measurement, meter, lane);
  reading->measurement = NULL;
  pending--;
}

static void collect(bool (*has_ended)(const Fence *)) {
  for (Reading *reading = readings; reading < readings + READINGS && pending > 0; reading++)
    if (reading->measurement && has_ended(&reading->end)) deliver(reading, fence_wait(&reading->end) == KRY_OK);
}

void cuda_collect_measurements(bool asks_gpu) {
  if (pending == 0) return;
  pthread_mutex_lock(&lock);
  collect(asks_gpu ? fence_is_passed : fence_is_known_passed);
  pthread_mutex_unlock(&lock);
}

// Under the lock. A profile waits for one, and anything else goes without.
static Reading *find_free_reading(bool waits) {
  while (pending == READINGS) {
    collect(fence_is_passed);
    if (pending < READINGS) break;
    if (!waits) return NULL;
    sched_yield();
  }
  Reading *reading = readings;
  while (reading->measurement) reading++;
  return reading;
}

[[nodiscard]] static kry_status send_meter(Run *run, Track *track, const Workspace *workspace, Reading *reading) {
  cudaStream_t stream = track->lanes.streams[0];
  KRY_TRY(pinned_memory_reserve(&reading->pinned, bytes_for(run->measurement)));
  const Control *control = run->task->has_control ? workspace_control(workspace) : NULL;
  KRY_TRY(builtin_end_meter(workspace->meter.data, control, reading->pinned.data, stream));
  *reading = (Reading){.pinned = reading->pinned, .enqueued = track->metered_since, .stream = track->number};
  KRY_TRY(fence_record(track->number, stream, &reading->end));
  reading->measurement = run->measurement;
  run->measurement = NULL;
  pending++;
  return KRY_OK;
}

kry_status meter_end(Run *run, Track *track, const Workspace *workspace) {
  if (!run->measurement) return KRY_OK;
  pthread_mutex_lock(&lock);
  Reading *reading = find_free_reading(run->stage);
  kry_status status = reading ? send_meter(run, track, workspace, reading) : KRY_OK;
  pthread_mutex_unlock(&lock);
  return status;
}

void meters_stop(void) {
  cuda_collect_measurements(true);
  for (Reading *reading = readings; reading < readings + READINGS; reading++) {
    if (reading->measurement) deliver(reading, false);
    if (reading->pinned.data) cudaFreeHost(reading->pinned.data);
    *reading = (Reading){0};
  }
}
