// One run of a task that is timed: step by step for the profile, or as a whole for the placement of later ones.
#pragma once

#include "runtime/graph/cost.h"
#include "runtime/graph/meter.h"

// It is told once, of 0 seconds if the run could not be timed.
typedef struct {
  void (*tell)(void *self, double seconds, int64_t turns);
  void *self;
} Listener;

// It outlasts the task, whose work may still be on a stream.
typedef struct {
  Plan *plan;
  const Task *task;
  const char *stage; // NULL unless it is for the profile
  Listener listener; // may be {0}
  Meter blank;       // what its meter starts as
  bool on_gpu;
  Cost costs[]; // for each of the task's nodes, if it is for the profile
} Measurement;

// NULL if memory ran out.
Measurement *measurement_begin(Plan *plan, const Task *task, Buffer *const *buffers, bool on_gpu, const char *stage,
                               Listener listener);
// Frees it. Without a meter, nothing was timed. The steps go on the timeline's `lane`.
void measurement_end(Measurement *measurement, const Meter *meter, const char *lane);
