// Where the time goes. A process has one profile, of all its contexts. -log_view, -kry_trace and -kry_dot need no
// calls.
#pragma once

#include <kryloom/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// Both first wait for the context's work. Starting forgets what was gathered before, also for -log_view, and stopping
// keeps it.
KRY_API kry_status kry_profile_start(kry_context ctx);
KRY_API kry_status kry_profile_stop(kry_context ctx);

// Names the context's calls up to the end, in the profile and as an NVTX range. Stages nest, as "outer/inner", 16 deep
// and to 200 bytes. A context that is made inside one stays inside. A recording counts where it is launched.
KRY_API kry_status kry_stage_begin(kry_context ctx, const char *name);
KRY_API kry_status kry_stage_end(kry_context ctx);

typedef enum {
  KRY_PROFILE_STAGE = 0,     // the sum of its operations, with those of inner stages; the count is of its begins
  KRY_PROFILE_OPERATION = 1, // the detail is its device
  KRY_PROFILE_TRANSFER = 2,  // between host and GPU; the detail says what went which way
  KRY_PROFILE_WAIT = 3,      // the detail says who waited for what
  KRY_PROFILE_SPLIT = 4,     // the detail says why the call was not fused with its neighbour
} kry_profile_kind;

// The texts last until the last kry_finalize.
typedef struct {
  kry_profile_kind kind;
  const char *stage, *call, *detail; // "" if there is none
  int64_t count, messages, reductions;
  double seconds, flops, bytes;
  double largest_bytes;   // of one transfer
  double bandwidth_share; // bytes a second, over the device's measured bandwidth
  double wall_seconds;    // of a stage: the caller's time from its begins to its ends
} kry_profile_row;

// Waits for the context's work, and takes this rank's rows, which kry_profile_get_row then gives on that context.
KRY_API kry_status kry_profile_take(kry_context ctx, int64_t *row_count);
KRY_API kry_status kry_profile_get_row_sized(kry_context ctx, int64_t number, kry_profile_row *row, size_t size);
static inline kry_status kry_profile_get_row(kry_context ctx, int64_t number, kry_profile_row *row) {
  return kry_profile_get_row_sized(ctx, number, row, sizeof *row);
}

// The rest is collective. These three put all ranks' rows together.
// Rank 0 prints the tables.
KRY_API kry_status kry_profile_view(kry_context ctx);
// One JSON object on rank 0, and "" on the others. It lasts until the next call.
KRY_API kry_status kry_profile_get_json(kry_context ctx, const char **json);
// As JSON if the name ends in .json, and otherwise as the tables.
KRY_API kry_status kry_profile_save(kry_context ctx, const char *path);

// One timeline of all ranks, for Perfetto.
KRY_API kry_status kry_profile_save_trace(kry_context ctx, const char *path);
// The plan of a graph, for Graphviz.
KRY_API kry_status kry_graph_save_dot(kry_context ctx, kry_graph graph, const char *path);

#ifdef __cplusplus
}
#endif
