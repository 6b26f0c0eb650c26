// Moving a vector's entries into the user's arrays, and out again.
#pragma once

#include "ops/call/objects.h"

// Turns a stride of 0 into the buffer's rows.
[[nodiscard]] kry_status check_stride(const char *call, const Buffer *buffer, int64_t *stride);
// `field` is the buffer's `base` or `placed`, whichever launches then use. What was there is given back.
[[nodiscard]] kry_status storage_move_in(kry_context ctx, const char *call, UserArrays arrays, int64_t stride,
                                         Buffer *buffer, Buffer **field);
// Leaves the entries in the placed array, in the order of the context's stream. Returns the failure that marks them.
[[nodiscard]] kry_status storage_reset(kry_context ctx, Buffer *buffer);
// For a vector that is destroyed. Its remaining views and graphs get a copy.
void storage_give_back_all(Buffer *buffer);
