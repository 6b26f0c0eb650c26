// Where a launch runs. KRY_DEVICE_AUTO takes the device on which it would end first, counting the launches that are
// there already and the data that would have to move. All of this is under the windows' lock.
#pragma once

#include "runtime/sched/bookings.h"
#include "runtime/sched/context.h"
#include "runtime/sched/forecast.h"

typedef struct {
  bool on_gpu;
  bool is_free; // it could run on the other device too
  bool has_forecast;
  Forecast forecast;
  Stay stays[2];
  // For each device: the largest buffer that is not there, which keeps the account of the whole move.
  Buffer *anchors[2];
} Choice;

// Until some context leaves the choice to the library, nothing is kept track of.
void placement_start(void);
void placement_stop(void);

Choice choose_device(kry_context ctx, const Graph *graph, const Plan *plan);
// Once the launch's device is final. `plan` is the one that the choice was made for.
void settle_choice(const Choice *choice, const Plan *plan, Launch *launch);
