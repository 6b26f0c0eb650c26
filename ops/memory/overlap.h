// Whether two arrays share entries.
#pragma once

#include <stdint.h>

#include "runtime/graph/block.h"

static inline uintptr_t column_start(Block block, int64_t column) {
  return (uintptr_t)block.data + column * block.stride * type_size(block.type);
}

static inline uintptr_t column_end(Block block, int64_t column) {
  return column_start(block, column) + block.rows * type_size(block.type);
}

static inline bool block_is_empty(Block block) {
  return !block.data || block.rows == 0 || block.columns == 0;
}

static inline bool blocks_share_entries(Block a, Block b) {
  if (block_is_empty(a) || block_is_empty(b)) return false;
  if (column_end(a, a.columns - 1) <= column_start(b, 0) || column_end(b, b.columns - 1) <= column_start(a, 0))
    return false;
  // Column by column, since one may lie in the gaps of the other.
  for (int64_t a_column = 0, b_column = 0; a_column < a.columns && b_column < b.columns;) {
    if (column_end(a, a_column) <= column_start(b, b_column))
      a_column++;
    else if (column_end(b, b_column) <= column_start(a, a_column))
      b_column++;
    else
      return true;
  }
  return false;
}
