// The GPU memory that tasks may fill. StarPU evicts what is idle, but waits for ever for a task that cannot fit, or for
// two that each hold a part of what they need.
#pragma once

#include "runtime/data/buffer.h"

void room_start(unsigned memory_node);
// With idle objects evicted.
[[nodiscard]] kry_status room_find(size_t *bytes);
// Refuses a task that cannot fit. `missing` of its bytes may not be on the GPU yet.
[[nodiscard]] kry_status room_check(size_t bytes, size_t missing);

// From before a task's data is fetched until it has ended. False while others leave too little.
bool room_reserve(size_t bytes);
void room_release(size_t bytes);
// An array that the user holds cannot be evicted. Negative when it is given back.
void room_note_held(int64_t bytes);

static inline size_t room_for(const Buffer *buffer) {
  return buffer_has_entries(buffer) && !buffer->user.device ? buffer->bytes : 0;
}
