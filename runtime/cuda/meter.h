// Times a task on the GPU's own clock, without waiting for it. Generated kernels stamp their steps themselves.
#pragma once

#include "runtime/cuda/program.h"

// All of these do nothing for a run that is not timed.

// Before anything is captured or launched that stamps.
[[nodiscard]] kry_status meter_reserve(const Run *run, Workspace *workspace);
// Around the task's work on the track. The end takes over the run's measurement.
[[nodiscard]] kry_status meter_begin(const Run *run, Track *track, const Workspace *workspace);
[[nodiscard]] kry_status meter_end(Run *run, Track *track, const Workspace *workspace);

// For a profile: before a step that has no generated kernel, or before a pause for NULL.
[[nodiscard]] kry_status meter_stamp_step(Launcher *launcher, const Step *step);

// When every stream is idle.
void meters_stop(void);
