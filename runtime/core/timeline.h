// What happened when, while the profile is on. Times are in nanoseconds.
#pragma once

#include <kryloom/types.h>

// Its texts are constants, or from profile_text.
typedef struct {
  const char *lane, *name, *category;
  const char *stage, *call; // may be NULL
  int64_t began, ended;
  bool is_by_gpu_clock;
} Span;

void timeline_add(Span span);
void timeline_clear(void);

// The calling thread's lane is "caller N", unless it has said that it is something else.
const char *timeline_own_lane(void);
void timeline_name_thread(const char *kind, int number);

// The GPU's clock showed `on_gpu` no sooner than the host's showed `on_host`.
void timeline_compare_clocks(int64_t on_host, int64_t on_gpu);

// A copy, which the caller frees, with times since 1970. `dropped` says how many came after the timeline was full.
[[nodiscard]] kry_status timeline_copy(Span **spans, int *count, int64_t *dropped);
