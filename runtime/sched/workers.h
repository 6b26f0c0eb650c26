// StarPU and the team, which all root contexts of a process share.
#pragma once

#include "runtime/sched/sharing.h"

typedef struct {
  Claim claim;
  Share share;
  int threads;       // 0 for one on each core
  int64_t gpu_bytes; // the most to use, or 0
} WorkerRequest;

// Uses StarPU as it is if the program has started it.
[[nodiscard]] kry_status workers_start(const WorkerRequest *request);
void workers_stop(void);

bool workers_are_running(void);
// As they were started, with the GPU that they really have.
const Share *workers_share(void);
