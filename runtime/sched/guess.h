// The first guess at a launch's time, from its kernels and the bytes that they move.
#pragma once

#include "runtime/graph/plan.h"
#include "runtime/sched/sharing.h"

// Of all its loops together, until a launch has been seen to run.
enum { USUAL_TURNS = 100 };

typedef struct {
  double kernels, nodes, bytes, messages, tasks;
  double host_bytes; // of tasks that cannot run on the GPU
} Effort;

typedef struct {
  Effort once, each_turn;
  int64_t rows; // the most of any kernel
  double bytes; // of all its data
} Workload;

typedef struct {
  double busy;     // seconds on the device, with nothing else there
  double overhead; // before and after those
  double width;    // the share of the device that it keeps busy
  double teamless; // seconds that it takes longer if the CPU's team is not free
} Guess;

void guess_start(const Share *share, unsigned gpu_memory_node);

Workload workload_of(const Plan *plan, Buffer *const *buffers);
// Jacobi-CG on a 7-point stencil.
Workload usual_workload(int64_t rows, bool communicates);

Guess guess(const Workload *workload, double turns, bool on_gpu);
double guess_transfer(const Buffer *buffer, bool to_gpu);
// Loading a recording's kernels from the disk cache, and building a CUDA graph of them.
double guess_loading(const Plan *plan);
double guess_capture(const Plan *plan);
