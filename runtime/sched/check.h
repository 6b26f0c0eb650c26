// What -kry_check does.
#pragma once

#include "runtime/sched/context.h"

// The first thing that a collective call sends. Once the ranks have disagreed, all such calls are refused.
[[nodiscard]] kry_status check_collective(kry_context ctx, const char *call);
[[nodiscard]] kry_status check_collective_node(kry_context ctx, const char *call, const NodeRequest *request);
[[nodiscard]] kry_status check_collective_graph(kry_context ctx, const Graph *graph);

// Whether the ranks must compare the graph's conditions and loop limits. It then runs unfused, so that each is a task.
bool check_wants_decisions(kry_context ctx, const Graph *graph);
// Collective, after such a task. If the ranks have decided differently, it fails on all of them.
void check_decision(Run *run, int rank);

// An array that the user's code is given.
typedef struct {
  Block block;
  bool on_gpu;
  void *stream;
} Lent;

// Fills floating entries with NaN.
[[nodiscard]] kry_status lent_poison(Lent lent);
// On the GPU it waits for the stream.
[[nodiscard]] kry_status lent_checksum(Lent lent, uint64_t *checksum);
