// How long a launch will take on each device: by StarPU's history, or else by the guess; and by how much slower than
// usual the device has just been, as when another process has it.
#pragma once

#include "runtime/graph/measurement.h"
#include "runtime/sched/guess.h"

typedef struct {
  uint64_t key; // of its plan and its sizes
  bool is_first;
  Guess on[2]; // the CPU and the GPU
  // A device that the guess favours is tried, if it has never been measured or not for a long time.
  bool deserves_a_try[2];
} Forecast;

Forecast forecast(const Plan *plan, Buffer *const *buffers);

// Notes where the launch has gone. The listener, if it is not {0}, wants its time. `beside` is the share of the device
// that others are expected to use meanwhile.
Listener forecast_follow(const Forecast *forecast, bool on_gpu, double beside, bool can_be_timed);

void forecasts_forget(void);
