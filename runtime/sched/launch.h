// A launch is one run of a plan on particular buffers.
#pragma once

#include "runtime/comm/network.h"

// The launches of one context. It lasts until the context has gone and they have ended.
typedef struct {
  int references;
  atomic_int unfinished;
  bool is_orphan; // its context has gone
  const Failure *failure;
  uint64_t busy_in_scan, fenced_in_scan;
  Fence follows; // what its later launches wait for on the GPU
  Fence issued;  // the end of that, and of its launches that have ended
} Queue;

// Lets the caller wait for a launch, in funnel_serve.
typedef struct {
  Funnel funnel;
  const Failure *failure;
} Completion;

typedef enum {
  LAUNCH_HELD,      // behind an earlier one
  LAUNCH_STEPPING,  // some of its tasks are still to be submitted
  LAUNCH_SUBMITTED, // StarPU orders what is left
} LaunchState;

typedef struct Launch {
  Plan *plan; // NULL for a fence, which holds back its queue until `awaited` has nothing earlier
  Queue *queue, *awaited;
  bool takes_failure; // of `awaited`
  Buffer **buffers;
  Value *literals;
  bool on_gpu;
  bool reads_from_gpu; // it is a read by the host, of something that may be there
  bool forbids_transfers;
  bool checks_decisions; // for -kry_check
  int priority;
  GpuLaunching launching;
  int64_t ticket;
  Fence follows;
  Channel channel;
  pthread_t caller;
  Completion *completion;
  const char *stage; // NULL unless it is profiled
  Listener listener; // until its one task starts
  uint64_t booking;
  Fence issued;           // the end of its work on the GPU, if it is booked
  const Failure *refusal; // why it cannot run; its tasks only mark their outputs, and keep communicating

  _Atomic(const Failure *) failure;
  // These belong to the one task that the launch is waiting for, while there is one.
  Control control;
  bool is_abandoned;

  // The rest belongs to the dispatcher's lock.
  uint64_t serial;
  LaunchState state;
  int next_task, tasks_in_flight;
  const Task *awaited_task;
  struct Launch *previous, *next;
} Launch;

// Whether the launch must see a task end before it goes on: for its conditions, or to keep the order of messages.
static inline bool launch_waits_for(const Task *task) {
  return task->has_control || task->communicates;
}

// The GPU memory that a task needs at once. Adds to `missing`, unless it is NULL, what may not be there yet.
size_t gpu_bytes_of(const Task *task, Buffer *const *buffers, size_t *missing);
