// Contexts, and the way from a call to the dispatcher: into the open recording, or else into the window.
#pragma once

#include <kryloom/context.h>
#include <kryloom/stream.h>

#include "runtime/core/options.h"
#include "runtime/core/profile.h"
#include "runtime/sched/keeper.h"

enum { MAX_STAGE_DEPTH = 16, MAX_DRAWN_PLANS = 32 };

// Of a rank's device.
typedef struct {
  double bandwidth, bytes;
} Strength;

// What kry_finalize is to write. A path is NULL if it is not wanted, and "" for standard output.
typedef struct {
  const char *log, *trace, *dot;
  Plan *drawn[MAX_DRAWN_PLANS];
  int drawn_count;
} Reports;

// What a root context shares with its descendants.
typedef struct {
  Comm comm;
  int mpi_end_key;
  Options options;
  bool fuses, overlaps, checks, forbids_transfers;
  GpuLaunching launching;
  Strength *strengths; // for each rank, with -kry_balance
  Reports reports;
  bool is_out_of_step;                 // as -kry_check has found
  _Atomic(const Failure *) unreported; // by any context's next synchronisation
  atomic_bool has_told_of_failure;     // by a read, since the root was last synchronised
} Family;

// Where some calls must run. The two exclude each other.
enum { NEEDS_CPU = 1, NEEDS_GPU = 2 };

typedef struct Recording {
  Graph graph;
  Keepers keepers;
  struct Recording *outer;
  bool is_for_graph;          // otherwise it is launched when its first construct ends
  int open_constructs;        // counted even after an error, so that the ends still match
  Failure error;              // the first call that was refused
  uint64_t given_back_before; // buffers_given_back, as it was opened
} Recording;

struct kry_context_s {
  Family *family; // NULL once its root has been finalised
  bool is_root;
  kry_device device;
  int priority;
  int regions_without_transfers;
  size_t pinned_memory_min;
  kry_stream_type stream_type;
  void *stream; // one of its own is made when it is first needed
  Queue *queue;
  Buffer *host_token; // orders its host tasks
  Recording *recording;
  int64_t ticket; // for the recording that is being launched, or 0
  char stage[STAGE_SIZE];
  int open_stages;
  struct {
    size_t outer_length;
    uint64_t range;
    int64_t began;
  } stages[MAX_STAGE_DEPTH];
  kry_profile_row *profile_rows; // as they were last taken
  int profile_row_count;
  char *profile_json;

  // These belong to the windows' lock.
  Graph window;
  unsigned window_needs;
  kry_context next, next_with_window;
};

[[nodiscard]] kry_status context_check(kry_context ctx, const char *call);
// For a read or a setter.
[[nodiscard]] kry_status context_check_not_recording(kry_context ctx, const char *call);

// failure_raise for a late failure that the caller is told of.
[[nodiscard]] kry_status context_tell_of(kry_context ctx, const Failure *failure);

[[nodiscard]] kry_status context_new(Family *family, kry_device device, kry_context *ctx);
// A context of no root, for clearing up after objects, while the workers are running.
[[nodiscard]] kry_status context_new_for_chores(kry_context *ctx);
// Flushes a family's contexts, frees the root, and leaves the others able only to be destroyed.
[[nodiscard]] kry_status contexts_end(kry_context root);

// Adds a call.
[[nodiscard]] kry_status context_add(kry_context ctx, const NodeRequest *request);
// Runs one node now, outside the context's order, and waits for it.
[[nodiscard]] kry_status context_read(kry_context ctx, const NodeRequest *request);
// Launches a recording, after the plain calls that it depends on.
[[nodiscard]] kry_status context_launch(kry_context ctx, Graph *graph);
[[nodiscard]] kry_status context_flush(kry_context ctx);
void context_drop_window(kry_context ctx);
[[nodiscard]] kry_status windows_launch_writers_of(const Buffer *buffer);
// Launches every window that uses the buffer. If there is a `field` of it, then swaps that with `*other`.
[[nodiscard]] kry_status windows_let_go_of(Buffer *buffer, Buffer **field, Buffer **other);
// Launches every window that uses `buffer`, and swaps its two storages with `*placed` and `*base` even if a launch
// fails. The next synchronisation then reports the failure, if a pending call writes `buffer`.
void windows_detach_storage(Buffer *buffer, Buffer **placed, Buffer **base);
// Refuses an access that would disturb an array that the user holds.
[[nodiscard]] kry_status check_not_held(const char *call, const char *name, const Buffer *buffer, bool writes);

// Around the nodes of one call, so that they fuse, and all ranks merge their messages alike. Give up temporaries first.
[[nodiscard]] kry_status batch_begin(kry_context ctx, int nodes, bool communicates, bool *is_recorded);
[[nodiscard]] kry_status batch_end(kry_context ctx, bool is_recorded, kry_status status);

unsigned graph_needs(const Graph *graph);
// Places, plans and dispatches a graph. Under the windows' lock. A read has no queue.
[[nodiscard]] kry_status launch_graph(kry_context ctx, Graph *graph, bool is_recording, Queue *queue,
                                      Completion *completion);

// A context's loops and conditions, for the calls that open and close them.
[[nodiscard]] kry_status recording_open(kry_context ctx, bool is_for_graph);
[[nodiscard]] kry_status recording_close_construct(kry_context ctx, kry_status status);
// Frees a recording, and those around it. It may call the user's code, so no lock may be held.
void recordings_free(Recording *recording);
