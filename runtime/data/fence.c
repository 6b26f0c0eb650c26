#include "runtime/data/fence.h"

#include <sched.h>
#include <time.h>

#include "runtime/core/common.h"
#include "runtime/data/gpu.h"

// A stream holds this many tasks at most: a point's event is used again only when it has been passed.
enum { EVENTS = 256 };
static constexpr double seconds_of_polling = 5e-3;
static const struct timespec nap = {.tv_nsec = 20000};

static struct {
  _Atomic uint64_t recorded, passed;
  void *events[EVENTS];
} lines[MAX_STREAMS];

static void raise_to(uint64_t point, _Atomic uint64_t *mark) {
  uint64_t known = atomic_load_explicit(mark, memory_order_relaxed);
  while (known < point && !atomic_compare_exchange_weak(mark, &known, point)) continue;
}

void fence_merge(const Fence *other, Fence *fence) {
  for (int number = 0; number < MAX_STREAMS; number++) raise_to(other->point[number], &fence->point[number]);
}

// If the query fails, `*is_passed` is true: a lost device runs nothing, and the next wait reports it.
[[nodiscard]] static kry_status ask_about(int number, uint64_t point, bool *is_passed) {
  *is_passed = true;
  if (point <= lines[number].passed) return KRY_OK;
  KRY_TRY(gpu_event_is_passed(lines[number].events[point % EVENTS], is_passed));
  if (*is_passed) raise_to(point, &lines[number].passed);
  return KRY_OK;
}

// Polls, and yields: the launcher may have bound all of this rank's threads to one core.
[[nodiscard]] static kry_status wait_for(int number, uint64_t point) {
  if (point <= lines[number].passed) return KRY_OK;
  for (double began = seconds_now();;) {
    bool is_passed;
    KRY_TRY(ask_about(number, point, &is_passed));
    if (is_passed) return KRY_OK;
    if (seconds_now() - began < seconds_of_polling)
      sched_yield();
    else
      nanosleep(&nap, NULL);
  }
}

bool fence_is_passed(const Fence *fence) {
  bool is_passed = true;
  for (int number = 0; number < MAX_STREAMS && is_passed; number++)
    (void)ask_about(number, fence->point[number], &is_passed);
  return is_passed;
}

bool fence_is_known_passed(const Fence *fence) {
  for (int number = 0; number < MAX_STREAMS; number++)
    if (fence->point[number] > lines[number].passed) return false;
  return true;
}

kry_status fence_wait(const Fence *fence) {
  for (int number = 0; number < MAX_STREAMS; number++) KRY_TRY(wait_for(number, fence->point[number]));
  return KRY_OK;
}

kry_status fence_hold(const Fence *fence, void *stream) {
  for (int number = 0; number < MAX_STREAMS; number++) {
    uint64_t point = fence->point[number];
    if (point > lines[number].passed) KRY_TRY(gpu_event_hold(lines[number].events[point % EVENTS], stream));
  }
  return KRY_OK;
}

kry_status fence_record(int number, void *stream, Fence *fence) {
  uint64_t point = lines[number].recorded + 1;
  if (point > EVENTS) KRY_TRY(wait_for(number, point - EVENTS));
  KRY_TRY(gpu_event_record(stream, &lines[number].events[point % EVENTS]));
  lines[number].recorded = point;
  raise_to(point, &fence->point[number]);
  return KRY_OK;
}

bool stream_is_idle(int number) {
  bool is_passed;
  (void)ask_about(number, lines[number].recorded, &is_passed);
  return is_passed;
}

bool stream_ends_at(int number, const Fence *fence) {
  return fence->point[number] > 0 && fence->point[number] == lines[number].recorded;
}

void fence_at_ends(Fence *fence) {
  for (int number = 0; number < MAX_STREAMS; number++) fence->point[number] = lines[number].recorded;
}

// The points go on from where they are, since objects with fences may outlast this.
void fences_stop(void) {
  for (int number = 0; number < MAX_STREAMS; number++) {
    lines[number].passed = lines[number].recorded;
    for (void **event = lines[number].events; event < lines[number].events + EVENTS; event++) {
      if (*event) gpu_event_destroy(*event);
      *event = NULL;
    }
  }
}
