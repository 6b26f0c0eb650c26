// Runs a task on a GPU. A fused plan runs generated kernels; an unfused one runs cuBLAS, cuSPARSE and built-in kernels.
// A task's work is left on its stream, unless the host needs something from it.
#pragma once

#include "runtime/graph/run.h"

// Before a fused plan's first task, by one caller at a time.
[[nodiscard]] kry_status cuda_compile_plan(Plan *plan, int capability);
// Only fills the disk cache, and needs no GPU.
[[nodiscard]] kry_status cuda_compile_to_cache(const Plan *plan, int capability);

// On a CUDA worker. What can fail before any work starts is done by cuda_prepare_task, into run->failure.
void cuda_prepare_task(Run *run, const Fence *after, bool is_urgent);
// Fills a buffer that no task has used yet.
void cuda_initialise(Run *run, int slot);
void cuda_run_task(Run *run);
// Moves `end` past the task's work.
void cuda_finish_task(Run *run, Fence *end);

// Ends the measurements whose work is done; without `asks_gpu`, only those that are known to be.
void cuda_collect_measurements(bool asks_gpu);

// An NVTX range, which may end on another thread.
uint64_t cuda_range_begin(const char *name);
void cuda_range_end(uint64_t range);

// Moves `arrival` past the work so far on a stream of the user's, and past `near`.
[[nodiscard]] kry_status cuda_join_stream(void *stream, const Fence *near, Fence *arrival);

// Frees the streams, when none is at work.
void cuda_stop(void);
