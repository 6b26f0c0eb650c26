// What the nodes that call the user's code share.
#pragma once

#include <stdlib.h>

#include "ops/call/call.h"

// Zeroed memory that the node's code gets as its `argument`, and that lasts as long as the node may run. NULL if the
// call is refused. Give up `keeper` after submitting.
static inline void *call_keep(Call *call, size_t bytes, Buffer **keeper) {
  if (call->status == KRY_OK) call->status = buffer_create_label(NULL, keeper);
  if (call->status != KRY_OK) return NULL;
  void *kept = (*keeper)->attachment = calloc(1, bytes);
  (*keeper)->free_attachment = free;
  if (!kept) call->status = out_of_memory();
  call->arguments[call->count++] = address_argument(kept);
  call_view(call, "the argument", view_whole(*keeper), 0, ROLE_OTHER);
  return kept;
}

static inline kry_array as_array(Block block) {
  return (kry_array){block.data, block.rows, block.columns, block.stride, block.type};
}
