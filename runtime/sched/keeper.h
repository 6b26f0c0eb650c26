// Keepers, and the lists of them that recordings and graphs hold.
#pragma once

#include <kryloom/task.h>

#include "runtime/sched/dispatch.h"

struct kry_keeper_s {
  atomic_int references;
  void (*destroy)(void *data);
  void *data;
  pthread_mutex_t lock;
  Milestone *milestones; // for each context that may still use the data
  int milestone_count, milestone_capacity;
};

// It starts as {0}.
typedef struct {
  kry_keeper *all;
  int count, capacity;
} Keepers;

// kry_keeper_hold for each.
[[nodiscard]] kry_status keepers_hold(kry_context ctx, const Keepers *keepers);
// It may wait, and call the user's code, so no lock may be held.
void keepers_free(Keepers *keepers);
