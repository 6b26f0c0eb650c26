// Where a context's work meets the user's on a CUDA stream.
#pragma once

#include "runtime/sched/context.h"

static inline bool stream_is_adopted(kry_context ctx) {
  return ctx->stream_type >= KRY_STREAM_DEFAULT;
}

static inline bool stream_exists(kry_context ctx) {
  return ctx->stream || stream_is_adopted(ctx);
}

[[nodiscard]] kry_status check_gpu_is_present(const char *call);
// Makes ctx->stream valid. An error without a GPU.
[[nodiscard]] kry_status stream_open(kry_context ctx, const char *call);
void stream_drop(kry_context ctx);

// The context's later launches wait for what is now on `stream`.
[[nodiscard]] kry_status stream_lead(kry_context ctx, void *stream);
// The context's stream waits for its work so far.
[[nodiscard]] kry_status stream_catch_up(kry_context ctx);
// The same if the stream is adopted, and otherwise nothing.
[[nodiscard]] kry_status stream_hand_back(kry_context ctx);
// Later work on a buffer's storage waits for what is now on the context's stream.
[[nodiscard]] kry_status stream_passes_on(kry_context ctx, bool has_written, Buffer *storage);
