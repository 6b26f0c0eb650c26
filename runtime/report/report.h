// The profile as tables, as JSON and as a timeline.
#pragma once

#include "runtime/comm/comm.h"
#include "runtime/core/profile.h"
#include "runtime/core/text.h"

// This rank's rows, with the stages' sums and the shares of bandwidth. The first is the stage "", which has everything.
// The caller frees them.
[[nodiscard]] kry_status rows_take(double (*find_bandwidth)(bool of_gpu), kry_profile_row **rows, int *count);

// All ranks' rows as one list, on rank 0, by kind and stage and then with the longest first. Counts, times and
// reductions are the largest of any rank, and flops, bytes and messages are sums.
typedef struct {
  kry_profile_row *rows;
  int count, ranks;
  void *texts;
} Summary;

// Collective.
[[nodiscard]] kry_status summary_gather(const Comm *comm, const kry_profile_row *rows, int count, Summary *summary);
void summary_free(Summary *summary);

void summary_as_tables(const Summary *summary, Text *text);
void summary_as_json(const Summary *summary, Text *text);

// Collective.
[[nodiscard]] kry_status trace_save(const Comm *comm, const char *path);
