// One task of a plan, bound to the memory of one device: what an executor is given.
#pragma once

#include "runtime/core/common.h"
#include "runtime/graph/measurement.h"

// The executors reach MPI through this.
typedef struct {
  void *self;
  // One sum and one exchange may be in flight. The first `extremes` of the doubles are pairs. Unless a sum
  // `runs_on`, on all ranks, its end must follow at once.
  kry_status (*start_sum)(void *self, double *sums, int extremes, int count, bool runs_on), (*end_sum)(void *self);
  // `halo` is the attachment of an exchange's list of rows. Only the end is sure to fill `received`.
  // A NULL `sent` tells the neighbours that this rank has failed, which sets their `is_spoiled`.
  kry_status (*start_exchange)(void *self, void *halo, const void *sent, void *received, int entry_size);
  kry_status (*end_exchange)(void *self, bool *is_spoiled);
  int (*messages_sent)(const void *halo); // in one exchange
  // MPI moves messages only while it is called. True if an exchange is then known to have arrived.
  bool (*make_progress)(void *self);
  // Calls a host task that uses MPI, on a thread that may.
  kry_status (*call)(void *self, kry_status (*function)(const OpaqueCall *), const OpaqueCall *call);
} Network;

typedef struct {
  int64_t loop_rows; // the most for which a whole loop is one kernel
  bool uses_graphs;
} GpuLaunching;

typedef struct {
  Plan *plan;
  const Task *task;
  Buffer *const *buffers; // for each slot
  void **addresses;       // for each slot that the task accesses
  const Value *literals;
  Control control;
  Network network;
  bool on_gpu;
  GpuLaunching launching;

  const Failure *failed_input;
  bool heard_failure;               // every rank knows of one, so all can stop at this point
  bool has_spoiled_ghosts;          // a neighbour has failed
  const Failure *failure;           // the first that the task itself met, or heard of
  bool is_contained;                // that failure spoils only the nodes that could have met it
  const Step *summing, *exchanging; // the steps whose messages are in flight
  double *sums_in_flight;
  void *executor_state;

  const char *stage;        // NULL unless it is profiled
  Measurement *measurement; // NULL unless it is timed. The executor ends it.
  Meter *meter;             // if the host stamps its steps
  int64_t sum_began, exchange_began;
} Run;

// The step, or a pause for NULL, begins now.
static inline void run_stamp(const Run *run, const Step *step, bool is_new) {
  if (run->meter) meter_stamp(run->meter, nanoseconds_now(), step ? step->first_node : NO_NODE, is_new);
}

BoundOperand run_bind(const Run *run, const Operand *operand);
// Fills in the operands and the argument. Literals lie in `bound`. False if a view does not fit.
bool run_bind_opaque(const Run *run, const Node *node, BoundOperand *bound, OpaqueCall *call);
// Calls the code of a host or opaque node: `on_gpu` if there is a stream.
[[nodiscard]] kry_status run_opaque(Run *run, const Node *node, void *stream);
void run_fail(Run *run, kry_status status, const Node *node);

// Turns a fault in the control state into the run's failure.
void run_note_fault(Run *run);
// The same, and for a neighbour's failure, when the task has run.
void run_note_end(Run *run);

// A step's part in MPI. A rank that has failed still takes it. `sums` has room for one more double, on which failure
// and cancellation ride.
void run_start_sum(Run *run, const Step *step, double *sums);
void run_end_sum(Run *run);
void run_start_exchange(Run *run, const Step *step, const void *sent, void *received);
void run_end_exchange(Run *run);
// A whole sum, outside the steps. `failed` comes back as "on any rank".
[[nodiscard]] kry_status run_agree(Run *run, double *sums, int extremes, int count, bool *failed);

// The first failure that marks something that the task reads.
const Failure *marks_incoming(const Run *run);
// After a task: what came from a failure is marked, and what was overwritten from sound data is not.
void marks_update(const Run *run);
// Marks all that the task may write.
void marks_set(const Task *task, Buffer *const *buffers, const Failure *failure);
